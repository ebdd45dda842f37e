//! What the two kinds of stand-ins for operands, which candidates are timed on, have in common.

use memmap2::{MmapMut, MmapOptions};

use super::compiled::Compiled;
use crate::base::error::{Error, Result};
use crate::system::caches::LINE;

/// Address space, most of which is never touched.
pub(super) const LARGEST_MAPPING: usize = 1 << 36;
pub(super) const PAGE: usize = 4096;
pub(super) const WHAT: &str = "a sample of the operands";

/// Its kernels must have been compiled for the job that it was made for.
pub(crate) trait StandIns {
    /// The columns that one run of a kernel computes.
    fn columns_for(&self, kernel: &Compiled) -> usize;

    fn run(&mut self, kernel: &Compiled, runs: usize) -> Result<()>;
}

/// Where in a page an operand starts. All differ, as on average, so that loads do not wait for unrelated stores.
pub(super) fn staggered(operand: usize) -> usize {
    operand * (PAGE / 2 + LINE) % PAGE
}

pub(super) fn map_zeros(bytes: usize) -> Result<MmapMut> {
    let refused = Error::OutOfMemory { what: WHAT, bytes };
    if bytes >= LARGEST_MAPPING {
        return Err(refused);
    }
    MmapOptions::new().len(bytes).no_reserve_swap().map_anon().map_err(|_| refused)
}
