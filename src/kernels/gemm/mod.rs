//! Small GEMMs, whose A arrives with each call: their descriptors, their planner, their code and the calls into it.
//!
//! They have no program and are never timed, so they are not a kind of kernel. They share the tile, the tails and the
//! proof with those.

mod batch;
mod descriptor;
mod kernel;
mod nest;
mod staged;
mod tiling;

pub use batch::Batch;
pub(crate) use descriptor::Problem;
pub use descriptor::{Descriptor, Transpose};
pub(crate) use kernel::Kernel;
