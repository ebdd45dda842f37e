//! Joins the kept kernel with the variants of it that some calls run faster on. A handle works without them.

use crate::base::error::Result;
use crate::kernels::job::Job;
use crate::kernels::list;
use crate::kernels::plan::{Kernel, Plan};
use crate::kernels::space::Space;
use crate::matrix::signature::Signature;
use crate::runtime::compiled::Compiled;
use crate::runtime::engine::Engine;
use crate::runtime::product::Product;
use crate::tuning::report::Report;

/// One for each class of widths: vectors, narrow blocks and wide ones.
const WIDTHS: [usize; 3] = [1, 4, 32];

/// The kernels that the user's choices allow beside the kept one.
#[derive(Clone, Copy)]
pub(super) struct Extras {
    /// A twin of the kept plan, for calls that walk through memory.
    pub may_stream: bool,
    /// Another kind of kernel, for calls of another width.
    pub may_add_kinds: bool,
}

pub(super) fn assemble(
    job: &Job<'_>,
    kernel: Box<Compiled>,
    space: &Space<'_>,
    Extras { may_stream, may_add_kinds }: Extras,
    report: &mut Report,
) -> Result<Box<Product>> {
    if job.signature.is_fixed {
        return assemble_fixed(job, kernel, may_stream.then_some(space), report);
    }
    let mut typical = None;
    if list::strategy(kernel.plan.kernel).compiles_strides() {
        let signature = &Signature { is_fixed: true, ..job.signature.clone() };
        let (fixed, space) = (&Job { signature, ..job.clone() }, may_stream.then_some(Space { signature, ..*space }));
        if let Ok(kernel) = Compiled::new(fixed, kernel.plan) {
            typical = assemble_fixed(fixed, kernel, space.as_ref(), report).ok();
        }
    }
    let engine = if may_add_kinds { for_every_width(job, kernel, space) } else { Engine::new(job, kernel, None) };
    Ok(Product::new(job.signature, engine?, typical))
}

/// A table of a large A suits only some widths. So a handle for any layout gets the likeliest kernel for each class of
/// widths that the kept one does not suit.
fn for_every_width(job: &Job<'_>, kept: Box<Compiled>, space: &Space<'_>) -> Result<Engine> {
    let (typical, mut narrower, mut wider) = (job.signature.columns(), Vec::new(), None);
    for columns in WIDTHS.into_iter().filter(|&columns| columns != typical) {
        let space = &Space { signature: &job.signature.with_typical_columns(columns), ..*space };
        let Some(plan) = companion(space, &kept.plan) else { continue };
        let Ok(kernel) = Compiled::new(job, plan) else { continue };
        if columns < typical {
            narrower.push((columns, kernel));
        } else {
            wider = Some(kernel);
        }
    }
    let Some(wider) = wider else { return Ok(Engine::new(job, kept, None)?.with_narrow(narrower)) };
    narrower.push((typical, kept));
    Ok(Engine::new(job, wider, None)?.with_narrow(narrower))
}

/// The plan for calls of this space's width, if the kept one does not suit them.
fn companion(space: &Space<'_>, kept: &Plan) -> Option<Plan> {
    let kind = list::strategy(kept.kernel).companion(space, kept)?;
    // A sliced kernel would walk a complex A twice, once for each part of the column.
    if kind == Kernel::Sliced && space.signature.preparation.b.adds_rows_times_i {
        return list::seeds(space).plans.into_iter().find(|plan| plan.kernel != Kernel::Sliced);
    }
    Some(list::strategy(kind).usual(space, None))
}

/// `space` gives the plan for calls that walk through memory, if there may be one.
fn assemble_fixed(
    job: &Job<'_>,
    kernel: Box<Compiled>,
    space: Option<&Space<'_>>,
    report: &mut Report,
) -> Result<Box<Product>> {
    let wanted = space.and_then(|space| list::strategy(kernel.plan.kernel).streaming(space, kernel.plan));
    let streaming = wanted.and_then(|plan| Compiled::new(job, plan).ok());
    let streaming_plan = streaming.as_ref().map(|kernel| kernel.plan);
    let engine = Engine::new(job, kernel, streaming)?;
    report.streaming_plan = streaming_plan;
    Ok(Product::new(job.signature, engine, None))
}
