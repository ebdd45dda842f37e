//! Calls of a fused function. One that is like an earlier one in all that the Python half looks at never gets there.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use numpy::{PyArrayDescr, PyUntypedArray, PyUntypedArrayMethods};
use pyo3::intern;
use pyo3::prelude::*;
use pyo3::types::{PyDict, PyFloat, PyInt, PyString, PyTuple};

use super::blocks::Geometry;
use super::kernel::Operands;
use super::route::Route;
use crate::array::{self, Array};
use crate::error::ArgumentError;
use crate::report::Report;

const MOST_SHORTCUTS: usize = 32;

type Object<'py> = Bound<'py, PyAny>;
/// Arrays of shape (blocks, rows, n), by the index of the value that each stands for.
type Views<'py> = BTreeMap<usize, Array<'py>>;

/// What a call passes.
struct Call<'py> {
    /// The arguments by position, those by keyword, and then the results as far as they exist.
    values: Vec<Object<'py>>,
    arguments: usize,
    /// The keywords, every value's type and layout, and which results start where an argument does.
    fingerprint: Vec<isize>,
}

impl<'py> Call<'py> {
    fn new(
        positional: &Bound<'py, PyTuple>,
        keywords: Option<&Bound<'py, PyDict>>,
        out: Option<&Object<'py>>,
    ) -> PyResult<Self> {
        let (mut values, mut fingerprint) = (Vec::with_capacity(8), Vec::with_capacity(64));
        values.extend(positional);
        for (name, value) in keywords.into_iter().flatten() {
            let name = name.cast::<PyString>()?.to_str()?;
            fingerprint.push(name.len() as isize);
            fingerprint.extend(name.bytes().map(isize::from));
            values.push(value);
        }
        let arguments = values.len();
        values.extend(out.map(each_result).unwrap_or_default());
        fingerprint.extend([-1, arguments as isize]);
        let mut call = Self { values, arguments, fingerprint };
        for (index, value) in call.values.iter().enumerate() {
            call.fingerprint.push(value.get_type_ptr().addr() as isize);
            if let Ok(array) = value.cast::<PyUntypedArray>() {
                array::describe(array, &mut call.fingerprint);
                let replaced = call.replaced_by(index);
                call.fingerprint.push(replaced.map_or(-1, |argument| argument as isize));
            }
        }
        Ok(call)
    }

    fn array(&self, index: usize) -> Option<&Array<'py>> {
        self.values[index].cast().ok()
    }

    fn start(&self, index: usize) -> Option<*mut u8> {
        self.array(index).map(array::start)
    }

    /// For a result, the first argument that starts where it does.
    fn replaced_by(&self, index: usize) -> Option<usize> {
        if index < self.arguments {
            return None;
        }
        (0..self.arguments).find(|&argument| self.start(argument) == self.start(index))
    }

    /// Whether a result shares memory with anything but an argument that starts where it does.
    fn has_overlap(&self) -> PyResult<bool> {
        for index in self.arguments..self.values.len() {
            let replaced = self.replaced_by(index);
            for other in (0..index).filter(|&other| Some(other) != replaced) {
                if let (Some(result), Some(other)) = (self.array(index), self.array(other))
                    && array::overlap(result, other)?
                {
                    return Ok(true);
                }
            }
        }
        Ok(false)
    }
}

fn each_result<'py>(results: &Object<'py>) -> Vec<Object<'py>> {
    match results.cast::<PyTuple>() {
        Ok(tuple) => tuple.iter().collect(),
        Err(_) => vec![results.clone()],
    }
}

/// How to run the calls with one fingerprint. Each index is into [`Call::values`].
struct Shortcut {
    fingerprint: Vec<isize>,
    route: Py<Route>,
    read: Vec<(usize, Geometry)>,
    numbers: Vec<usize>,
    written: Vec<(usize, Geometry)>,
    /// The shape and type of each result, unless the call brings them.
    new_results: Vec<(Vec<usize>, Py<PyArrayDescr>)>,
    returns_tuple: bool,
}

impl Shortcut {
    /// What the call returns, or `None` if the Python half has to look at it.
    fn run<'py>(&self, py: Python<'py>, mut call: Call<'py>, parallel: bool) -> PyResult<Option<Object<'py>>> {
        if call.has_overlap()? {
            return Ok(None);
        }
        let mut numbers = Vec::new();
        for &index in &self.numbers {
            let Ok(number) = call.values[index].extract() else { return Ok(None) };
            numbers.push(number);
        }
        for (shape, dtype) in &self.new_results {
            call.values.push(array::aligned_empty(shape.clone(), dtype.bind(py).clone())?.into_any());
        }
        let located = |matrices: &[(usize, Geometry)]| -> Option<Vec<_>> {
            matrices.iter().map(|&(index, geometry)| Some((call.start(index)?, geometry))).collect()
        };
        let (Some(read), Some(written)) = (located(&self.read), located(&self.written)) else { return Ok(None) };
        // SAFETY: the fingerprint says that the arrays have these geometries and that the results are writable. They
        // do not overlap, and the call keeps them alive.
        unsafe { self.route.get().execute(py, &Operands { read, numbers, written }, parallel)? };
        let results = &call.values[call.arguments..];
        Ok(Some(if self.returns_tuple { PyTuple::new(py, results)?.into_any() } else { results[0].clone() }))
    }
}

