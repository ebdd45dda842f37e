//! A trace, compiled for one layout.

use fsspmdm::fused::{Fused, Graph};
use fsspmdm::{Effort, Order, Precision, Scalar};
use pyo3::prelude::*;
use pyo3::types::PyDict;

use super::blocks::Geometry;
use super::graph::{self, Output, Step};
use crate::error::raise;
use crate::options::{self, Tuning, tuned};
use crate::report::{Report, warn_of_fallback};

enum Typed {
    F32(Fused<f32>),
    F64(Fused<f64>),
}

/// What one call passes to a kernel. A matrix is its first entry's address and its geometry.
pub struct Operands {
    pub read: Vec<(*mut u8, Geometry)>,
    pub numbers: Vec<f64>,
    pub written: Vec<(*mut u8, Geometry)>,
}

/// A fused handle. `storages` has what `storage` gives for each argument that is only read, and then for each result.
#[pyclass(frozen, module = "fsspmdm._native")]
pub struct Kernel {
    typed: Typed,
    /// Computes the kernel's numbers from the call's, if they differ.
    prelude: Option<Fused<f64>>,
}

#[pymethods]
impl Kernel {
    #[new]
    fn new(
        steps: Vec<Step<'_>>,
        prelude: Vec<Step<'_>>,
        outputs: Vec<Output>,
        dtype: &str,
        blocks_and_columns: (usize, usize),
        storages: Vec<(bool, usize)>,
        options: &Bound<'_, PyDict>,
    ) -> PyResult<Self> {
        let (graph, tuning, precision) =
            (graph::build(&steps, &outputs, &[])?, Tuning::of(options)?, options::precision(dtype)?);
        let typed = options.py().detach(move || match precision {
            Precision::F32 => create(&graph, blocks_and_columns, &storages, &tuning).map(Typed::F32),
            Precision::F64 => create(&graph, blocks_and_columns, &storages, &tuning).map(Typed::F64),
        });
        let kernel = Self { typed: typed.map_err(raise)?, prelude: create_prelude(&prelude)? };
        warn_of_fallback(options.py(), &kernel.report().0)?;
        Ok(kernel)
    }

    /// Every candidate with its time, the structure found in the matrices, and what was kept.
    #[getter]
    pub fn report(&self) -> Report {
        match &self.typed {
            Typed::F32(fused) => Report(fused.report().clone()),
            Typed::F64(fused) => Report(fused.report().clone()),
        }
    }
}

impl Kernel {
    /// # Safety
    /// The matrices are those of live arrays. The written ones are writable, and share no entry with any other.
    pub unsafe fn execute(&self, py: Python<'_>, operands: &Operands, parallel: bool) -> PyResult<()> {
        let mut derived = Vec::new();
        if let Some(prelude) = &self.prelude {
            derived.resize(prelude.parameters().results[0].rows, 0.0);
            prelude.execute(&[], &operands.numbers, &mut [&mut derived]).map_err(raise)?;
        }
        let numbers = if self.prelude.is_some() { &derived } else { &operands.numbers };
        // SAFETY: the caller's promise.
        let outcome = unsafe {
            match &self.typed {
                Typed::F32(fused) => execute(py, fused, operands, numbers, parallel),
                Typed::F64(fused) => execute(py, fused, operands, numbers, parallel),
            }
        };
        outcome.map_err(raise)
    }
}

fn create_prelude(steps: &[Step<'_>]) -> PyResult<Option<Fused<f64>>> {
    let Some(last) = steps.len().checked_sub(1) else { return Ok(None) };
    let graph = graph::build(steps, &[(last, None)], &[])?;
    Fused::builder(&graph, 1).blocks(1).effort(Effort::Estimate).create().map(Some).map_err(raise)
}

fn create<T: Scalar>(
    graph: &Graph,
    (blocks, n): (usize, usize),
    storages: &[(bool, usize)],
    tuning: &Tuning,
) -> fsspmdm::Result<Fused<T>> {
    let (mut builder, parameters) =
        (tuned!(Fused::builder(graph, n), tuning, tuning.plan).blocks(blocks), graph.parameters());
    for (matrix, &(is_column_major, leading)) in parameters.arguments.iter().chain(&parameters.results).zip(storages) {
        let order = if is_column_major { Order::ColumnMajor } else { Order::RowMajor };
        builder = builder.storage(&matrix.name, order, leading);
    }
    builder.create()
}

/// # Safety
/// As for [`Kernel::execute`].
unsafe fn execute<T: Scalar>(
    py: Python<'_>,
    fused: &Fused<T>,
    operands: &Operands,
    numbers: &[f64],
    parallel: bool,
) -> fsspmdm::Result<()> {
    assert!(operands.read.iter().chain(&operands.written).all(|(_, geometry)| geometry.precision == T::PRECISION));
    let (mut arguments, mut results) = (Vec::new(), Vec::new());
    for (start, geometry) in &operands.read {
        // SAFETY: the caller's promise. As with NumPy's own functions, the user keeps other threads from the arrays.
        arguments.push(unsafe { geometry.read(*start)? });
    }
    for (start, geometry) in &operands.written {
        // SAFETY: as above.
        results.push(unsafe { geometry.write(*start)? });
    }
    let numbers: Vec<T> = numbers.iter().map(|&number| T::from_f64(number)).collect();
    py.detach(|| {
        if parallel {
            fused.par_execute_views(&arguments, &numbers, &mut results)
        } else {
            fused.execute_views(&arguments, &numbers, &mut results)
        }
    })
}
