//! A sparse kernel, mapped and ready to call.

use bumpalo::Bump;

use super::mapped::{Entry, Mapped};
use crate::error::{Error, Result};
use crate::lower::Constants;
use crate::lower::Job;
use crate::lower::sparse::{self, Args, Geometry};
use crate::plan::Plan;

/// A candidate runs on top of create's own frames, and the two share the 64 KB that a kernel alone has in execute.
const MOST_TIMED_FRAME_BYTES: u32 = 32 * 1024;

pub(super) struct Sparse {
    pub code: Mapped,
    pub constants: Constants,
    pub buffer_bytes: usize,
    reads_args: bool,
}

impl Sparse {
    pub fn new(job: &Job<'_>, plan: &Plan, geometry: Geometry) -> Result<Self> {
        let arena = Bump::new();
        let lowered = sparse::lower(&arena, job.program, plan, job.machine()?, geometry)?;
        let sparse::Lowered { function, constants, buffer_bytes, reads_args } = lowered;
        if job.is_candidate && function.frame_bytes > MOST_TIMED_FRAME_BYTES {
            return Err(Error::InvalidPlan("it spills too much to be timed within the stack limit".into()));
        }
        Ok(Self { code: Mapped::new(&[function], job.target, &job.name(plan))?, constants, buffer_bytes, reads_args })
    }

    /// The code and its constants, if B and C are all else that it needs.
    pub fn direct(&self) -> Option<(Entry, *const u8)> {
        (!self.reads_args).then(|| (self.code.entry(0), self.constants.as_ptr()))
    }

    /// # Safety
    /// As for [`Body::run`](super::body::Body::run).
    #[inline]
    pub unsafe fn run(&self, panel: &Args) {
        // SAFETY: the code was lowered for this panel's geometry and these constants.
        unsafe { self.code.entry(0)(self.constants.as_ptr(), panel.b, panel.c, std::ptr::from_ref(panel).cast()) }
    }
}
