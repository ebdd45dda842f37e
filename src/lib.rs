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
//! | Small dense products whose A changes | [`gemm`], [`registry`] |

mod algebra;
mod builder;
mod error;
mod exec;
mod explain;
mod float_mode;
mod fork;
pub mod gemm;
mod handle;
mod interop;
mod ir;
mod isa;
mod layout;
mod lower;
pub mod market;
mod observe;
mod operator;
mod plan;
mod problem;
mod program;

pub mod registry;
mod room;
mod scalar;
mod settings;
mod target;
mod tune;
mod verify;
mod view;
mod whole_file;
pub mod wisdom;

pub use builder::Builder;
pub use error::{Error, Result};
pub use explain::{Explanation, Instructions};
pub use handle::FsSpmdm;
pub use layout::Layout;
pub use operator::Operator;
pub use plan::{Kernel, Packing, Plan, Prefetch, Stores};
pub use program::{Operations, Structure, Summation};
pub use scalar::{Element, Precision, Scalar};
pub use target::Target;
#[doc(hidden)]
pub use tune::calibrate_clock;
pub use tune::{Candidate, Effort, Outcome, Report};
pub use view::{Input, MatMut, MatRef, Order, Output};

#[cfg(doctest)]
#[doc = include_str!("../README.md")]
#[doc = include_str!("../docs/tuning.md")]
struct Manual;
