//! A product to compile, and the panels and strips that a plan cuts it into.

use std::fmt;
use std::ops::Range;

use super::sparse::{Geometry, Stride};
use super::strips::NARROW_BYTES;
use super::{Columns, Strip, strips};
use crate::error::{Error, Result};
use crate::ir::Machine;
use crate::isa;
use crate::layout::Operands;
use crate::plan::{Packing, Plan, Prefetch};
use crate::program::Program;
use crate::target::Target;
use crate::view::Storage;

/// In a row this long, a few narrow steps at each end cost less than misaligned vectors all along it.
pub(crate) const WIDE_BYTES: usize = 2048;

/// What is to be compiled, whatever the plan.
#[derive(Clone)]
pub(crate) struct Job<'a> {
    pub program: &'a Program,
    pub operands: Operands,
    pub target: Target,
    /// All of the program's sums, or those that looped and dense candidates are timed on.
    pub sums: Range<usize>,
    /// A candidate is only timed, so it is spared the code that the kept kernel has for other ranges of columns.
    pub is_candidate: bool,
}

impl Job<'_> {
    pub fn machine(&self) -> Result<Machine> {
        isa::machine(self.target).ok_or(Error::UnsupportedTarget(self.target))
    }

    /// A description of the code for a plan, which costs nothing unless it is printed.
    pub fn name(&self, plan: &Plan) -> impl fmt::Display {
        let Program { precision, outputs: m, inputs: k, .. } = self.program;
        let (target, n) = (self.target, self.operands.columns());
        fmt::from_fn(move |f| write!(f, "fsspmdm {precision} {target} m={m} n={n} k={k} {plan}"))
    }

    /// Whether the kernel takes any range of columns. A wide product can then start where its rows are aligned, and be
    /// shared evenly among threads.
    pub fn has_open_columns(&self, plan: &Plan) -> bool {
        let is_wide = self.operands.columns() >= WIDE_BYTES / self.operands.format.bytes();
        let is_plain = plan.packing == Packing::None && plan.prefetch != Prefetch::NextPanel;
        !self.operands.is_fixed
            || is_wide && is_plain && !self.is_candidate && self.operands.are_in_place(self.program.precision)
    }

    /// Columns in a whole panel.
    pub fn panel_columns(&self, plan: &Plan) -> usize {
        if self.operands.is_fixed { plan.nc.min(self.operands.columns()).max(1) } else { plan.nc }
    }

    /// Columns that a fixed N leaves over after the whole panels.
    pub fn last_columns(&self, plan: &Plan) -> usize {
        if self.has_open_columns(plan) { 0 } else { self.operands.columns() % self.panel_columns(plan) }
    }

    /// If N comes with each call and tails are masked, the most columns that get code of their own instead.
    pub fn narrow_columns(&self, plan: &Plan) -> Option<usize> {
        let has_masks = self.machine().is_ok_and(|machine| plan.uses_masks(&machine));
        let column_bytes = self.operands.computed_as(self.program.precision).bytes();
        (has_masks && !self.operands.is_fixed && !self.is_candidate).then_some(NARROW_BYTES / column_bytes)
    }

    /// The strips of a looped or dense kernel, which serve the whole panels and the last one alike.
    pub fn strips(&self, plan: &Plan) -> Result<Vec<Strip>> {
        let (machine, precision, parts) = (self.machine()?, self.program.precision, self.operands.format.parts);
        let (vector_bytes, last_columns) = (plan.vector_bytes(&machine), self.last_columns(plan) * parts);
        let is_whole_strips = |columns: usize| (columns * precision.bytes()).is_multiple_of(plan.nr * vector_bytes);
        let columns = match self.geometry(plan).columns {
            Columns::Fixed(columns) if last_columns == 0 || is_whole_strips(columns) => {
                Columns::Fixed(columns + last_columns)
            }
            Columns::Fixed(columns) | Columns::UpTo(columns) => Columns::UpTo(columns),
        };
        let mut all = strips(columns, plan, &machine, precision);
        if let Some(narrow) = self.narrow_columns(plan)
            && let Some(masked) = all.last_mut().filter(|strip| strip.is_masked())
        {
            masked.least_columns = narrow * parts + 1;
            all.extend(strips(Columns::UpTo(narrow * parts), plan, &machine, precision));
        }
        Ok(all)
    }

    /// The geometry that a kernel sees in a whole panel, with a column for each part of a complex number.
    pub fn geometry(&self, plan: &Plan) -> Geometry {
        let (format, precision) = (self.operands.format, self.program.precision);
        let (columns, is_one_column) = (self.panel_columns(plan) * format.parts, self.panel_columns(plan) == 1);
        let stride = |storage: &Storage, is_packed: bool| match storage.steps() {
            _ if !self.operands.is_fixed => Stride::Any,
            (down, across) if (across == 1 || is_one_column) && !is_packed && format.precision == precision => {
                Stride::Fixed(down * format.bytes())
            }
            _ => Stride::Fixed(packed_stride(columns * precision.bytes())),
        };
        let (b_stride, c_stride) =
            (stride(&self.operands.b, plan.packing == Packing::B), stride(&self.operands.c, false));
        Geometry {
            columns: if self.has_open_columns(plan) { Columns::UpTo(columns) } else { Columns::Fixed(columns) },
            b_stride,
            c_stride,
        }
    }
}

/// Bytes between packed rows. Long rows get an odd number of cache lines, which spreads them over the cache's sets.
pub(crate) fn packed_stride(row_bytes: usize) -> usize {
    match row_bytes {
        0..=64 => row_bytes.next_power_of_two(),
        65..=512 => row_bytes.next_multiple_of(64),
        _ => (row_bytes.div_ceil(64) | 1) * 64,
    }
}
