//! Joins the kept kernel with the variants of it that some calls run faster on. A handle works without them.

use crate::base::error::Result;
use crate::kernels::job::Job;
use crate::kernels::list;
use crate::kernels::space::Space;
use crate::matrix::signature::Signature;
use crate::runtime::compiled::Compiled;
use crate::runtime::engine::Engine;
use crate::runtime::product::Product;
use crate::tuning::report::Report;

/// `space` gives the plan for calls that walk through memory, if there may be one.
pub(super) fn assemble(
    job: &Job<'_>,
    kernel: Box<Compiled>,
    space: Option<&Space<'_>>,
    report: &mut Report,
) -> Result<Box<Product>> {
    if job.signature.is_fixed {
        return assemble_fixed(job, kernel, space, report);
    }
    let mut typical = None;
    if list::strategy(kernel.plan.kernel).compiles_strides() {
        let signature = &Signature { is_fixed: true, ..job.signature.clone() };
        let (fixed, space) = (&Job { signature, ..job.clone() }, space.map(|space| Space { signature, ..*space }));
        if let Ok(kernel) = Compiled::new(fixed, kernel.plan) {
            typical = assemble_fixed(fixed, kernel, space.as_ref(), report).ok();
        }
    }
    Ok(Product::new(job.signature, Engine::new(job, kernel, None)?, typical))
}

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
