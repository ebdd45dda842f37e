//! Fills a [table](super::layout) one block of rows at a time, by grouping the block's sums into tiles.

use super::layout::{Pass, Shape, Table};
use crate::base::error::Result;
use crate::kernels::levels::{Levels, WHAT};
use crate::kernels::plan::{Kernel, Plan};
use crate::math::program::{Program, Start, Value};
use crate::system::room::{ensure_room, try_reserve};

/// Consecutive terms of one sum that fall in one block of `kc` sources.
#[derive(Clone, Copy)]
struct SumPart {
    source_block: u32,
    sum: u32,
    first: u32,
    len: u32,
    /// A hash of its sources, which sorts equal ones together for dense tiles.
    pattern: u64,
}

/// What the rows of a tile have in common.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Shared {
    Nothing,
    Sources,
    /// The coefficients that start at this one of the table's values.
    Values(usize),
}

pub(super) struct TableWriter<'p> {
    program: &'p Program,
    plan: &'p Plan,
    levels: &'p Levels<'p>,
    /// The passes from here on belong to the current block of sources.
    first_open_pass: usize,
    /// The first sum of the table, plus the sums begun so far.
    progress: usize,
    pub table: Table,
}

impl<'p> TableWriter<'p> {
    pub fn new(levels: &'p Levels<'p>, program: &'p Program, plan: &'p Plan, table: Table, first_sum: usize) -> Self {
        Self { program, plan, levels, first_open_pass: 0, progress: first_sum, table }
    }

    fn sources(&self, part: &SumPart) -> &[Value] {
        &self.program.sum(part.sum as usize).sources[part.first as usize..][..part.len as usize]
    }

