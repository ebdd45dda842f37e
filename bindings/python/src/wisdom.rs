//! Tuning results that outlive a process.

use std::path::PathBuf;

use fsspmdm::wisdom;
use pyo3::prelude::*;

use crate::error::raise;

/// The plans that timing has chosen. Give it to `FsSpmdm` or `fuse` as `wisdom=`: they use it, and add to it.
///
/// `Wisdom()` is empty. `str(wisdom)` is the text of its file, and `Wisdom(text)` reads that.
#[pyclass(frozen, module = "fsspmdm")]
pub struct Wisdom(pub wisdom::Wisdom);

#[pymethods]
impl Wisdom {
    #[new]
    #[pyo3(signature = (text=None))]
    fn new(text: Option<&str>) -> PyResult<Self> {
        let Some(text) = text else { return Ok(Self(wisdom::Wisdom::new())) };
        let name = "the text given to Wisdom (Wisdom.load takes a path)";
        wisdom::Wisdom::load_from(text.as_bytes(), name).map(Self).map_err(raise)
    }

    /// Reads a file, which must exist.
    #[staticmethod]
    fn load(py: Python<'_>, path: PathBuf) -> PyResult<Self> {
        py.detach(|| wisdom::Wisdom::load(path)).map(Self).map_err(raise)
    }

    /// Adds these entries to a file, which is created if it is missing. Processes that save at once take turns.
    fn save(&self, py: Python<'_>, path: PathBuf) -> PyResult<()> {
        py.detach(|| self.0.save(path)).map_err(raise)
    }

    fn __len__(&self) -> usize {
        self.0.len()
    }

    fn __str__(&self) -> String {
        self.0.to_string()
    }

    fn __repr__(&self) -> String {
        format!("<Wisdom with {} plans>", self.0.len())
    }

    fn __getnewargs__(&self) -> (String,) {
        (self.__str__(),)
    }
}
