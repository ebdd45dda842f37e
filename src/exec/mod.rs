//! Running kernels.

pub(crate) mod memory;
