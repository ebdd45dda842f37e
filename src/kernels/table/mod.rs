//! Looped and dense kernels: small micro-kernels that walk a compact table of A, so their code does not grow with it.
//!
//! The two kinds differ in their tiles. A looped tile's rows each have their own columns. A dense tile's rows share
//! theirs, so it is a GEMM micro-kernel; rows that share with none run as looped.

mod body;
mod layout;
mod micro_kernel;
mod plans;
mod reuse;
#[cfg(test)]
mod tests;
mod writer;

use bumpalo::Bump;

use super::job::Job;
use super::plan::{Kernel, Plan};
use super::space::Space;
use super::strategy::{Axis, Lowered, Strategy};
use crate::base::error::Result;
use crate::compile::ir::Machine;
use crate::compile::staging::Staging;

pub(super) struct Looped;
pub(super) struct Dense;

const PARAMETERS: &[&str] = &["mc", "kc", "reuse", "mr", "nr", "bits", "prefetch", "stores"];

fn broken_rule(plan: &Plan, machine: &Machine) -> Option<&'static str> {
    if plan.mr > plans::most_rows(plan, machine) { Some("mr·nr sums do not fit the target's registers") } else { None }
}

impl Strategy for Looped {
    fn parameters(&self) -> &'static [&'static str] {
        PARAMETERS
    }

    fn broken_rule(&self, plan: &Plan, machine: &Machine) -> Option<&'static str> {
        broken_rule(plan, machine)
    }

    fn usual(&self, space: &Space<'_>, nr: Option<usize>) -> Plan {
        plans::usual(space, Kernel::Looped, nr.unwrap_or(plans::looped_width(space, 8)))
    }

    fn seeds(&self, space: &Space<'_>) -> Vec<Plan> {
        let usual = self.usual(space, None);
        [vec![usual], plans::more_looped_seeds(space, usual)].concat()
    }

    fn axes(&self, space: &Space<'_>) -> &'static [Axis] {
        plans::axes(space)
    }

    fn companion(&self, space: &Space<'_>, kept: &Plan) -> Option<Kernel> {
        plans::companion(space, kept)
    }

    fn lower<'a>(&self, arena: &'a Bump, job: &Job<'_>, plan: &Plan, staging: &Staging) -> Result<Lowered<'a>> {
        body::lower(arena, job, plan, staging)
    }
}

/// The entries that A would have if it were dense.
fn cells(space: &Space<'_>) -> f64 {
    space.program.inputs as f64 * space.program.outputs as f64
}

fn is_very_sparse(space: &Space<'_>) -> bool {
    cells(space) > 1e6 && cells(space) > 200.0 * space.terms() as f64
}

impl Strategy for Dense {
    fn parameters(&self) -> &'static [&'static str] {
        PARAMETERS
    }

    fn broken_rule(&self, plan: &Plan, machine: &Machine) -> Option<&'static str> {
        broken_rule(plan, machine)
    }

    fn usual(&self, space: &Space<'_>, nr: Option<usize>) -> Plan {
        let mut widest = if space.likes_wide_strips() { 5 } else { 3 };
        if is_very_sparse(space) {
            // Only a few rows share their sources, so a tile needs the width to have enough sums.
            widest = widest.max(4);
        }
        plans::usual(space, Kernel::Dense, nr.unwrap_or(space.even_width(widest)))
    }

    fn is_favourite(&self, space: &Space<'_>) -> bool {
        space.terms() as f64 > 0.9 * cells(space) && space.terms() > 1000 && space.program.temporaries() == 0
    }

    fn objection(&self, space: &Space<'_>, _: &Plan) -> Option<&'static str> {
        if space.only.is_none() && is_very_sparse(space) && !plans::has_dense_blocks(space) {
            Some("a dense A would be over 200 times its entries")
        } else {
            None
        }
    }

    fn axes(&self, space: &Space<'_>) -> &'static [Axis] {
        plans::axes(space)
    }

    fn companion(&self, space: &Space<'_>, kept: &Plan) -> Option<Kernel> {
        plans::companion(space, kept)
    }

    fn lower<'a>(&self, arena: &'a Bump, job: &Job<'_>, plan: &Plan, staging: &Staging) -> Result<Lowered<'a>> {
        body::lower(arena, job, plan, staging)
    }
}
