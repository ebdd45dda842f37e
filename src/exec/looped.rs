//! Looped and dense kernels: a table, its micro-kernels, and the loops over blocks and strips.

use std::ops::Range;

use bumpalo::Bump;

use super::mapped::Mapped;
use super::{Strided, pack};
use crate::error::Result;
use crate::lower::Job;
use crate::lower::sparse::Args;
use crate::lower::table::Table;
use crate::lower::{Strip, looped};
use crate::plan::Plan;
use crate::scalar::Format;

pub(super) struct Looped {
    pub table: Table,
    /// One micro-kernel for each strip and shape.
    pub code: Mapped,
    strips: Vec<Strip>,
    format: Format,
    inputs: usize,
    /// Bytes between the rows of the buffer, which holds one strip.
    buffer_stride: usize,
}

impl Looped {
    pub fn new(job: &Job<'_>, plan: &Plan) -> Result<Self> {
        let (machine, precision, inputs) = (job.machine()?, job.program.precision, job.program.inputs);
        let (table, strips, arena) = (Table::new(job.program, plan, job.sums.clone())?, job.strips(plan)?, Bump::new());
        let functions = looped::micro_kernels(&arena, job, plan, &table)?;
        let buffer_stride = plan.nr * plan.vector_bytes(&machine);
        Ok(Self {
            code: Mapped::new(&functions, job.target, &job.name(plan))?,
            table,
            strips,
            format: Format { precision, parts: 1 },
            inputs,
            buffer_stride,
        })
    }

    pub fn buffer_bytes(&self) -> usize {
        self.table.buffer_rows * self.buffer_stride
    }

    /// Computes the rows in `blocks`, which must be all of them if there are temporaries.
    ///
    /// # Safety
    /// As for [`Body::run`](super::body::Body::run).
    pub unsafe fn run(&self, panel: &Args, blocks: Range<usize>) {
        let blocks = &self.table.blocks[blocks];
        // SAFETY: the caller's promise.
        unsafe {
            if self.table.buffer_rows == 0 {
                blocks.iter().for_each(|passes| self.run_passes(panel, passes.clone()));
            } else {
                self.run_passes(panel, 0..self.table.passes.len());
            }
        }
    }

    unsafe fn run_passes(&self, panel: &Args, passes: Range<usize>) {
        let Table { indices, values, shapes, buffer_rows, .. } = &self.table;
        let element = self.format.bytes();
        let buffer = Strided { start: panel.buffer, down: self.buffer_stride, across: element };
        let mut first = 0;
        for (strip_index, strip) in self.strips.iter().enumerate() {
            while panel.columns - first >= strip.least_columns {
                let columns = if strip.is_masked() { panel.columns - first } else { strip.whole_columns };
                let mut sources =
                    Strided { start: panel.b.cast_mut(), down: panel.b_stride, across: element }.at(0, first);
                let c = Strided { start: panel.c, down: panel.c_stride, across: element }.at(0, first);
                if *buffer_rows > 0 {
                    // SAFETY: these columns are in B, and the buffer starts with a row for each row of B.
                    unsafe { pack::copy(sources, buffer, (self.inputs, columns), [self.format; 2]) };
                    sources = buffer;
                }
                for pass in &self.table.passes[passes.clone()] {
                    let destination = if shapes[pass.shape].writes_c { c } else { buffer };
                    let args = looped::Args {
                        indices: indices[pass.first_index..].as_ptr(),
                        tiles: pass.tiles,
                        source_stride: sources.down,
                        destination_stride: destination.down,
                        masked_lanes: columns - strip.whole_columns,
                        beta: values.as_ptr(),
                    };
                    let micro_kernel = self.code.entry(strip_index * shapes.len() + pass.shape);
                    let values = values.as_ptr().wrapping_add(pass.first_value * element);
                    // SAFETY: the table names only rows of B, C and the buffer, and the strip lies inside each.
                    unsafe { micro_kernel(values, sources.start, destination.start, (&raw const args).cast()) };
                }
                first += columns;
            }
        }
    }
}
