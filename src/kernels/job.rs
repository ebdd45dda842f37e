//! A program to compile, and the panels that a plan cuts its columns into.

use std::fmt;
use std::ops::Range;

use super::custom::TileKernel;
use super::plan::{Packing, Plan, Prefetch};
use crate::base::error::{Error, Result};
use crate::base::target::Target;
use crate::compile::core::Core;
use crate::compile::staging::{Panels, Staging};
use crate::compile::strips::{NARROW_BYTES, Vectors};
use crate::math::program::Program;
use crate::matrix::signature::Signature;
use crate::system::caches::LINE;

/// In a row this long, a few narrow steps at each end cost less than misaligned vectors all along it.
pub(crate) const WIDE_BYTES: usize = 2048;

/// What is to be compiled, whatever the plan.
#[derive(Clone)]
pub(crate) struct Job<'a> {
    pub program: &'a Program,
    pub signature: &'a Signature,
    pub target: Target,
    /// The sums that the kernel must compute. A candidate for a large program is timed on only some. It may compute
    /// the others too, if it runs only programs that are too small for that to happen.
    pub sums: Range<usize>,
    /// A candidate is only timed, so it is spared the code that the kept kernel has for other ranges of columns.
    pub is_candidate: bool,
    pub micro_kernel: Option<&'a TileKernel>,
}

impl<'a> Job<'a> {
    pub fn new(program: &'a Program, signature: &'a Signature, target: Target) -> Self {
        Self { program, signature, target, sums: 0..program.len(), is_candidate: false, micro_kernel: None }
    }

    pub fn core(&self) -> Result<Core> {
        Core::of(self.target).ok_or(Error::UnsupportedTarget(self.target))
    }

    /// The vectors that a plan's code works on.
    pub fn vectors(&self, plan: &Plan) -> Result<Vectors> {
        let machine = self.core()?.machine;
        let bytes = plan.vector_bytes(&machine);
        // Shorter vectors do without masks, which gives the timer that choice too.
        let may_mask = machine.masks && bytes == usize::from(machine.vector_bytes);
        // A graph could divide by the zeros in idle lanes, and so trap in a program that asks for that.
        let may_idle = !self.signature.is_graph();
        Ok(Vectors {
            precision: self.program.precision,
            bytes,
            may_mask: may_mask && may_idle,
            may_idle,
            may_overlap: false,
        })
    }

    /// A description of the code for a plan, which costs nothing unless it is printed.
    pub fn name(&self, plan: &Plan) -> impl fmt::Display {
        let Program { precision, outputs: m, inputs: k, .. } = self.program;
        let (target, n) = (self.target, self.signature.columns());
        fmt::from_fn(move |f| write!(f, "fsspmdm {precision} {target} m={m} n={n} k={k} {plan}"))
    }

    pub fn staging(&self, plan: &Plan) -> Staging {
        Staging::new(self.signature, self.program.precision, self.panels(plan), plan.packing == Packing::B)
    }

    /// The longest rows that get code without masks. Reading C waits for the masked stores that reach over it, and the
    /// fewer terms a row has, the more passes with short vectors that is worth.
    fn narrow_bytes(&self) -> usize {
        match self.program.coefficients().len() / self.program.outputs.max(1) {
            _ if self.program.beta == 0.0 => NARROW_BYTES,
            0..3 => LINE - 1,
            3..8 => LINE / 2,
            _ => NARROW_BYTES,
        }
    }

    fn panels(&self, plan: &Plan) -> Panels {
        let (signature, precision) = (self.signature, self.program.precision);
        if !signature.is_fixed {
            let has_masks = self.vectors(plan).is_ok_and(|vectors| vectors.may_mask);
            let column_bytes = signature.computed_as(precision).bytes();
            let narrow_columns = if has_masks && !self.is_candidate { self.narrow_bytes() / column_bytes } else { 0 };
            return Panels { columns: plan.nc, are_open: true, narrow_columns };
        }
        // With open panels, a wide product can start where its rows are aligned, and be shared evenly among threads.
        let n = signature.columns();
        let are_open = n >= WIDE_BYTES / signature.format.bytes()
            && plan.packing == Packing::None
            && plan.prefetch != Prefetch::NextPanel
            && !self.is_candidate
            && !signature.is_graph()
            && Staging::is_needless(signature, precision);
        let columns = plan.nc.min(n).max(1);
        Panels { columns, are_open, narrow_columns: if are_open { 0 } else { n % columns } }
    }
}
