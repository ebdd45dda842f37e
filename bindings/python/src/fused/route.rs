//! The kernel that calls in one layout run on, and for how much longer.

use std::sync::atomic::{AtomicI64, Ordering::Relaxed};
use std::time::Instant;

use pyo3::prelude::*;

use super::kernel::{Kernel, Operands};

/// A kernel, lent for so many seconds of running, or with `None` for good.
#[pyclass(frozen, module = "fsspmdm._native")]
pub struct Route {
    #[pyo3(get)]
    pub kernel: Py<Kernel>,
    is_lent: bool,
    nanoseconds_left: AtomicI64,
}

#[pymethods]
impl Route {
    #[new]
    fn new(kernel: Py<Kernel>, seconds: Option<f64>) -> Self {
        let nanoseconds_left = AtomicI64::new((seconds.unwrap_or_default() * 1e9) as i64);
        Self { kernel, is_lent: seconds.is_some(), nanoseconds_left }
    }

    /// Whether the next call should ask for another route.
    #[getter]
    pub fn is_expired(&self) -> bool {
        self.nanoseconds_left.load(Relaxed) < 0
    }

    fn expire(&self) {
        self.nanoseconds_left.store(-1, Relaxed);
    }
}

impl Route {
    /// # Safety
    /// As for [`Kernel::execute`].
    pub unsafe fn execute(&self, py: Python<'_>, operands: &Operands, parallel: bool) -> PyResult<()> {
        let started = self.is_lent.then(Instant::now);
        // SAFETY: the caller's promise.
        unsafe { self.kernel.get().execute(py, operands, parallel)? };
        if let Some(started) = started {
            self.nanoseconds_left.fetch_sub(started.elapsed().as_nanos() as i64, Relaxed);
        }
        Ok(())
    }
}
