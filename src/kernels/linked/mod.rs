//! Linked-in kernels: emitted source that was compiled into the program, for where no code can be generated.

mod description;
mod table;

use std::ops::Range;

use bumpalo::Bump;
use smallvec::SmallVec;

use super::job::Job;
use super::plan::{Kernel, Plan};
use super::space::Space;
use super::strategy::{Body, Lowered, Strategy};
use crate::base::error::{Error, Result};
use crate::compile::mapped::Mapped;
use crate::compile::panel::Panel;
use crate::compile::staging::Staging;
use crate::math::program::NewValues;
pub(crate) use description::{describe, describe_program};
pub use table::LinkedEntry;
pub(crate) use table::{add, find};

pub(super) struct Linked;

impl Strategy for Linked {
    fn parameters(&self) -> &'static [&'static str] {
        &[]
    }

    fn generates_code(&self) -> bool {
        false
    }

    fn runs_graphs(&self) -> bool {
        true
    }

    fn usual(&self, space: &Space<'_>, _: Option<usize>) -> Plan {
        Plan { kernel: Kernel::Linked, ..super::list::portable(space) }
    }

    /// Create turns to it only when it must, so it never races.
    fn seeds(&self, _: &Space<'_>) -> Vec<Plan> {
        Vec::new()
    }

    fn lower<'a>(&self, _: &'a Bump, job: &Job<'_>, _: &Plan, _: &Staging) -> Result<Lowered<'a>> {
        let entry = entry_for(job).ok_or(Error::InvalidPlan("no kernel for this product is linked in".into()))?;
        let (operands, element_bytes) = (job.signature.operands.len(), job.program.precision.bytes());
        Ok(Lowered { functions: Vec::new(), body: Box::new(LinkedBody { entry, operands, element_bytes }) })
    }
}

/// The kernel that was emitted for the job's N, or else the one for any N.
fn entry_for(job: &Job<'_>) -> Option<LinkedEntry> {
    if job.program.variable || table::is_empty() {
        return None;
    }
    let find_for = |columns| find(&describe_program(job.program, job.signature, columns));
    find_for(Some(job.signature.columns() * job.signature.format.parts)).or_else(|| find_for(None))
}

struct LinkedBody {
    entry: LinkedEntry,
    operands: usize,
    element_bytes: usize,
}

impl Body for LinkedBody {
    /// No variable program has a linked kernel.
    fn update(&mut self, _: NewValues<'_>) {}

    unsafe fn run(&self, _: &Mapped, panel: &Panel, _: Range<usize>) {
        // There is room for all the operands that a graph may have.
        let (mut starts, mut strides) = (SmallVec::<_, 32>::new(), SmallVec::<_, 32>::new());
        for place in &panel.places[..self.operands] {
            starts.push(place.start.cast());
            strides.push((place.stride >> self.element_bytes.ilog2()) as isize);
        }
        // SAFETY: the caller's promise, and the program's: the entry runs the program that it was found by.
        unsafe { (self.entry)(panel.columns as isize, starts.as_ptr(), strides.as_ptr()) }
    }
}
