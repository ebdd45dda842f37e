//! Stand-ins for the operands that candidates are timed on: the real strides, and a bounded number of columns.

use memmap2::MmapMut;

use super::compiled::{Call, Compiled};
use super::stand_ins::{LARGEST_MAPPING, PAGE, StandIns, WHAT, map_zeros, staggered};
use crate::base::error::{Error, Result};
use crate::kernels::job::Job;
use crate::matrix::signature::Row;
use crate::matrix::storage::Storage;
use crate::matrix::strided::Strided;
use crate::system::room::{prefer_large_pages, try_with_capacity};

/// Bounds the time of one run, in multiply-adds.
const SAMPLE_WORK: usize = 1 << 26;

/// `N` is at least the number of operands.
pub(crate) struct Sample<const N: usize> {
    /// Owns what `call` points into.
    _memory: MmapMut,
    call: Call<N>,
    /// The rows of the user's operands that the job's sums read.
    read_rows: Vec<Row>,
    wanted_columns: usize,
    filled_columns: usize,
}

impl<const N: usize> Sample<N> {
    pub fn new(job: &Job<'_>) -> Result<Self> {
        let (program, signature, element) = (job.program, job.signature, job.signature.format.bytes());
        let sources = job.sums.clone().flat_map(|index| program.sum(index).sources).copied();
        let terms = program.terms_in(&job.sums);
        let mut inputs = try_with_capacity(WHAT, terms)?;
        inputs.extend(sources.filter(|&source| program.producer(source).is_none()));
        inputs.sort_unstable();
        inputs.dedup();
        let mut read_rows = try_with_capacity(WHAT, inputs.len())?;
        for input in inputs {
            let Row { operand, row } = signature.input(input);
            read_rows.push(Row { operand, row: row / signature.preparation.of(operand).rows_for_each() as u32 });
        }
        read_rows.dedup();

        // More than the second-level cache holds, so that a wide product is timed as a wide one.
        let column_bytes = (read_rows.len() + job.sums.len().min(program.outputs)).max(1) * element;
        let wanted_columns = (job.core()?.caches.far_bytes() / column_bytes).min(SAMPLE_WORK / terms.max(1)).max(1);
        let mut columns = signature.columns();
        if !signature.is_fixed {
            // N is only a guess, and may be far more than this A is ever applied to.
            columns = columns.min(wanted_columns.next_multiple_of(32) | 16);
        }

        let (mut matrices, mut offsets, mut bytes) = ([Strided::NOWHERE; N], [0; N], 0);
        for (index, operand) in signature.operands.iter().enumerate() {
            let mut storage = operand.storage;
            if !signature.is_fixed {
                storage = Storage { columns, leading: columns, ..storage };
            }
            offsets[index] = bytes + staggered(index);
            // Those who give no layout seldom align their matrices better than their allocator does.
            if !signature.is_fixed && index == 0 {
                offsets[index] += 16;
            }
            matrices[index] = Strided::new(std::ptr::null(), &storage, element);
            bytes =
                (offsets[index] + storage.extent().saturating_mul(element).min(LARGEST_MAPPING)).next_multiple_of(PAGE);
        }
        let mut memory = map_zeros(bytes)?;
        let is_mostly_touched = bytes / 2 <= column_bytes.saturating_mul(columns.min(wanted_columns.max(64)));
        if is_mostly_touched {
            prefer_large_pages(memory.as_mut_ptr(), bytes);
        }
        for (matrix, offset) in matrices.iter_mut().zip(offsets) {
            matrix.start = memory.as_mut_ptr().wrapping_add(offset);
        }
        let call = Call { matrices, columns, steps: None };
        Ok(Self { _memory: memory, call, read_rows, wanted_columns, filled_columns: 0 })
    }

    /// Gives the inputs pages of their own; untouched ones would all be one page of zeros, always in the cache.
    /// Zeros stay zeros however often beta scales them, and take as long as any other numbers.
    fn fill(&mut self, columns: usize) {
        for &Row { operand, row } in &self.read_rows {
            let matrix = self.call.matrices[operand];
            let step = (PAGE / matrix.across).max(1);
            for column in (self.filled_columns..columns).step_by(step).chain([columns - 1]) {
                // SAFETY: an entry of an operand, all of which are inside the mapping.
                unsafe { matrix.at(row as usize, column).start.write_volatile(0) };
            }
        }
        self.filled_columns = columns;
    }
}

impl<const N: usize> StandIns for Sample<N> {
    /// Whole panels, or all there are.
    fn columns_for(&self, kernel: &Compiled) -> usize {
        self.wanted_columns.next_multiple_of(kernel.panel_columns()).min(self.call.columns)
    }

    fn run(&mut self, kernel: &Compiled, runs: usize) -> Result<()> {
        let call = Call { columns: self.columns_for(kernel), ..self.call };
        if call.columns > self.filled_columns {
            self.fill(call.columns);
        }
        if !kernel.accepts(&call) {
            return Err(Error::InvalidPlan("the rows of C are not aligned for non-temporal stores".into()));
        }
        let direct = kernel.direct();
        for _ in 0..runs {
            // SAFETY: the mapping holds all the operands in the job's layout.
            unsafe {
                if let Some((entry, constants)) = direct {
                    entry(constants, call.matrices[0].start, call.matrices[1].start, std::ptr::null());
                } else {
                    kernel.run_one(&call)?;
                    kernel.fence();
                }
            }
        }
        Ok(())
    }
}
