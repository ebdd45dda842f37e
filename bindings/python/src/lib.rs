//! The native half of the `fsspmdm` Python package. It takes arrays that can be used where they lie; the Python half
//! converts the others.

mod array;
mod axes;
mod call;
mod emit;
mod error;
mod fused;
mod gemm;
mod handle;
mod matrix;
mod options;
mod products;
mod report;
mod wisdom;

/// The native half of fsspmdm.
#[pyo3::pymodule]
mod _native {
    #[pymodule_export]
    use super::fused::{blocks::storage, dispatcher::Dispatcher, kernel::Kernel, route::Route};
    #[pymodule_export]
    use super::{array::aligned_empty, handle::Handle, matrix::Matrix, options::check_options, report::Report};
    #[pymodule_export]
    use super::{emit::emit_trace, gemm::gemm_in_place, wisdom::Wisdom};

    #[pymodule_export]
    const VERSION: &str = env!("CARGO_PKG_VERSION");
}