    fn coefficients(&self, part: &SumPart) -> &'p [f64] {
        &self.program.sum(part.sum as usize).coefficients[part.first as usize..][..part.len as usize]
    }

    fn parts(&self, sums: impl Iterator<Item = usize>) -> Result<Vec<SumPart>> {
        let kc = if self.plan.kc == 0 { u32::MAX } else { self.plan.kc.min(u32::MAX as usize) as u32 };
        let mut parts = Vec::new();
        for index in sums {
            let sum = self.program.sum(index);
            let mut part = SumPart { source_block: 0, sum: index as u32, first: 0, len: 0, pattern: 0 };
            let mut block_end = kc;
            try_reserve(WHAT, &mut parts, 1 + sum.sources.len().min(self.program.values() / kc as usize + 1))?;
            for &source in sum.sources {
                // A source from an earlier block stays in the current part, which keeps the order of the sum.
                if source >= block_end {
                    if part.len > 0 {
                        parts.push(part);
                    }
                    part =
                        SumPart { source_block: source / kc, first: part.first + part.len, len: 0, pattern: 0, ..part };
                    block_end = (part.source_block + 1).saturating_mul(kc);
                }
                part.len += 1;
                if self.plan.kernel == Kernel::Dense {
                    part.pattern =
                        (part.pattern.rotate_left(23) ^ u64::from(source)).wrapping_mul(0x9E37_79B9_7F4A_7C15);
                }
            }
            if !self.program.is_idle(&sum) {
                parts.push(part);
            }
        }
        Ok(parts)
    }

    pub fn add_block(&mut self, sums: impl Iterator<Item = usize>) -> Result<()> {
        let first_pass = self.table.passes.len();
        let mut parts = self.parts(sums)?;
        try_reserve(WHAT, &mut self.table.blocks, 1)?;
        try_reserve(WHAT, &mut self.table.passes, parts.len())?;
        try_reserve(WHAT, &mut self.table.indices, parts.iter().map(|part| part.len as usize + 2).sum())?;
        ensure_room(WHAT, 160 * parts.len())?;
        // Equal lengths side by side make tiles, and loops whose ends are predictable. Whole rows that go one at a time
        // gain more from their own order, in which neighbours share sources.
        if self.plan.mr == 1 && (self.plan.reuse > 0 || self.plan.kc == 0) {
            parts.sort_by_key(|part| (part.source_block, part.first > 0, part.len > 0));
        } else {
            parts.sort_by_key(|part| (part.source_block, part.first > 0, part.len, part.pattern));
        }
        for parts in parts.chunk_by(|a, b| (a.source_block, a.first > 0) == (b.source_block, b.first > 0)) {
            self.first_open_pass = self.table.passes.len();
            if self.plan.kernel == Kernel::Dense {
                self.add_dense_tiles(parts);
            } else {
                self.add_looped_tiles(parts);
            }
        }
        self.table.blocks.push(first_pass..self.table.passes.len());
        Ok(())
    }

    fn add_looped_tiles(&mut self, parts: &[SumPart]) {
        let Some(common) = self.common_coefficients(parts) else {
            return self.add_by_length(parts, self.plan.mr, Shared::Nothing);
        };
        let (alike, others): (Vec<_>, Vec<_>) = parts.iter().partition(|part| self.follows(part, common));
        let shared = Shared::Values(self.table.values.len());
        for &coefficient in common {
            self.table.values.push(coefficient, None);
        }
        self.add_by_length(&alike, self.plan.mr, shared);
        self.add_by_length(&others, self.plan.mr, Shared::Nothing);
    }

    /// Coefficients that most of the parts take theirs from the start of. The parts are sorted by length.
    fn common_coefficients(&self, parts: &[SumPart]) -> Option<&'p [f64]> {
        if self.program.variable || self.plan.mr == 1 || parts.len() < 2 * self.plan.mr {
            return None;
        }
        let typical = self.coefficients(&parts[parts.len() / 2]);
        let longest = parts.iter().rev().map(|part| self.coefficients(part)).find(|list| list.starts_with(typical))?;
        let followers = parts.iter().filter(|part| self.follows(part, longest)).count();
        if 2 * followers > parts.len() { Some(longest) } else { None }
    }

    fn follows(&self, part: &SumPart, common: &[f64]) -> bool {
        part.len > 0 && common.starts_with(self.coefficients(part))
    }

    /// Adds tiles of parts with the same sources, and then those that share theirs with none.
    fn add_dense_tiles(&mut self, parts: &[SumPart]) {
        let mut tiles = Vec::new();
        for alike in parts.chunk_by(|a, b| a.len > 0 && self.sources(a) == self.sources(b)) {
            tiles.extend(even_chunks(alike, self.plan.mr));
        }
        tiles.sort_by_key(|tile| tile.len());
        let mut unshared = Vec::new();
        for tile in tiles {
            if tile.len() > 1 { self.add_tile(tile, Shared::Sources) } else { unshared.push(tile[0]) }
        }
        // Eight sums in flight hide the latency of a multiply-add; more gain nothing.
        self.add_by_length(&unshared, (8 / self.plan.nr).clamp(1, self.plan.mr), Shared::Nothing);
    }

    /// Adds all the tiles of `rows` equally long parts, and then the rest singly, so that two passes hold them.
    fn add_by_length(&mut self, parts: &[SumPart], rows: usize, shared: Shared) {
        for equally_long in parts.chunk_by(|a, b| a.len == b.len) {
            for tile in equally_long.chunks_exact(rows) {
                self.add_tile(tile, shared);
            }
        }
        for equally_long in parts.chunk_by(|a, b| a.len == b.len) {
            for single in equally_long.chunks_exact(rows).remainder().chunks(1) {
                self.add_tile(single, shared);
            }
        }
    }

    fn add_tile(&mut self, parts: &[SumPart], shared: Shared) {
        let reads_b = self.levels.reads_b(&self.program.sum(parts[0].sum as usize));
        let Self { program, levels, table, progress, .. } = self;
        let sums: smallvec::SmallVec<_, 8> = parts.iter().map(|part| program.sum(part.sum as usize)).collect();
        let start = if parts[0].first > 0 { Start::Stored } else { program.start(&sums[0]) };
        let (rows, steps) = (parts.len() as u8, parts[0].len);
        let (shares_sources, shares_values) = (shared == Shared::Sources, matches!(shared, Shared::Values(_)));
        let shape = Shape {
            rows,
            shares_sources,
            shares_values,
            is_empty: steps == 0,
            start,
            reads_b,
            writes_c: sums[0].row.is_some(),
        };
        match table.passes[self.first_open_pass..].last_mut() {
            Some(pass) if table.shapes[pass.shape] == shape => pass.tiles += 1,
            _ => {
                let index = table.shapes.iter().position(|known| *known == shape).unwrap_or(table.shapes.len());
                if index == table.shapes.len() {
                    table.shapes.push(shape);
                }
                let first_index = table.indices.len();
                let first_value = if let Shared::Values(first) = shared { first } else { table.values.len() };
                table.passes.push(Pass { shape: index, tiles: 1, first_index, first_value, progress: *progress });
            }
        }
        if parts[0].first == 0 {
            *progress += parts.len();
        }

        table.indices.push(steps);
        for part in parts {
            table.indices.push(levels.destination_row(part.sum as usize));
        }
        for step in 0..steps {
            for (row, (part, sum)) in parts.iter().zip(&sums).enumerate() {
                let term = (part.first + step) as usize;
                if row == 0 || !shares_sources {
                    table.indices.push(levels.source_row(sum.sources[term]));
                }
                if !shares_values {
                    table.values.push(sum.coefficients[term], Some(sum.first_term + term));
                }
            }
        }
    }
}

/// As few chunks of at most `most` items as possible, with lengths that differ by at most one.
fn even_chunks<T>(items: &[T], most: usize) -> impl Iterator<Item = &[T]> {
    let count = items.len().div_ceil(most);
    (0..count).map(move |chunk| &items[chunk * items.len() / count..(chunk + 1) * items.len() / count])
}
