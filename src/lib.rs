//! C = alpha·A·B + beta·C for a fixed, usually sparse A.

mod error;
mod exec;
mod ir;
mod isa;
pub mod market;
mod operator;
mod scalar;
mod target;
mod view;

pub use error::{Error, Result};
pub use operator::Operator;
pub use scalar::{Precision, Scalar};
pub use target::Target;
pub use view::{Input, MatMut, MatRef, Order, Output};
