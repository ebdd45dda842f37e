//! C = alpha·A·B + beta·C, where A is fixed, usually sparse, and applied many times.
//!
//! Creating a handle finds structure in A, compiles kernels for this CPU, times them and keeps the fastest.
//!
//! ```
//! use fsspmdm::{FsSpmdm, Layout, MatRef, Operator};
//!
//! let a = Operator::from_dense(MatRef::new(&[2.0, 0.0, -1.0, 1.0], 2, 2)?)?;
//! let op = FsSpmdm::<f64>::create(&a, Layout::packed(3))?;
//! let (b, mut c) = ([1.0, 2.0, 3.0, 4.0, 6.0, 8.0], [0.0; 6]);
//! op.execute(&b, &mut c)?;
//! assert_eq!(c, [2.0, 4.0, 6.0, 3.0, 4.0, 5.0]);
//! # Ok::<(), fsspmdm::Error>(())
//! ```
//!
//! | For | See |
//! |---|---|
//! | A | [`Operator`], and [`market`] for files |
//! | The shape and storage of B and C | [`Layout`], [`MatRef`], [`MatMut`] |
//! | alpha, beta and other options | [`Builder`] |
//! | Batches, threads and new values of A | [`FsSpmdm`] |
//! | What was tried and kept | [`Report`], [`Plan`], [`wisdom`] |
//! | Several matrices with pointwise work between them, as one kernel | [`fused`] |
//! | Small dense products whose A changes | [`gemm`], [`registry`] |
//! | Kernels as source text, for GPUs and for systems that forbid generated code | [`emit`] |

// The layers, from the bottom up. Each imports only from those before it.
mod base;

mod system;

mod matrix;

mod math;

mod compile;

mod kernels;

mod runtime;

mod tuning;

// The public types, on top.
mod builder;
pub mod emit;
mod explain;
pub mod fused;
pub mod gemm;
mod handle;
pub mod registry;

pub use base::error::{Error, Result};
pub use base::scalar::{Element, Precision, Scalar};
pub use base::target::Target;
pub use builder::Builder;
pub use explain::{Explanation, Instructions};
pub use handle::FsSpmdm;
pub use kernels::custom::{MicroKernel, MicroKernelFn};
pub use kernels::fallback::Fallback;
pub use kernels::plan::{Kernel, Packing, Plan, Prefetch, Stores};
pub use math::program::{Operations, Structure, Summation};
pub use matrix::layout::Layout;
pub use matrix::market;
pub use matrix::operator::Operator;
pub use matrix::storage::Order;
pub use matrix::view::{Input, MatMut, MatRef, Output};
pub use num_complex::Complex;
#[doc(hidden)]
pub use system::room::room_in_control_groups;
pub use tuning::effort::Effort;
pub use tuning::report::{Candidate, Outcome, Report};
#[doc(hidden)]
pub use tuning::stopwatch::calibrate_clock;
pub use tuning::wisdom;

#[cfg(doctest)]
#[doc = include_str!("../README.md")]
#[doc = include_str!("../package/crate.md")]
#[doc = include_str!("../docs/emit.md")]
#[doc = include_str!("../docs/fused.md")]
#[doc = include_str!("../docs/tuning.md")]
#[doc = include_str!("../docs/tutorial.md")]
struct Manual;
