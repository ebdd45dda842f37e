//! Sparse kernels: one instruction for each operation of the program, inside loops over the columns.
//!
//! `lower` takes a program through the other files in turn: `schedule` orders its terms, `select` makes operations of
//! them, `sections` cuts those into loops, `allocate` gives them registers, and `rebase` shortens their addresses.

mod allocate;
mod body;
mod lower;
mod places;
mod plans;
mod prefetch;
mod rebase;
mod schedule;
mod sections;
mod select;

use bumpalo::Bump;

use super::job::Job;
use super::plan::Plan;
use super::space::Space;
use super::strategy::{Axis, Lowered, Strategy};
use crate::base::error::Result;
use crate::compile::ir::Machine;
use crate::compile::staging::Staging;
use body::SparseBody;

pub(super) struct Sparse;

impl Strategy for Sparse {
    fn parameters(&self) -> &'static [&'static str] {
        &["section", "mr", "nr", "bits", "fuse", "prefetch", "stores"]
    }

    fn broken_rule(&self, plan: &Plan, _: &Machine) -> Option<&'static str> {
        if (1..8).contains(&plan.section) {
            Some("section must be 0 or at least 8")
        } else if plan.fused_additions > 100 {
            Some("fuse must be at most 100")
        } else {
            None
        }
    }

    fn usual(&self, space: &Space<'_>, nr: Option<usize>) -> Plan {
        plans::usual(space, nr.unwrap_or(1))
    }

    fn seeds(&self, space: &Space<'_>) -> Vec<Plan> {
        plans::seeds(space)
    }

    fn objection(&self, space: &Space<'_>, plan: &Plan) -> Option<&'static str> {
        if space.program.is_unrollable(plan.nr) { None } else { Some("its code would be too large") }
    }

    fn axes(&self) -> &'static [Axis] {
        plans::AXES
    }

    fn streaming(&self, space: &Space<'_>, plan: Plan) -> Option<Plan> {
        plans::streaming(space, plan)
    }

    fn compiles_strides(&self) -> bool {
        true
    }

    fn lower<'a>(&self, arena: &'a Bump, job: &Job<'_>, plan: &Plan, staging: &Staging) -> Result<Lowered<'a>> {
        let (mut functions, mut needs) = (Vec::new(), Vec::new());
        for columns in [staging.columns()].into_iter().chain(staging.narrow_columns()) {
            let (function, its_needs) = lower::lower(arena, job, plan, staging, columns)?;
            functions.push(function);
            needs.push(its_needs);
        }
        let narrow_columns = staging.narrow_columns().map_or(0, |columns| columns.most());
        Ok(Lowered { functions, body: Box::new(SparseBody { needs, narrow_columns }) })
    }
}