#[derive(Default)]
struct State {
    /// The latest comes first.
    shortcuts: Vec<Arc<Shortcut>>,
    latest: Option<Py<Route>>,
}

/// The base of `Fused`. Its subclass's `_call_unseen` gets the calls that have no shortcut.
#[pyclass(frozen, subclass, module = "fsspmdm._native")]
pub struct Dispatcher(Mutex<State>);

#[pymethods]
impl Dispatcher {
    #[new]
    fn new() -> Self {
        Self(Mutex::default())
    }

    #[pyo3(signature = (*args, out=None, parallel=false, **kwargs))]
    fn __call__<'py>(
        this: &Bound<'py, Self>,
        args: &Bound<'py, PyTuple>,
        out: Option<&Object<'py>>,
        parallel: bool,
        kwargs: Option<&Bound<'py, PyDict>>,
    ) -> PyResult<Object<'py>> {
        let (py, call) = (this.py(), Call::new(args, kwargs, out)?);
        // An empty tuple has the fingerprint of no `out` at all.
        let lacks_results = out.is_some() && call.values.len() == call.arguments;
        if !lacks_results
            && let Some(shortcut) = this.get().find(py, &call)
            && let Some(returned) = shortcut.run(py, call, parallel)?
        {
            return Ok(returned);
        }
        let keywords = kwargs.cloned().unwrap_or_else(|| PyDict::new(py));
        this.call_method1(intern!(py, "_call_unseen"), (args, keywords, out, parallel))
    }

    /// Runs a call that the Python half has checked. If every view lies in the call's own array, leaves a shortcut.
    #[expect(clippy::too_many_arguments, reason = "they are the parts of one call")]
    fn _run<'py>(
        &self,
        route: &Bound<'py, Route>,
        passed: (Bound<'py, PyTuple>, Bound<'py, PyDict>, Option<Object<'py>>),
        returned: &Object<'py>,
        read: Views<'py>,
        numbers: BTreeMap<usize, f64>,
        written: Views<'py>,
        parallel: bool,
    ) -> PyResult<()> {
        let (py, (positional, keywords, out)) = (route.py(), passed);
        let operands =
            Operands { read: locate(&read)?, numbers: numbers.values().copied().collect(), written: locate(&written)? };
        self.state().latest = Some(route.clone().unbind());
        // SAFETY: the views are alive, and the Python half has refused results that overlap or are read-only.
        unsafe { route.get().execute(py, &operands, parallel)? };

        let (mut call, mut new_results) = (Call::new(&positional, Some(&keywords), out.as_ref())?, Vec::new());
        if out.is_none() {
            for result in each_result(returned) {
                let array = result.cast::<PyUntypedArray>()?;
                new_results.push((array.shape().to_vec(), array.dtype().unbind()));
                call.values.push(result);
            }
        }
        if read.iter().chain(&written).any(|(&index, view)| call.start(index) != Some(array::start(view))) {
            return Ok(());
        }
        // What another library's object holds is not in the fingerprint.
        let scalar = py.import("numpy")?.getattr("generic")?;
        for value in &call.values {
            let is_number = value.is_instance_of::<PyFloat>() || value.is_instance_of::<PyInt>();
            if !(is_number || value.is_instance_of::<PyUntypedArray>() || value.is_instance(&scalar)?) {
                return Ok(());
            }
        }
        let indexed = |views: &Views<'_>, located: &[(*mut u8, Geometry)]| {
            views.keys().zip(located).map(|(&index, &(_, geometry))| (index, geometry)).collect()
        };
        let shortcut = Shortcut {
            fingerprint: call.fingerprint,
            route: route.clone().unbind(),
            read: indexed(&read, &operands.read),
            numbers: numbers.into_keys().collect(),
            written: indexed(&written, &operands.written),
            new_results,
            returns_tuple: returned.is_instance_of::<PyTuple>(),
        };
        let shortcuts = &mut self.state().shortcuts;
        shortcuts.retain(|known| !known.route.get().is_expired() && known.fingerprint != shortcut.fingerprint);
        shortcuts.truncate(MOST_SHORTCUTS - 1);
        shortcuts.insert(0, Arc::new(shortcut));
        Ok(())
    }

    /// The report of the kernel that the latest call ran on, or `None` before the first.
    #[getter]
    fn report(&self) -> Option<Report> {
        self.state().latest.as_ref().map(|route| route.get().kernel.get().report())
    }
}

impl Dispatcher {
    fn state(&self) -> MutexGuard<'_, State> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn find(&self, py: Python<'_>, call: &Call<'_>) -> Option<Arc<Shortcut>> {
        let mut state = self.state();
        let index = state.shortcuts.iter().position(|known| known.fingerprint == call.fingerprint)?;
        state.shortcuts[..=index].rotate_right(1);
        let shortcut = state.shortcuts[0].clone();
        if shortcut.route.get().is_expired() {
            return None;
        }
        state.latest = Some(shortcut.route.clone_ref(py));
        Some(shortcut)
    }
}

fn locate(views: &Views<'_>) -> PyResult<Vec<(*mut u8, Geometry)>> {
    let mut located = Vec::new();
    for view in views.values() {
        let geometry =
            Geometry::of(view).ok_or_else(|| ArgumentError::new_err("a kernel takes only blocks of floats"))?;
        located.push((array::start(view), geometry));
    }
    Ok(located)
}
