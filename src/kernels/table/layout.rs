//! The compact copy of a program that looped and dense kernels walk: blocks of passes of equally shaped tiles.
//!
//! Each sum is cut into parts, one for each block of `kc` sources. Parts of equal length are put side by side as
//! the rows of a tile, and neighbouring tiles of one shape make a pass: one call of a micro-kernel.
//!
//! A tile's indices are its number of steps, its destination rows, and for each step one source row (if the rows
//! share them) or one for each row. Its values are one coefficient for each step and row, unless all rows of the pass
//! share one list of them, as in a stencil or a graph. Rows may be taken in any order, and a sum may be stored and taken
//! up again, but its terms always come in the program's order.

use std::ops::Range;

use super::reuse;
use super::writer::TableWriter;
use crate::base::error::{Error, Result};
use crate::compile::constants::Constants;
use crate::kernels::levels::{Levels, WHAT};
use crate::kernels::plan::Plan;
use crate::math::program::{Program, Start};
use crate::system::room::{try_reserve, try_with_capacity};

/// Everything that a micro-kernel is specialised for, the strip aside.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Shape {
    pub rows: u8,
    pub shares_sources: bool,
    /// Every row of the pass takes its coefficients from the start of one list.
    pub shares_values: bool,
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

    pub fn values_in_step(self) -> usize {
        if self.shares_values { 1 } else { self.rows.into() }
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
        let mut writer = TableWriter::new(levels, program, plan, table, sums.start);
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
        table.values.shrink_to_fit();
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
            let values = steps * shape.values_in_step();
            values_end =
                if shape.shares_values { values_end.max(pass.first_value + values) } else { values_end + values };
        }
        pass.tiles > 0 && indices.len() >= INDICES_AHEAD && values_end <= self.values.len()
    }
}
