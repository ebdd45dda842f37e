//! The sliced kernel, for a B of one column at a time: each lane of a vector sums a row of its own.
//!
//! Such a product reads every entry of A once, so its time goes to A's bytes. `layout` therefore stores as few as it can,
//! and `body` walks them. Every sum keeps its order, and rows are never padded, so the bits are those of any other kernel.

mod body;
mod layout;
mod slices;

use bumpalo::Bump;

use super::job::Job;
use super::plan::{Kernel, Plan};
use super::space::Space;
use super::strategy::{Axis, Lowered, Strategy};
use crate::base::error::Result;
use crate::compile::staging::Staging;
use crate::matrix::storage::Order;

pub(super) struct Sliced;

/// Rows are sorted by length this many at a time. More would scatter the reads of B and the writes of C too far.
const USUAL_BLOCK: usize = 4096;
/// Below this, code with A's pattern in it is faster.
const FEWEST_TERMS: usize = 500;

impl Strategy for Sliced {
    fn parameters(&self) -> &'static [&'static str] {
        &["mc", "mr"]
    }

    fn generates_code(&self) -> bool {
        false
    }

    fn usual(&self, _: &Space<'_>, _: Option<usize>) -> Plan {
        Plan { nc: 1, mc: USUAL_BLOCK, mr: 3, ..Plan::new(Kernel::Sliced) }
    }

    fn seeds(&self, space: &Space<'_>) -> Vec<Plan> {
        let (signature, program) = (space.signature, space.program);
        // Any other kernel copies a column-major B whole, however little of it A uses.
        let avoids_copies = signature.is_fixed
            && signature.operands[0].storage.order == Order::ColumnMajor
            && space.terms() < 8 * (program.inputs + program.outputs);
        let is_narrow = signature.columns() <= 4 && space.terms() >= FEWEST_TERMS;
        if is_narrow || avoids_copies { vec![self.usual(space, None)] } else { Vec::new() }
    }

    fn is_favourite(&self, space: &Space<'_>) -> bool {
        space.is_one_vector() && !space.program.is_unrollable(8)
    }

    /// Such an A is too large for straight code, and no other table of it is as small.
    fn is_certain(&self, space: &Space<'_>) -> bool {
        space.is_one_vector()
            && !space.program.is_unrollable(1)
            && space.terms() < space.program.inputs.saturating_mul(space.program.outputs) / 8
    }

    fn axes(&self, _: &Space<'_>) -> &'static [Axis] {
        &[vary_sharing, vary_blocks]
    }

    /// It reads A once for each column.
    fn companion(&self, space: &Space<'_>, _: &Plan) -> Option<Kernel> {
        if space.signature.columns() > 4 { Some(Kernel::Looped) } else { None }
    }

    fn lower<'a>(&self, _: &'a Bump, job: &Job<'_>, plan: &Plan, staging: &Staging) -> Result<Lowered<'a>> {
        Ok(Lowered { functions: Vec::new(), body: Box::new(body::SlicedBody::new(job, plan, staging)?) })
    }
}

fn vary_sharing(_: &Space<'_>, plan: Plan) -> Vec<Plan> {
    vec![Plan { mr: 32, ..plan }]
}

fn vary_blocks(space: &Space<'_>, plan: Plan) -> Vec<Plan> {
    if space.program.len() > USUAL_BLOCK / 4 { vec![Plan { mc: USUAL_BLOCK / 4, ..plan }] } else { Vec::new() }
}
