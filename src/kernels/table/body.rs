//! The loops over blocks, strips and passes that call the micro-kernels.

use std::ops::Range;

use bumpalo::Bump;

use super::layout::{INDICES_AHEAD, Table};
use super::micro_kernel::{self, Args};
use super::plans;
use crate::base::error::Result;
use crate::base::scalar::Format;
use crate::compile::mapped::Mapped;
use crate::compile::panel::{Panel, Place};
use crate::compile::staging::Staging;
use crate::compile::strips::{Columns, Strip, Vectors};
use crate::kernels::job::Job;
use crate::kernels::plan::{Plan, Prefetch};
use crate::kernels::strategy::{Body, Lowered};
use crate::math::program::NewValues;
use crate::matrix::pack;
use crate::matrix::strided::Strided;
use crate::system::caches::LINE;

/// In rows. Blocks smaller than this take less time than memory does to answer.
const SHORTEST_LEAD: usize = 256;

/// Its code is one micro-kernel for each strip and, within that, each shape.
struct TableBody {
    table: Table,
    strips: Vec<Strip>,
    format: Format,
    /// Bytes between the rows of the buffer, which holds one strip.
    buffer_stride: usize,
    /// If there is a second set of micro-kernels with non-temporal stores, the alignment that they need.
    streaming_alignment: Option<usize>,
    /// Rows of one line come in any order and need a long lead. Longer ones would crowd the cache with that.
    indices_ahead: usize,
    /// How far past a pass's progress lie the rows of B, and of C, that the next block is the first to use.
    source_lead: usize,
    destination_lead: usize,
}

pub(super) fn lower<'a>(arena: &'a Bump, job: &Job<'_>, plan: &Plan, staging: &Staging) -> Result<Lowered<'a>> {
    let (table, vectors) = (Table::new(job.program, plan, job.sums.clone())?, job.vectors(plan)?);
    let strips = strips(staging, &vectors, plan.nr);
    let functions = micro_kernel::all(arena, job, plan, &table, &strips)?;
    let format = Format { precision: job.program.precision, parts: 1 };
    let lead = plan.mc.min(job.program.len()).max(SHORTEST_LEAD);
    let band = if plan.prefetch == Prefetch::NextPanel { plans::band(job.program) } else { 0 };
    Ok(Lowered {
        functions,
        body: Box::new(TableBody {
            table,
            strips,
            format,
            buffer_stride: plan.nr * vectors.bytes,
            streaming_alignment: micro_kernel::may_stream(plan).then_some(vectors.bytes),
            indices_ahead: INDICES_AHEAD / (plan.nr * vectors.bytes).div_ceil(LINE).min(4).pow(2),
            source_lead: band + lead,
            destination_lead: lead,
        }),
    })
}

/// One list of strips serves whole panels and narrow ones alike.
fn strips(staging: &Staging, vectors: &Vectors, width: usize) -> Vec<Strip> {
    let is_whole_strips = |columns: usize| (columns * vectors.precision.bytes()).is_multiple_of(width * vectors.bytes);
    match (staging.columns(), staging.narrow_columns()) {
        (columns, None) => vectors.strips(columns, width),
        (Columns::Fixed(whole), Some(last)) if is_whole_strips(whole) => {
            vectors.strips(Columns::Fixed(whole + last.most()), width)
        }
        (Columns::Fixed(whole), Some(_)) => vectors.strips(Columns::UpTo(whole), width),
        (open, Some(narrow)) => {
            let mut strips = vectors.strips(open, width);
            if let Some(last) = strips.last_mut()
                && last.is_masked()
            {
                // The masked strip leaves the narrowest tails to unmasked ones.
                last.least_columns = narrow.most() + 1;
                strips.extend(vectors.strips(narrow, width));
            }
            strips
        }
    }
}

impl Body for TableBody {
    fn buffer_bytes(&self) -> usize {
        self.table.buffer_rows * self.buffer_stride
    }

    fn blocks(&self) -> usize {
        if self.table.buffer_rows == 0 { self.table.blocks.len() } else { 1 }
    }

    fn takes_any_alignment(&self) -> bool {
        true
    }

    fn update(&mut self, values: NewValues<'_>) {
        self.table.values.update(values);
    }

    unsafe fn run(&self, code: &Mapped, panel: &Panel, blocks: Range<usize>) {
        if self.table.buffer_rows > 0 {
            // SAFETY: the caller's promise. The buffer holds one strip, so all passes run on it before the next.
            return unsafe { self.run_passes(code, panel, 0..self.table.passes.len()) };
        }
        for passes in &self.table.blocks[blocks] {
            // SAFETY: the caller's promise.
            unsafe { self.run_passes(code, panel, passes.clone()) };
        }
    }
}

impl TableBody {
    unsafe fn run_passes(&self, code: &Mapped, panel: &Panel, passes: Range<usize>) {
        let Table { indices, values, shapes, copied_rows, .. } = &self.table;
        let element = self.format.bytes();
        let buffer = Strided { start: panel.buffer, down: self.buffer_stride, across: element };
        let matrix = |place: Place| Strided { start: place.start, down: place.stride, across: element };
        let later = |rows: Strided, row: usize| rows.start.wrapping_add(row.wrapping_mul(rows.down));
        let mut first = 0;
        for (strip_index, strip) in self.strips.iter().enumerate() {
            while panel.columns - first >= strip.least_columns {
                let columns = if strip.is_masked() { panel.columns - first } else { strip.whole_columns };
                let (b, c) = (matrix(panel.places[0]).at(0, first), matrix(panel.places[1]).at(0, first));
                if *copied_rows > 0 {
                    // SAFETY: these columns are in B, and the buffer starts with a row for each row of B.
                    unsafe { pack::copy(b, buffer, (*copied_rows, columns), [self.format; 2]) };
                }
                let streams =
                    self.streaming_alignment.is_some_and(|bytes| (c.start.addr() | c.down).is_multiple_of(bytes));
                let first_function = (usize::from(streams) * self.strips.len() + strip_index) * shapes.len();
                for pass in &self.table.passes[passes.clone()] {
                    let sources = if shapes[pass.shape].reads_b { b } else { buffer };
                    let destination = if shapes[pass.shape].writes_c { c } else { buffer };
                    let first_value = values.as_ptr().wrapping_add(pass.first_value * element);
                    let args = Args {
                        indices: indices[pass.first_index..].as_ptr(),
                        ahead: indices[pass.first_index + self.indices_ahead..].as_ptr(),
                        later_source: later(sources, pass.progress + self.source_lead),
                        later_destination: later(destination, pass.progress + self.destination_lead),
                        tiles: pass.tiles,
                        source_stride: sources.down,
                        destination_stride: destination.down,
                        masked_lanes: columns - strip.whole_columns,
                        shared_values: first_value,
                        beta: values.as_ptr(),
                    };
                    let micro_kernel = code.entry(first_function + pass.shape);
                    // SAFETY: the table names only rows of B, C and the buffer, and the strip lies inside each.
                    unsafe { micro_kernel(first_value, sources.start, destination.start, (&raw const args).cast()) };
                }
                first += columns;
            }
        }
    }
}
