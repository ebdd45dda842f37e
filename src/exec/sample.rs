//! Stand-ins for B and C that candidates are timed on: the real strides, and a bounded number of columns.

use memmap2::{MmapMut, MmapOptions};

use super::{Call, Compiled, Strided};
use crate::error::{Error, Result};
use crate::layout::Operands;
use crate::lower::Job;

use crate::room::try_with_capacity;
use crate::view::Storage;

/// More than the second-level cache holds, so that a wide product is timed as a wide one.
const SAMPLE_BYTES: usize = 6 << 20;
/// Bounds the time of one run, in multiply-adds.
const SAMPLE_WORK: usize = 1 << 24;
/// Address space, most of which is never touched.
const LARGEST_MAPPING: usize = 1 << 36;
const PAGE: usize = 4096;

pub(crate) struct Sample {
    /// Owns what `call` points into.
    _memory: MmapMut,
    call: Call,

    /// The rows of B that the job's sums read.
    b_rows: Vec<u32>,
    wanted_columns: usize,
    filled_columns: usize,
}

impl Sample {
    pub fn new(job: &Job<'_>) -> Result<Self> {
        let (program, element) = (job.program, job.operands.format.bytes());
        let sources = job.sums.clone().flat_map(|index| program.sum(index).sources).copied();
        let terms = sources.clone().count();
        let mut b_rows = try_with_capacity("a sample of B and C", terms)?;
        b_rows.extend(sources.filter(|&source| program.producer(source).is_none()));

        b_rows.sort_unstable();
        b_rows.dedup();
        let column_bytes = (b_rows.len() + job.sums.len().min(program.outputs)).max(1) * element;
        let wanted_columns = (SAMPLE_BYTES / column_bytes).min(SAMPLE_WORK / terms.max(1)).max(1);

        let Operands { mut b, mut c, is_fixed, .. } = job.operands;
        if !is_fixed {
            // N is only a guess, and may be far more than this A is ever applied to.
            let n = b.columns.min(wanted_columns.next_multiple_of(32) | 16);
            (b, c) = (Storage { columns: n, leading: n, ..b }, Storage { columns: n, leading: n, ..c });
        }

        // C starts half a page on from B, as it does on average, so that loads do not wait for unrelated stores.
        let bytes = |storage: &Storage| storage.extent().saturating_mul(element).min(LARGEST_MAPPING);
        let c_offset = bytes(&b).next_multiple_of(PAGE) + PAGE / 2 + 64;
        let total = c_offset + bytes(&c);
        let refused = || Error::OutOfMemory { what: "a sample of B and C", bytes: total };
        let mapping = (total < LARGEST_MAPPING).then(|| MmapOptions::new().len(total).no_reserve_swap().map_anon());
        let mut memory = mapping.and_then(Result::ok).ok_or_else(refused)?;
        let start = memory.as_mut_ptr();
        // Those who give no layout seldom align their matrices better than their allocator does.
        let (b_start, c_start) = (start.wrapping_add(if is_fixed { 0 } else { 16 }), start.wrapping_add(c_offset));
        let call = Call {
            b: Strided::new(b_start, &b, element),
            c: Strided::new(c_start, &c, element),
            columns: b.columns,
            next: None,
        };
        Ok(Self { _memory: memory, call, b_rows, wanted_columns, filled_columns: 0 })
    }

    /// The columns that a kernel is timed on: whole panels, or all there are.
    pub fn columns_for(&self, kernel: &Compiled) -> usize {
        self.wanted_columns.next_multiple_of(kernel.panel_columns).min(self.call.columns)
    }

    /// Gives B pages of its own; untouched ones would all be one page of zeros, always in the cache.
    /// Zeros stay zeros however often beta scales them, and take as long as any other numbers.
    fn fill(&mut self, columns: usize) {
        let step = (PAGE / self.call.b.across).max(1);
        for &row in &self.b_rows {
            for column in (self.filled_columns..columns).step_by(step).chain([columns - 1]) {
                // SAFETY: an entry of B, all of which is inside the mapping.
                unsafe { self.call.b.at(row as usize, column).start.write_volatile(0) };
            }
        }
        self.filled_columns = columns;
    }

    /// Runs a kernel that was compiled for this sample's job `repeats` times.
    pub fn run(&mut self, kernel: &Compiled, repeats: usize) -> Result<()> {
        let call = Call { columns: self.columns_for(kernel), ..self.call };
        if call.columns > self.filled_columns {
            self.fill(call.columns);
        }
        if !kernel.accepts(&call) {
            return Err(Error::InvalidPlan("the rows of C are not aligned for non-temporal stores".into()));
        }
        let direct = kernel.direct();
        for _ in 0..repeats {
            // SAFETY: the mapping holds all of B and C in the job's layout.
            unsafe {
                match direct {
                    Some((entry, constants)) => entry(constants, call.b.start, call.c.start, std::ptr::null()),
                    None => kernel.run_all(&call).inspect(|()| kernel.fence())?,
                }
            }
        }
        Ok(())
    }
}
