//! The compact copy of a program that looped and dense kernels walk: blocks of passes of equally shaped tiles.
//!
//! Each sum is cut into parts, one for each block of `kc` sources. Parts of equal length are put side by side as
//! the rows of a tile, and neighbouring tiles of one shape make a pass: one call of a micro-kernel.
//!
//! A tile's indices are its number of steps, its destination rows, and for each step one source row (if the rows
//! share them) or one for each row. Its values are one coefficient for each step and row. Rows may be taken in any
//! order, and a sum may be stored and taken up again, but its terms always come in the program's order.

use std::ops::Range;

use super::reuse;
use crate::base::error::{Error, Result};
use crate::compile::constants::Constants;
use crate::kernels::levels::{Levels, WHAT};
use crate::kernels::plan::{Kernel, Plan};
use crate::math::program::{Program, Start, Value};
use crate::system::room::{ensure_room, try_reserve, try_with_capacity};

/// Everything that a micro-kernel is specialised for, the strip aside.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Shape {
    pub rows: u8,
    pub shares_sources: bool,
    /// The tiles have no steps.
    pub is_empty: bool,
    pub start: Start,
    /// The sources are in B; otherwise they are in the buffer.
    pub reads_b: bool,
    /// The destination is C; otherwise it is the buffer.
    pub writes_c: bool,
}

impl Shape {
    pub fn sources_in_step(self) -> usize {
        if self.shares_sources { 1 } else { self.rows.into() }
    }
}

/// One call of a micro-kernel.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Pass {
    /// An index into [`Table::shapes`].
    pub shape: usize,
    pub tiles: usize,
    pub first_index: usize,
    pub first_value: usize,
    /// The sum that it would start at if the rows were in their own order.
    pub progress: usize,
}

pub(crate) struct Table {
    pub indices: Vec<u32>,
    /// beta, then the coefficients.
    pub values: Constants,
    pub shapes: Vec<Shape>,
    pub passes: Vec<Pass>,
    /// The passes of each block of `mc` rows. Without temporaries, blocks do not depend on each other.
    pub blocks: Vec<Range<usize>>,
    /// Rows of the buffer, which holds the copied rows of B and then the temporaries.
    pub buffer_rows: usize,
    /// All rows of B if some sum reads both B and temporaries, and otherwise none.
    pub copied_rows: usize,
}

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

struct TableWriter<'p> {
    program: &'p Program,
    plan: &'p Plan,
    levels: &'p Levels<'p>,
    /// The passes from here on belong to the current block of sources.
    first_open_pass: usize,
    /// The first sum of the table, plus the sums begun so far.
    progress: usize,
    table: Table,
}

/// Without `mc`, rows are still regrouped only this many at a time, which bounds the memory that takes.
const LARGEST_BLOCK: usize = 4096;
/// How far ahead a micro-kernel may read indices in order to prefetch. So many follow the last tile.
pub(super) const INDICES_AHEAD: usize = 1024;

impl Table {
    /// The table of the sums in `sums`: all of them, or a sample of a program that has no temporaries.
    pub fn new(program: &Program, plan: &Plan, sums: Range<usize>) -> Result<Self> {
        let terms = program.terms_in(&sums);
        let mut values = Constants::with_capacity(program.precision, terms + 1, program.variable)?;
        values.push(program.beta, None);
        let (shapes, passes, blocks) = Default::default();
        let levels = &Levels::new(program)?;
        let indices = try_with_capacity(WHAT, terms + 2 * sums.len() + INDICES_AHEAD)?;
        let (buffer_rows, copied_rows) = (levels.buffer_rows, levels.copied_rows);
        let table = Self { indices, values, shapes, passes, blocks, buffer_rows, copied_rows };
        let mut writer = TableWriter { program, plan, levels, first_open_pass: 0, progress: sums.start, table };
        let size = if plan.mc == 0 { LARGEST_BLOCK } else { plan.mc };
        if plan.reuse > 0 && program.temporaries() == 0 {
            for block in reuse::order(program, sums, plan.reuse)?.chunks(size) {
                writer.add_block(block.iter().copied())?;
            }
        } else {
            levels.in_blocks(sums, size, |block| writer.add_block(block.iter().copied()))?;
        }
        let mut table = writer.table;
        try_reserve(WHAT, &mut table.indices, INDICES_AHEAD)?;
        table.indices.extend([0; INDICES_AHEAD]);
        table.indices.shrink_to_fit();
        table.check(program)?;
        Ok(table)
    }

    /// The rows that tiles of a shape may read from, and write to.
    pub fn rows_for(&self, shape: Shape, program: &Program) -> [usize; 2] {
        [
            if shape.reads_b { program.inputs } else { self.buffer_rows },
            if shape.writes_c { program.outputs } else { self.buffer_rows },
        ]
    }

