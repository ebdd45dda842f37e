//! Runs small-GEMM kernels.
