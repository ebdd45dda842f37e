//! Runs small-GEMM kernels.

mod kernel;
mod staged;

pub(crate) use kernel::Kernel;