    /// Refuses a table that is not what the verifier takes it to be when it proves the micro-kernels safe.
    pub(super) fn check(&self, program: &Program) -> Result<()> {
        if self.passes.iter().all(|pass| self.is_sound(pass, program)) {
            Ok(())
        } else {
            Err(Error::InvalidPlan("its table could not be proved safe".into()))
        }
    }

    fn is_sound(&self, pass: &Pass, program: &Program) -> bool {
        // Without an early exit, this is vectorised.
        let are_below = |rows: &[u32], limit| rows.iter().fold(true, |all, &row| all & ((row as usize) < limit));
        let shape = self.shapes[pass.shape];
        let [source_rows, destination_rows] = self.rows_for(shape, program);
        let (mut indices, mut values_end) = (&self.indices[pass.first_index..], pass.first_value);
        for _ in 0..pass.tiles {
            let Some(&steps) = indices.split_off_first() else { return false };
            let steps = steps as usize;
            let Some(destinations) = indices.split_off(..usize::from(shape.rows)) else { return false };
            let Some(sources) = indices.split_off(..steps * shape.sources_in_step()) else { return false };
            let is_inside = are_below(destinations, destination_rows) && are_below(sources, source_rows);
            if !is_inside || shape.is_empty != (steps == 0) {
                return false;
            }
            values_end += steps * usize::from(shape.rows);
        }
        pass.tiles > 0 && indices.len() >= INDICES_AHEAD && values_end <= self.values.len()
    }
}

impl TableWriter<'_> {
    fn sources(&self, part: &SumPart) -> &[Value] {
        &self.program.sum(part.sum as usize).sources[part.first as usize..][..part.len as usize]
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

    fn add_block(&mut self, sums: impl Iterator<Item = usize>) -> Result<()> {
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
                let unshared = self.add_shared(parts);
                // Eight sums in flight hide the latency of a multiply-add; more gain nothing.
                self.add_unshared(&unshared, (8 / self.plan.nr).clamp(1, self.plan.mr));
            } else {
                self.add_unshared(parts, self.plan.mr);
            }
        }
        self.table.blocks.push(first_pass..self.table.passes.len());
        Ok(())
    }

    /// Adds tiles of parts with the same sources, and returns those that share theirs with none.
    fn add_shared(&mut self, parts: &[SumPart]) -> Vec<SumPart> {
        let mut tiles = Vec::new();
        for alike in parts.chunk_by(|a, b| a.len > 0 && self.sources(a) == self.sources(b)) {
            tiles.extend(even_chunks(alike, self.plan.mr));
        }
        tiles.sort_by_key(|tile| tile.len());
        let mut unshared = Vec::new();
        for tile in tiles {
            if tile.len() > 1 { self.add_tile(tile, true) } else { unshared.push(tile[0]) }
        }
        unshared
    }

    /// Adds all the tiles of `rows` equally long parts, and then the rest singly, so that two passes hold them.
    fn add_unshared(&mut self, parts: &[SumPart], rows: usize) {
        for equally_long in parts.chunk_by(|a, b| a.len == b.len) {
            for tile in equally_long.chunks_exact(rows) {
                self.add_tile(tile, false);
            }
        }
        for equally_long in parts.chunk_by(|a, b| a.len == b.len) {
            for single in equally_long.chunks_exact(rows).remainder().chunks(1) {
                self.add_tile(single, false);
            }
        }
    }

    fn add_tile(&mut self, parts: &[SumPart], shares_sources: bool) {
        let reads_b = self.levels.reads_b(&self.program.sum(parts[0].sum as usize));
        let Self { program, levels, table, progress, .. } = self;
        let sums: smallvec::SmallVec<_, 8> = parts.iter().map(|part| program.sum(part.sum as usize)).collect();
        let start = if parts[0].first > 0 { Start::Stored } else { program.start(&sums[0]) };
        let (rows, steps) = (parts.len() as u8, parts[0].len);
        let shape =
            Shape { rows, shares_sources, is_empty: steps == 0, start, reads_b, writes_c: sums[0].row.is_some() };
        match table.passes[self.first_open_pass..].last_mut() {
            Some(pass) if table.shapes[pass.shape] == shape => pass.tiles += 1,
            _ => {
                let index = table.shapes.iter().position(|known| *known == shape).unwrap_or(table.shapes.len());
                if index == table.shapes.len() {
                    table.shapes.push(shape);
                }
                let (first_index, first_value) = (table.indices.len(), table.values.len());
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
                table.values.push(sum.coefficients[term], Some(sum.first_term + term));
            }
        }
    }
}

/// As few chunks of at most `most` items as possible, with lengths that differ by at most one.
fn even_chunks<T>(items: &[T], most: usize) -> impl Iterator<Item = &[T]> {
    let count = items.len().div_ceil(most);
    (0..count).map(move |chunk| &items[chunk * items.len() / count..(chunk + 1) * items.len() / count])
}
