//! Sparse kernels: one instruction for each operation of the program, inside loops over the columns.
//!
//! `lower` takes a program through the other files in turn:
//!
//! 1. `schedule` orders a product's terms. For a graph, `stages` does that for each product, in its `pieces`.
//! 2. `select` makes `ops` of them, and `updates` keeps the inputs that results replace.
//! 3. `repeats` finds stretches to loop over, and `sections` cuts the operations up. `carried` places the values
//!    between sections, and `shifts` tells each turn its rows.
//! 4. `allocate` gives the values registers, with addresses from `places`, and `rebase` shortens those addresses.
//! 5. `loops` emits it all, with the next panel's prefetches from `prefetch` or, for a graph, `row_prefetch`.

mod allocate;
mod body;
mod carried;
mod graph_plans;
mod loops;
mod lower;
mod ops;
mod pieces;
mod places;
mod plans;
mod prefetch;
mod rebase;
mod repeats;
mod row_prefetch;
mod schedule;
mod sections;
mod select;
mod shifts;
mod spread;
mod stages;
mod updates;

use bumpalo::Bump;

use super::job::Job;
use super::plan::Plan;
use super::space::Space;
use super::strategy::{Axis, Lowered, Strategy};
use crate::base::error::{Error, Result};
use crate::compile::ir::Machine;
use crate::compile::staging::Staging;
use crate::math::graph::Graph;
use crate::math::program::Program;
use crate::matrix::signature::Signature;
use body::SparseBody;
pub(crate) use lower::steps_in_order;

pub(super) struct Sparse;

/// At one vector, the code for A itself is no larger than A's compressed rows. This bounds the time to generate it.
const MOST_PLAIN: usize = 400_000;

/// Whether the code stays within bounds. A graph has no other kind of kernel, so one vector at a time always does.
fn fits(program: &Program, signature: &Signature, plan: &Plan) -> bool {
    if signature.is_graph() {
        plan.nr == 1 || program.coefficients().len() * plan.nr <= Graph::MAX_OPERATIONS
    } else {
        let is_one_vector_of_a = plan.nr == 1 && program.temporaries() == 0;
        program.is_unrollable(plan.nr)
            || is_one_vector_of_a && program.coefficients().len() + program.values() <= MOST_PLAIN
    }
}

impl Strategy for Sparse {
    fn parameters(&self) -> &'static [&'static str] {
        &["mc", "section", "repeat", "mr", "nr", "bits", "fuse", "prefetch", "cache", "stores"]
    }

    fn broken_rule(&self, plan: &Plan, _: &Machine) -> Option<&'static str> {
        if (1..8).contains(&plan.section) {
            Some("section must be 0 or at least 8")
        } else if plan.cache > 2 {
            Some("cache must be at most 2")
        } else if plan.fused_additions > 100 {
            Some("fuse must be at most 100")
        } else {
            None
        }
    }

    fn runs_graphs(&self) -> bool {
        true
    }

    fn usual(&self, space: &Space<'_>, nr: Option<usize>) -> Plan {
        let usual = if space.signature.is_graph() { graph_plans::usual } else { plans::usual };
        usual(space, nr.unwrap_or(1))
    }

    fn seeds(&self, space: &Space<'_>) -> Vec<Plan> {
        if space.signature.is_graph() { graph_plans::seeds(space) } else { plans::seeds(space) }
    }

    fn objection(&self, space: &Space<'_>, plan: &Plan) -> Option<&'static str> {
        let is_long = !space.signature.is_graph() && !space.program.is_unrollable(plan.nr);
        if !fits(space.program, space.signature, plan) || is_long && plans::sharing_loads(space) != Some(*plan) {
            return Some("its code would be too large");
        }
        None
    }

    fn axes(&self, space: &Space<'_>) -> &'static [Axis] {
        if space.signature.is_graph() { graph_plans::AXES } else { plans::axes(space) }
    }

    fn streaming(&self, space: &Space<'_>, plan: Plan) -> Option<Plan> {
        plans::streaming(space, plan)
    }

    fn compiles_strides(&self) -> bool {
        true
    }

    fn lower<'a>(&self, arena: &'a Bump, job: &Job<'_>, plan: &Plan, staging: &Staging) -> Result<Lowered<'a>> {
        if !job.signature.is_graph() && (plan.mc != 0 || plan.repeat != 0 || plan.cache != 0) {
            return Err(Error::InvalidPlan("a sparse kernel takes mc, repeat and cache only for a graph".into()));
        }
        if !fits(job.program, job.signature, plan) {
            return Err(Error::InvalidPlan("there are too many operations for a sparse kernel of this width".into()));
        }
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
