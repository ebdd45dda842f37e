//! The kernels for one signature, and how a call or a batch of calls is shared among them and among threads.

use std::ops::Range;

use super::compiled::{Call, Compiled, Part};
use crate::base::error::Result;
use crate::kernels::job::Job;
use crate::kernels::plan::{Plan, Stores};
use crate::math::program::NewValues;
use crate::system::pool::{self, share};

/// Who does the work of a call.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Threads {
    Caller,
    /// The current rayon pool.
    Pool,
}

pub(crate) struct Engine {
    pub(super) usual: Box<Compiled>,
    /// For a call that is one of a series walking through memory.
    pub(super) streaming: Option<Box<Compiled>>,
    /// For outputs that non-temporal stores cannot write.
    unaligned: Option<Box<Compiled>>,
    /// For calls with at most so many columns, the narrowest first.
    narrow: Vec<(usize, Box<Compiled>)>,
    work_per_column: usize,
}

impl Engine {
    /// The kernels must have been compiled for this job, with all of its sums.
    pub fn new(job: &Job<'_>, usual: Box<Compiled>, streaming: Option<Box<Compiled>>) -> Result<Self> {
        pool::note_process();
        let cached = Plan { stores: Stores::Cached, ..usual.plan };
        let unaligned = if usual.needs_alignment() { Some(Compiled::new(job, cached)?) } else { None };
        let work_per_column = job.program.coefficients().len() + job.program.values();
        Ok(Self { usual, streaming, unaligned, narrow: Vec::new(), work_per_column })
    }

    /// With kernels for calls of at most so many columns, the narrowest first. Each must accept all of those.
    pub fn with_narrow(self, narrow: Vec<(usize, Box<Compiled>)>) -> Self {
        Self { narrow, ..self }
    }

    pub fn code_bytes(&self) -> usize {
        [&self.usual].into_iter().chain(&self.streaming).chain(&self.unaligned).map(|kernel| kernel.code_bytes()).sum()
    }

    /// Replaces the coefficients of a variable program.
    pub fn update(&mut self, values: NewValues<'_>) {
        for kernel in [&mut self.usual].into_iter().chain(&mut self.streaming).chain(&mut self.unaligned) {
            kernel.update(values);
        }
        for (_, narrow) in &mut self.narrow {
            narrow.update(values);
        }
    }

    #[inline]
    fn kernel_for<const N: usize>(&self, call: &Call<N>) -> &Compiled {
        if let Some((_, narrow)) = self.narrow.iter().find(|(most_columns, _)| call.columns <= *most_columns) {
            return narrow;
        }
        match (&self.streaming, &self.unaligned) {
            (Some(streaming), _) if call.steps.is_some() && streaming.accepts(call) => streaming,
            (_, Some(unaligned)) if !self.usual.accepts(call) => unaligned,
            _ => &self.usual,
        }
    }

    /// How many pieces the work on so many columns is worth cutting into.
    #[inline]
    fn tasks(&self, threads: Threads, columns: usize) -> usize {
        if threads == Threads::Caller { 1 } else { pool::tasks(self.work_per_column.saturating_mul(columns.max(8))) }
    }

    /// # Safety
    /// The call is valid, and has a layout that the signature admits.
    #[inline(always)]
    pub unsafe fn run<const N: usize>(&self, call: &Call<N>, threads: Threads) -> Result<()> {
        if call.columns == 0 {
            return Ok(());
        }
        let (kernel, tasks) = (self.kernel_for(call), self.tasks(threads, call.columns));
        // SAFETY: the caller's promise, and `kernel_for` has checked the alignment.
        unsafe {
            if tasks > 1 {
                return run_in_parallel(kernel, call, tasks);
            }
            kernel.run_one(call)?;
        }
        kernel.fence();
        Ok(())
    }

    /// A batch of `count` calls, of which this is the first.
    ///
    /// # Safety
    /// As for [`run`](Self::run), for each member. No member touches what another writes.
    pub unsafe fn run_batch<const N: usize>(&self, first: &Call<N>, count: usize, threads: Threads) -> Result<()> {
        if count == 1 {
            // SAFETY: the caller's promise.
            return unsafe { self.run(&Call { steps: None, ..*first }, threads) };
        }
        if first.columns == 0 || count == 0 {
            return Ok(());
        }
        let kernel = self.kernel_for(first);
        let run = |members: Range<usize>| {
            // SAFETY: the caller's promise, and `kernel_for` has checked the alignment.
            unsafe { kernel.run(first, kernel.whole(first, members)) }?;
            kernel.fence();
            Ok(())
        };
        let tasks = self.tasks(threads, first.columns.saturating_mul(count)).min(count);
        if tasks <= 1 {
            return run(0..count);
        }
        kernel.grow_buffer(first)?;
        pool::run(tasks, |task| run(share(count, task, tasks)))
    }
}

/// # Safety
/// The kernel accepts the call, which is valid.
#[inline(never)]
unsafe fn run_in_parallel<const N: usize>(kernel: &Compiled, call: &Call<N>, tasks: usize) -> Result<()> {
    let (cut, blocks) = (kernel.cut_columns(), kernel.blocks(call));
    let cuts = call.columns.div_ceil(cut);
    // A task that takes a panel's rows apart reads only its own part of A.
    let down = (tasks / call.columns.div_ceil(kernel.panel_columns())).clamp(1, blocks.max(1));
    let across = (tasks / down).min(cuts);
    kernel.grow_buffer(call)?;
    pool::run(across * down, |task| {
        let Range { start, end } = share(cuts, task / down, across);
        let (columns, blocks) = (start * cut..call.columns.min(end * cut), share(blocks, task % down, down));
        // SAFETY: the caller's promise, and no two tasks share both a column and a block.
        unsafe { kernel.run(call, Part { members: 0..1, columns, blocks }) }?;
        kernel.fence();
        Ok(())
    })
}
