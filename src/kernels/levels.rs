//! For kernels that walk a table: the order of a program's sums, and where its values are kept.
//!
//! Such a kernel takes many sums side by side, and all of them read one matrix: B, or a buffer of temporaries. If any sum
//! reads both, B is copied to the start of the buffer.

use std::ops::Range;

use crate::base::error::Result;
use crate::math::program::{Program, Sum, Value};
use crate::system::room::{ensure_room, try_with_capacity};

pub(super) const WHAT: &str = "the kernel's copy of A";

pub(super) struct Levels<'p> {
    program: &'p Program,
    /// Each needs only earlier ones, and the rows of C come last. Without temporaries there is no need for any.
    levels: Vec<Vec<usize>>,
    /// For each sum that is a temporary, its row in the buffer.
    temporary_rows: Vec<u32>,
    /// All rows of B if it is copied, and otherwise none.
    pub copied_rows: usize,
    pub buffer_rows: usize,
}

impl<'p> Levels<'p> {
    pub fn new(program: &'p Program) -> Result<Self> {
        let mut new = Self { program, levels: Vec::new(), temporary_rows: Vec::new(), copied_rows: 0, buffer_rows: 0 };
        if program.temporaries() == 0 {
            return Ok(new);
        }
        ensure_room(WHAT, 64 * program.len())?;
        let is_input = |source: &Value| program.producer(*source).is_none();
        let mixes = |sum: Sum<'_>| sum.sources.iter().any(is_input) && !sum.sources.iter().all(is_input);
        new.copied_rows = if program.sums().any(mixes) { program.inputs } else { 0 };
        new.buffer_rows = new.copied_rows;
        new.temporary_rows = vec![0; program.len()];
        let (mut depths, mut results) = (vec![0; program.len()], Vec::new());
        for (index, sum) in program.sums().enumerate() {
            if sum.row.is_some() {
                results.push(index);
                continue;
            }
            let producers = sum.sources.iter().filter_map(|&source| program.producer(source));
            depths[index] = producers.map(|producer| depths[producer] + 1).max().unwrap_or(0);
            new.levels.resize(new.levels.len().max(depths[index] + 1), Vec::new());
            new.levels[depths[index]].push(index);
            new.temporary_rows[index] = new.buffer_rows as u32;
            new.buffer_rows += 1;
        }
        let (from_b, from_buffer) = results.into_iter().partition(|&index| new.reads_b(&program.sum(index)));
        new.levels.extend([from_b, from_buffer]);
        Ok(new)
    }

    /// Hands `add` the sums in blocks of at most `size`, each of one level. Only a program without temporaries may have
    /// a range of `sums` that is not all of them.
    pub fn in_blocks(
        &self,
        sums: Range<usize>,
        size: usize,
        mut add: impl FnMut(&[usize]) -> Result<()>,
    ) -> Result<()> {
        if self.program.temporaries() > 0 {
            return self.levels.iter().flat_map(|level| level.chunks(size)).try_for_each(add);
        }
        let mut block = try_with_capacity(WHAT, size.min(sums.len()))?;
        for first in sums.clone().step_by(size) {
            block.clear();
            block.extend(first..sums.end.min(first.saturating_add(size)));
            add(&block)?;
        }
        Ok(())
    }

    /// Whether a sum's sources are in B; otherwise they are in the buffer.
    pub fn reads_b(&self, sum: &Sum<'_>) -> bool {
        self.copied_rows == 0 && sum.sources.first().is_none_or(|&source| self.program.producer(source).is_none())
    }

    /// The row of a value, in B or the buffer.
    #[inline]
    pub fn source_row(&self, source: Value) -> u32 {
        self.program.producer(source).map_or(source, |producer| self.temporary_rows[producer])
    }

    /// The row of a sum's result, in C or the buffer.
    #[inline]
    pub fn destination_row(&self, index: usize) -> u32 {
        self.program.sum(index).row.unwrap_or_else(|| self.temporary_rows[index])
    }
}
