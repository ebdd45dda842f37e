//! The one list of kernel kinds. `plan` makes the [`Kernel`](super::plan::Kernel) enum of it, and `list` the way from
//! a kind to its strategy, so that neither has to import the other.

/// Hands `$make` each kind's name in Rust, its word in plans, and its [`Strategy`](super::strategy::Strategy) as a
/// path from `kernels`. Seeds are tried in this order.
macro_rules! with_kernel_kinds {
    ($make:ident) => {
        $make! {
            /// One instruction for each operation, with A's pattern in the code.
            Sparse = "sparse" => sparse::Sparse,
            /// Small loops over a compact copy of A; each row has its own columns.
            Looped = "looped" => table::Looped,
            /// GEMM micro-kernels over rows that share their columns; other rows run as in `Looped`.
            Dense = "dense" => table::Dense,
            /// Vectorised Rust, with no generated code.
            Portable = "portable" => portable::Portable,
        }
    };
}
