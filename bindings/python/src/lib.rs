//! The native half of the `fsspmdm` Python package. It takes arrays that can be used where they lie; the Python half
//! converts the others.

mod array;
mod error;
mod handle;
mod matrix;
mod report;

/// The native half of fsspmdm.
#[pyo3::pymodule]
mod _native {
    #[pymodule_export]
    use super::{handle::Handle, matrix::Matrix, report::Report};

    #[pymodule_export]
    const VERSION: &str = env!("CARGO_PKG_VERSION");
}
