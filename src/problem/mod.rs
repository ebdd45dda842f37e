//! Small GEMMs as plain data: descriptors and batches.

mod batch;
mod descriptor;

pub use batch::Batch;
pub(crate) use batch::check_length;
pub(crate) use descriptor::Problem;
pub use descriptor::{Descriptor, Transpose};
