//! Joins the kept kernel with the variants of it that some calls run faster on. A handle works without them.

use crate::error::Result;
use crate::exec::{Compiled, Engine};
use crate::layout::Operands;
use crate::lower::Job;
use crate::plan::{Kernel, Space};
use crate::tune::Report;

/// `space` gives the plan for calls that walk through memory, if there may be one.
pub(super) fn assemble(
    job: &Job<'_>,
    kernel: Compiled,
    space: Option<&Space<'_>>,
    report: &mut Report,
) -> Result<Engine> {
    if job.operands.is_fixed {
        let streaming = space.and_then(|space| Compiled::new(job, space.streaming(kernel.plan)?).ok());
        let plan = streaming.as_ref().map(|kernel| kernel.plan);
        return Engine::new(job, kernel, streaming, None).inspect(|_| report.streaming_plan = plan);
    }
    // A sparse kernel is much faster with its strides in the code.
    let operands = Operands { is_fixed: true, ..job.operands };
    let (fixed, space) = (&Job { operands, ..job.clone() }, space.map(|space| Space { operands, ..*space }));
    let typical = (kernel.plan.kernel == Kernel::Sparse)
        .then(|| assemble(fixed, Compiled::new(fixed, kernel.plan)?, space.as_ref(), report));
    Engine::new(job, kernel, None, typical.and_then(Result::ok))
}
