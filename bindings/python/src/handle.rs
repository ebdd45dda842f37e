//! The compiled product, and the calls into it.

use std::sync::OnceLock;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};

use fsspmdm::{FsSpmdm, Layout, MatMut, MatRef, Operator, Precision, Scalar};
use numpy::{PyUntypedArray, PyUntypedArrayMethods};
use pyo3::intern;
use pyo3::prelude::*;
use pyo3::types::PyDict;

use crate::array::{self, Array, Parts};
use crate::error::{OverlapError, raise};
use crate::matrix::Matrix;
use crate::options::{Tuning, precision, tuned};
use crate::report::Report;

/// The options that only a product has, by name.
#[derive(FromPyObject)]
#[pyo3(from_item_all)]
struct Options {
    alpha: f64,
    beta: f64,
    n: Option<usize>,
    dtype: String,
}

enum Typed {
    F32(FsSpmdm<f32>),
    F64(FsSpmdm<f64>),
}

impl Options {
    fn create(&self, a: &Operator, tuning: &Tuning, n: usize, py: Python<'_>) -> PyResult<Typed> {
        let precision = precision(&self.dtype)?;
        let create = || match precision {
            Precision::F32 => self.create_as(a, tuning, n).map(Typed::F32),
            Precision::F64 => self.create_as(a, tuning, n).map(Typed::F64),
        };
        py.detach(create).map_err(raise)
    }

    fn create_as<T: Scalar>(&self, a: &Operator, tuning: &Tuning, n: usize) -> fsspmdm::Result<FsSpmdm<T>> {
        let alpha = T::from_f64(T::PRECISION.scalar("alpha", self.alpha)?);
        let beta = T::from_f64(T::PRECISION.scalar("beta", self.beta)?);
        let layout = match self.n {
            Some(_) => Layout::any(n),
            // Other classes serve the other widths.
            None if n == 1 => Layout::packed(1),
            None => Layout::about(n),
        };
        tuned!(FsSpmdm::builder(a, layout), tuning).alpha(alpha).beta(beta).create()
    }
}

/// The widest B of each class of widths but the last. The best kernel differs little within a class.
const CLASS_LIMITS: [usize; 4] = [1, 4, 16, 128];
/// Without `n`, an A with more rows than this is first compiled for vectors, and any other for [`USUAL_N`] columns.
const MOST_ROWS_FOR_USUAL_N: usize = 10_000;
const USUAL_N: usize = 1000;

fn class_of(n: usize) -> usize {
    CLASS_LIMITS.partition_point(|&limit| limit < n)
}

/// The base of `FsSpmdm`. Its subclass's `_execute_converted` gets the arrays that cannot be used in place.
#[pyclass(frozen, subclass, module = "fsspmdm._native")]
pub struct Handle {
    a: Py<Matrix>,
    options: Options,
    tuning: Tuning,
    /// A product for each class of widths that has been needed. If the user gave `n` or a plan, one serves them all.
    by_class: [OnceLock<Typed>; CLASS_LIMITS.len() + 1],
    /// The class that the latest call ran on. It has a product.
    latest: AtomicUsize,
}

#[pymethods]
impl Handle {
    #[new]
    fn new(py: Python<'_>, a: Py<Matrix>, options: &Bound<'_, PyDict>) -> PyResult<Self> {
        let (tuning, options) = (Tuning::of(options)?, options.extract::<Options>()?);
        let is_large = a.get().0.shape().0 > MOST_ROWS_FOR_USUAL_N && tuning.plan.is_none();
        let n = options.n.unwrap_or(if is_large { 1 } else { USUAL_N });
        let handle = Self { a, options, tuning, by_class: Default::default(), latest: class_of(n).into() };
        handle.tuned_for(py, n)?;
        Ok(handle)
    }

