//! How to run a program: plans, and the kinds of kernel. `docs/extending.md` shows how to add a kind.

// The one list of kernel kinds: their folders, and what is in them.
pub mod custom;
pub mod linked;
mod portable;
mod sliced;
mod sparse;
mod table;

/// Hands `$make` each kind's name in Rust, its word in plans, and its [`Strategy`](strategy::Strategy). Seeds are tried
/// in this order. `plan` makes the [`Kernel`](plan::Kernel) enum of it, and `list` the way from a kind to its strategy.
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
            /// Vectorised Rust with one lane for each row, for a B of one or a few columns.
            Sliced = "sliced" => sliced::Sliced,
            /// [Emitted](crate::emit) source that the program has compiled and [linked in](crate::registry::link).
            Linked = "linked" => linked::Linked,
            /// The user's own [`MicroKernel`](crate::MicroKernel), on rows that share their columns.
            Custom = "custom" => custom::Custom,
        }
    };
}

pub mod fallback;
pub mod gemm;
pub mod job;
mod levels;
pub mod list;
pub mod plan;
pub mod space;
pub mod strategy;

pub(crate) use sparse::steps_in_order;
