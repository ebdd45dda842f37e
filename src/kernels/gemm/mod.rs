//! Small GEMMs, whose A arrives with each call: their descriptors, their planner, their code and the calls into it.
//!
//! They have no program and are never timed, so they are not a kind of kernel. They share the tile, the tails and the
//! proof with those.

mod batch;
mod compiled;
mod descriptor;
mod nest;
mod staged;
mod tiling;

pub use batch::Batch;
pub(crate) use compiled::CompiledGemm;
pub(crate) use descriptor::Problem;
pub use descriptor::{Descriptor, Transpose};
