//! C = alpha·A·B + beta·C for a fixed, usually sparse A.

mod algebra;
mod builder;
mod error;
mod exec;
mod explain;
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
mod program;

pub mod registry;
mod room;
mod scalar;
mod settings;
mod target;
mod tune;
mod verify;
mod view;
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
pub use tune::{Candidate, Effort, Outcome, Report, calibrate_clock};
pub use view::{Input, MatMut, MatRef, Order, Output};
