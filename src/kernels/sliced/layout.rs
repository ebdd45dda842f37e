//! The compact copy of a program that the sliced kernel walks: passes of like slices.
//!
//! A slice is some rows that advance together, one term of each in a step. What all slices of a pass have in common is
//! stored once, so a stencil with constant coefficients takes next to no room.

use std::ops::Range;

use super::slices::{Part, Sources, in_slices};
use crate::base::error::Result;
use crate::compile::constants::Constants;
use crate::kernels::job::Job;
use crate::kernels::levels::{Levels, WHAT};
use crate::kernels::plan::Plan;
use crate::math::program::{Program, Start};
use crate::system::room::{ensure_room, try_reserve, try_with_capacity};

/// Without `mc`, rows are still regrouped only this many at a time, which bounds the memory that takes.
const LARGEST_BLOCK: usize = 1 << 16;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct Shape {
    pub sources: Sources,
    pub lanes: u8,
    pub steps: u32,
    /// Whether each step has one coefficient for the whole pass; otherwise it has one for each row.
    pub shares_values: bool,
    pub start: Start,
    /// The sources are in B; otherwise they are in the buffer.
    pub reads_b: bool,
    /// The destination is C; otherwise it is the buffer.
    pub writes_c: bool,
}

/// Slices of one shape. Their words are as follows.
///
/// | Sources | For the pass | For each slice |
/// |---|---|---|
/// | `Diagonal` | For each step, its first source less the first row, wrapping | The first row |
/// | `Shared` | | The first row, and each step's source |
/// | `Near` | | The rows, and the lowest source. `offsets` has each step's sources, less that. |
/// | `Far` | | The rows, and each step's sources |
#[derive(Clone, Copy)]
pub(super) struct Pass {
    pub shape: Shape,
    pub slices: u32,
    pub first_word: usize,
    pub first_offset: usize,
    pub first_value: usize,
}

pub(super) struct Table {
    pub words: Vec<u32>,
    pub offsets: Vec<u16>,
    pub values: Constants,
    pub passes: Vec<Pass>,
    /// The passes of each block of `mc` rows. Without temporaries, blocks do not depend on each other.
    pub blocks: Vec<Range<usize>>,
}

impl Table {
    pub fn new(job: &Job<'_>, plan: &Plan, levels: &Levels<'_>) -> Result<Self> {
        let program = job.program;
        let terms = program.terms_in(&job.sums);
        let values = Constants::with_capacity(program.precision, terms, program.variable)?;
        let offsets = try_with_capacity(WHAT, terms)?;
        let table = Self { words: Vec::new(), offsets, values, passes: Vec::new(), blocks: Vec::new() };
        let mut writer = Writer { program, levels, table, open: None };
        let size = if plan.mc == 0 { LARGEST_BLOCK } else { plan.mc };
        levels.in_blocks(job.sums.clone(), size, |sums| writer.add_block(sums, plan.mr))?;
        let mut table = writer.table;
        table.words.shrink_to_fit();
        table.offsets.shrink_to_fit();
        table.values.shrink_to_fit();
        Ok(table)
    }
}

struct Writer<'p> {
    program: &'p Program,
    levels: &'p Levels<'p>,
    table: Table,
    /// The first row of the last pass, if further slices may join that.
    open: Option<Part<'p>>,
}

impl<'p> Writer<'p> {
    fn add_block(&mut self, sums: &[usize], fewest_sharing: usize) -> Result<()> {
        let (program, levels, first_pass) = (self.program, self.levels, self.table.passes.len());
        ensure_room(WHAT, 4 * size_of::<Part<'_>>() * sums.len())?;
        let busy = sums.iter().filter(|&&index| !program.is_idle(&program.sum(index)));
        let parts: Vec<Part<'p>> = busy.map(|&index| Part::whole(program, levels, index)).collect();
        self.open = None;
        in_slices(&parts, levels, fewest_sharing, |slice, sources| self.add_slice(slice, sources))?;
        try_reserve(WHAT, &mut self.table.blocks, 1)?;
        self.table.blocks.push(first_pass..self.table.passes.len());
        Ok(())
    }

    /// The parts are equally long.
    fn add_slice(&mut self, parts: &[Part<'p>], sources: Sources) -> Result<()> {
        let (first, levels) = (parts[0], self.levels);
        let sum = self.program.sum(first.sum as usize);
        let shape = Shape {
            sources,
            lanes: parts.len() as u8,
            steps: first.sources.len() as u32,
            shares_values: !self.program.variable && parts.iter().all(|part| part.has_values_of(&first)),
            start: if first.is_continued { Start::Stored } else { self.program.start(&sum) },
            reads_b: levels.reads_b(&sum),
            writes_c: sum.row.is_some(),
        };
        try_reserve(WHAT, &mut self.table.words, (first.sources.len() + 2) * parts.len())?;
        if !self.joins_last_pass(shape, &first) {
            self.begin_pass(shape, first)?;
        }
        let Table { words, offsets, values, passes, .. } = &mut self.table;
        passes.last_mut().expect("there is a pass by now").slices += 1;

        let terms = || (0..first.sources.len()).flat_map(|step| parts.iter().map(move |part| (part, step)));
        let source_rows = || terms().map(|(part, step)| levels.source_row(part.sources[step]));
        match sources {
            Sources::Diagonal => words.push(first.row),
            Sources::Shared => {
                words.push(first.row);
                words.extend(first.source_rows(levels));
            }
            Sources::Near => {
                let lowest = parts.iter().flat_map(|part| part.source_rows(levels)).min().unwrap_or(0);
                words.extend(parts.iter().map(|part| part.row).chain([lowest]));
                source_rows().for_each(|row| offsets.push((row - lowest) as u16));
            }
            Sources::Far => {
                words.extend(parts.iter().map(|part| part.row));
                source_rows().for_each(|row| words.push(row));
            }
        }
        if !shape.shares_values {
            terms().for_each(|(part, step)| values.push(part.coefficients[step], Some(part.first_term + step)));
        }
        Ok(())
    }

    fn joins_last_pass(&self, shape: Shape, first: &Part<'_>) -> bool {
        let (Some(open), Some(last)) = (&self.open, self.table.passes.last()) else { return false };
        last.shape == shape
            && (!shape.shares_values || first.has_values_of(open))
            && (shape.sources != Sources::Diagonal || first.diagonals(self.levels).eq(open.diagonals(self.levels)))
    }

    fn begin_pass(&mut self, shape: Shape, first: Part<'p>) -> Result<()> {
        let Table { words, offsets, values, passes, .. } = &mut self.table;
        try_reserve(WHAT, passes, 1)?;
        passes.push(Pass {
            shape,
            slices: 0,
            first_word: words.len(),
            first_offset: offsets.len(),
            first_value: values.len(),
        });
        if shape.sources == Sources::Diagonal {
            words.extend(first.diagonals(self.levels));
        }
        if shape.shares_values {
            first.coefficients.iter().for_each(|&coefficient| values.push(coefficient, None));
        }
        self.open = Some(first);
        Ok(())
    }
}