    /// Computes out = alpha·A·b + beta·out and returns it. Without `out`, returns alpha·A·b in a new array.
    ///
    /// `b` is a vector or a matrix, real or complex. With `parallel`, a large product is shared among all cores.
    #[pyo3(signature = (b, out=None, *, parallel=false))]
    fn execute<'py>(
        this: &Bound<'py, Self>,
        b: &Bound<'py, PyAny>,
        out: Option<&Bound<'py, PyAny>>,
        parallel: bool,
    ) -> PyResult<Bound<'py, PyAny>> {
        if let (Ok(b), Ok(out)) = (b.cast::<PyUntypedArray>(), out.map(Bound::cast::<PyUntypedArray>).transpose()) {
            if out.map_or(Ok(false), |out| array::overlap(b, out))? {
                return Err(OverlapError::new_err("out shares memory with b"));
            }
            let reads_c = this.get().options.beta != 0.0;
            let result = match this.get().product_for(b, out)? {
                Typed::F32(op) => in_place(op, reads_c, b, out, parallel),
                Typed::F64(op) => in_place(op, reads_c, b, out, parallel),
            };
            if let Some(result) = result? {
                return Ok(result.into_any());
            }
        }
        this.call_method1(intern!(this.py(), "_execute_converted"), (b, out, parallel))
    }

    fn __matmul__<'py>(this: &Bound<'py, Self>, b: &Bound<'py, PyAny>) -> PyResult<Bound<'py, PyAny>> {
        Self::execute(this, b, None, false)
    }

    /// A's rows and columns.
    #[getter]
    fn shape(&self) -> (usize, usize) {
        self.own_report().shape
    }

    /// A's stored entries.
    #[getter]
    fn nnz(&self) -> usize {
        self.own_report().entries
    }

    /// Every candidate with its time, the structure found in A, and what was kept, for the latest call's width.
    #[getter]
    fn report(&self) -> Report {
        Report(self.own_report().clone())
    }
}

impl Handle {
    fn latest(&self) -> &Typed {
        self.by_class[self.latest.load(Acquire)].get().expect("a class is the latest only once it has a product")
    }

    /// The product for the class of `n`, which is tuned for `n` if it is the first of that class.
    fn tuned_for(&self, py: Python<'_>, n: usize) -> PyResult<&Typed> {
        let class = class_of(n);
        let product = match self.by_class[class].get() {
            Some(product) => product,
            None => {
                // No lock is held meanwhile, so neither other threads nor a forked child wait for this one.
                let new = self.options.create(&self.a.get().0, &self.tuning, n, py)?;
                self.by_class[class].get_or_init(|| new)
            }
        };
        if self.latest.load(Relaxed) != class {
            self.latest.store(class, Release);
        }
        Ok(product)
    }

    /// Nothing is compiled for a `b` that will be refused or converted.
    fn product_for(&self, b: &Array<'_>, out: Option<&Array<'_>>) -> PyResult<&Typed> {
        let latest = self.latest();
        if self.options.n.is_some() || self.tuning.plan.is_some() {
            return Ok(latest);
        }
        let shape = match latest {
            Typed::F32(_) => Parts::<f32>::of(b).map(|parts| parts.shape),
            Typed::F64(_) => Parts::<f64>::of(b).map(|parts| parts.shape),
        };
        match shape {
            Some((rows, n)) if rows == self.own_report().shape.1 => {
                // The first class takes only contiguous vectors.
                let is_vector = n == 1 && b.is_contiguous() && out.is_none_or(|out| out.is_contiguous());
                self.tuned_for(b.py(), if is_vector { 1 } else { n.max(2) })
            }
            _ => Ok(latest),
        }
    }

    fn own_report(&self) -> &fsspmdm::Report {
        match self.latest() {
            Typed::F32(op) => op.report(),
            Typed::F64(op) => op.report(),
        }
    }
}

/// The result, or `None` if the arrays cannot be used as they are. They must not overlap.
fn in_place<'py, T: Scalar>(
    op: &FsSpmdm<T>,
    reads_c: bool,
    b: &Array<'py>,
    out: Option<&Array<'py>>,
    parallel: bool,
) -> PyResult<Option<Array<'py>>> {
    let (m, k) = op.report().shape;
    let Some(from) = Parts::<T>::of(b).filter(|from| from.shape.0 == k) else { return Ok(None) };
    // SAFETY: the array is aligned, and our reference keeps it alive. As with NumPy's own functions, it is for the
    // caller to keep other threads from writing it.
    let input = unsafe { MatRef::from_raw_strides(from.start.cast_const(), from.shape, from.strides) };
    let Ok(input) = input else { return Ok(None) };

    let c = match out {
        Some(out) if out.ndim() == b.ndim() && array::is_writable(out) => out.clone(),
        Some(_) => return Ok(None),
        // SAFETY: if C is not read, the product writes every entry; if it fails, C is dropped.
        None => unsafe { array::allocate(b, m, reads_c)? },
    };
    let fits = |to: &Parts<T>| to.shape == (m, from.shape.1) && to.is_complex == from.is_complex;
    let Some(to) = Parts::<T>::of(&c).filter(fits) else { return Ok(None) };
    // SAFETY: as for B; and C is writable and shares no entry with B.
    let Ok(output) = (unsafe { MatMut::from_raw_strides(to.start, to.shape, to.strides) }) else { return Ok(None) };

    b.py()
        .detach(|| if parallel { op.par_execute(input, output) } else { op.execute(input, output) })
        .map_err(raise)?;
    Ok(Some(c))
}
