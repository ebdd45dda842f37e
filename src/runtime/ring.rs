//! Stand-ins for a graph's operands, as large as a typical call's, that candidates walk round and round.
//!
//! Each run takes the next window of the ring. So its data comes from where a real call's would, be that a cache or
//! memory, and yet a run stays short.

use memmap2::MmapMut;

use super::compiled::{Call, Compiled, Part};
use super::stand_ins::{LARGEST_MAPPING, PAGE, StandIns, WHAT, map_zeros, staggered};
use crate::base::error::{Error, Result};
use crate::base::scalar::Precision;
use crate::kernels::job::Job;
use crate::matrix::signature::Role;
use crate::matrix::strided::Strided;
use crate::system::room::ensure_room;

/// Long enough to average over the ups and downs of memory.
const WINDOW_BYTES: usize = 1 << 20;
/// Bounds the time of one run, in terms.
const WINDOW_WORK: usize = 1 << 22;

/// `N` is at least the number of operands.
pub(crate) struct Ring<const N: usize> {
    /// Owns what `first` points into.
    _memory: MmapMut,
    /// The ring's first block, or as many of its columns as the ring has.
    first: Call<N>,
    blocks: usize,
    /// If the ring has only part of one block, its kernels run on whole panels only.
    has_all_columns: bool,
    window_columns: usize,
    /// Where the last run ended.
    block: usize,
    column: usize,
}

impl<const N: usize> Ring<N> {
    pub fn new(job: &Job<'_>) -> Result<Self> {
        let (signature, element) = (job.signature, job.signature.format.bytes());
        let column_bytes = signature.operands.iter().map(|operand| operand.storage.rows * element).sum::<usize>();
        // Past three times the last cache, all data comes from memory.
        let most_columns = (3 * job.core()?.caches.last / column_bytes).max(1024);
        let columns = signature.columns().min(most_columns);
        let blocks = signature.graph_blocks.unwrap_or(1).min(most_columns / columns);

        let (mut matrices, mut steps, mut offsets, mut bytes) = ([Strided::NOWHERE; N], [0; N], [0; N], 0);
        for (index, operand) in signature.operands.iter().enumerate() {
            let mut storage = operand.storage;
            matrices[index] = Strided::new(std::ptr::null(), &storage, element);
            if operand.role == Role::Numbers {
                matrices[index] = Strided { down: element, across: 0, ..Strided::NOWHERE };
            } else {
                steps[index] = storage.batch_step().saturating_mul(element).min(LARGEST_MAPPING);
            }
            storage.columns = columns;
            offsets[index] = bytes + staggered(index);
            let span = ((blocks - 1) * steps[index]).saturating_add(storage.extent() * element);
            bytes = (offsets[index] + span.min(LARGEST_MAPPING)).next_multiple_of(PAGE);
        }
        let mut memory = map_zeros(bytes)?;
        let touched_bytes = blocks * columns * column_bytes;
        ensure_room(WHAT, touched_bytes)?;
        // Large arrays often get large pages, which are also far quicker to fill.
        #[cfg(target_os = "linux")]
        if bytes <= 4 * touched_bytes {
            _ = memory.advise(memmap2::Advice::HugePage);
        }
        for (matrix, offset) in matrices.iter_mut().zip(offsets) {
            matrix.start = memory.as_mut_ptr().wrapping_add(offset);
        }
        let window_columns =
            (WINDOW_BYTES / column_bytes).min(WINDOW_WORK / job.program.coefficients().len().max(1)).max(1);
        let (first, has_all_columns) = (Call { matrices, columns, steps: Some(steps) }, columns == signature.columns());
        let ring = Self { _memory: memory, first, blocks, has_all_columns, window_columns, block: 0, column: 0 };
        ring.fill_with_ones(job);
        Ok(ring)
    }

    /// Gives every page memory of its own, before any kernel is timed.
    fn fill_with_ones(&self, job: &Job<'_>) {
        let precision = job.signature.format.precision;
        for block in 0..self.blocks {
            for (index, operand) in job.signature.operands.iter().enumerate() {
                let matrix = self.first.matrices[index].moved(block * self.first.steps.map_or(0, |steps| steps[index]));
                let (rows, columns) = (operand.storage.rows, self.first.columns);
                let (matrix, lines, length) = if matrix.across == precision.bytes() {
                    (matrix, rows, columns)
                } else {
                    (matrix.flipped(), columns, rows)
                };
                for line in 0..lines {
                    let start = matrix.at(line, 0).start;
                    // SAFETY: a contiguous line of an operand, all of which are inside the mapping.
                    unsafe {
                        match precision {
                            Precision::F32 => std::slice::from_raw_parts_mut(start.cast::<f32>(), length).fill(1.0),
                            Precision::F64 => std::slice::from_raw_parts_mut(start.cast::<f64>(), length).fill(1.0),
                        }
                    }
                }
            }
        }
    }

    /// The columns of each block that one run of a kernel computes, and the number of those blocks.
    fn window(&self, kernel: &Compiled) -> (usize, usize) {
        let whole_panels = self.window_columns.next_multiple_of(kernel.panel_columns());
        if self.has_all_columns && self.first.columns <= 2 * whole_panels {
            // Windows that divide the ring evenly keep its size.
            (self.first.columns, self.blocks / self.blocks.div_ceil(self.window_columns.div_ceil(self.first.columns)))
        } else {
            (whole_panels, 1)
        }
    }
}

impl<const N: usize> StandIns for Ring<N> {
    fn columns_for(&self, kernel: &Compiled) -> usize {
        let (columns, blocks) = self.window(kernel);
        columns * blocks
    }

    fn run(&mut self, kernel: &Compiled, runs: usize) -> Result<()> {
        let (columns, blocks) = self.window(kernel);
        if columns > self.first.columns {
            return Err(Error::InvalidPlan("its panels are too wide to be timed".into()));
        }
        if !kernel.accepts(&self.first) {
            return Err(Error::InvalidPlan("the results are not aligned for non-temporal stores".into()));
        }
        // The last kernel may have stopped anywhere.
        self.column = self.column.next_multiple_of(kernel.panel_columns());
        for _ in 0..runs {
            if self.column + columns > self.first.columns {
                (self.block, self.column) = (self.block + blocks, 0);
            }
            if self.block + blocks > self.blocks {
                self.block = 0;
            }
            let members = self.block..self.block + blocks;
            let part = Part { columns: self.column..self.column + columns, ..kernel.whole(&self.first, members) };
            // SAFETY: the part lies inside the ring, has the job's layout, and is whole panels or whole blocks.
            unsafe { kernel.run(&self.first, part) }?;
            self.column += columns;
        }
        kernel.fence();
        Ok(())
    }
}
