//! What create found, tried and kept.

use fsspmdm::Kernel;
use pyo3::prelude::*;

/// How an operator was compiled. It prints as a table.
#[pyclass(frozen, module = "fsspmdm")]
pub struct Report(pub fsspmdm::Report);

#[pymethods]
impl Report {
    /// The instruction set of the kernel that was kept.
    #[getter]
    fn target(&self) -> String {
        self.0.target.to_string()
    }

    /// The plan that was kept, as the `plan` option takes it.
    #[getter]
    fn plan(&self) -> String {
        self.0.plan.to_string()
    }

    /// Every plan that was considered, with its seconds for one call if it was timed.
    #[getter]
    fn candidates(&self) -> Vec<(String, Option<f64>)> {
        self.0.candidates.iter().map(|candidate| (candidate.plan.to_string(), candidate.seconds())).collect()
    }

    /// The multiplications for each column of C.
    #[getter]
    fn products(&self) -> usize {
        self.0.operations.products
    }

    /// The additions for each column of C that are not fused with a multiplication.
    #[getter]
    fn additions(&self) -> usize {
        self.0.operations.additions
    }

    /// Each entry of C is within this many ε of |alpha·A|·|B| + |beta·C|.
    #[getter]
    fn error_bound(&self) -> f64 {
        self.0.error_bound
    }

    /// Whether the plan came from wisdom, so that nothing was timed.
    #[getter(from_wisdom)]
    fn is_from_wisdom(&self) -> bool {
        self.0.from_wisdom
    }

    /// Why generated code could not be used, or `None`.
    #[getter]
    fn fallback(&self) -> Option<String> {
        self.0.fallback.as_ref().map(ToString::to_string)
    }

    /// The time that compiling and tuning took.
    #[getter]
    fn create_seconds(&self) -> f64 {
        self.0.create_time.as_secs_f64()
    }

    fn __repr__(&self) -> String {
        self.0.to_string()
    }
}

/// Tells the user if a new handle runs the portable kernel without having asked for it.
pub fn warn_of_fallback(py: Python<'_>, report: &fsspmdm::Report) -> PyResult<()> {
    if let Some(why) = &report.fallback
        && report.plan.kernel == Kernel::Portable
    {
        py.import("fsspmdm._errors")?.call_method1("warn_of_fallback", (why.to_string(),))?;
    }
    Ok(())
}
