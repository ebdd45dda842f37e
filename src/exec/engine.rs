//! The kernels behind one handle, and the checked calls into them.

use std::ops::Range;

use super::history::History;
use super::mapped::Entry;
use super::pool::{self, share};
use super::{Call, Compiled, Strided};
use crate::error::{Error, Result};
use crate::layout::{Given, Operands};
use crate::lower::Job;
use crate::plan::{Plan, Stores};
use crate::scalar::{Element, Format};
use crate::view::{Input, Output};

/// Who does the work of a call.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Threads {
    Caller,
    /// The current rayon pool.
    Pool,
}

pub(crate) struct Engine {
    direct: Option<(Entry, *const u8)>,
    /// Kept if there is a kernel for streaming.
    history: Option<History>,
    /// The elements that slices for B and C need; more than any slice has if the layout is not fixed.
    extents: (usize, usize),
    operands: Operands,
    work_per_column: usize,
    usual: Compiled,
    /// For a call that is one of a series walking through memory.
    streaming: Option<Box<Compiled>>,
    /// For a C that non-temporal stores cannot write.
    unaligned: Option<Box<Compiled>>,
    /// If any layout is admitted, the same for just the typical one.
    typical: Option<Box<Engine>>,
}

// SAFETY: `direct` points into `usual`, which the engine owns and changes only through `&mut self`.
unsafe impl Send for Engine {}
// SAFETY: as above; kernels write only to their arguments.
unsafe impl Sync for Engine {}

impl Engine {
    /// The kernels must have been compiled for this job, with all of its sums.
    pub fn new(job: &Job<'_>, usual: Compiled, streaming: Option<Compiled>, typical: Option<Self>) -> Result<Self> {
        let Operands { b, c, is_fixed, .. } = job.operands;
        pool::note_process();
        let cached = Plan { stores: Stores::Cached, ..usual.plan };
        let mut engine = Self {
            direct: None,
            history: streaming.is_some().then(History::new),
            extents: if is_fixed { (b.extent(), c.extent()) } else { (usize::MAX, usize::MAX) },
            operands: job.operands,

            work_per_column: job.program.coefficients().len() + job.program.values(),
            unaligned: (usual.plan != cached).then(|| Compiled::new(job, cached)).transpose()?.map(Box::new),
            usual,
            streaming: streaming.map(Box::new),
            typical: typical.map(Box::new),
        };
        engine.find_direct();
        Ok(engine)
    }

    fn find_direct(&mut self) {
        self.direct = self.usual.direct().filter(|_| self.operands.c.extent() > 0);
    }

    pub fn code_bytes(&self) -> usize {
        let kernels = [&self.usual].into_iter().chain(self.streaming.as_deref()).chain(self.unaligned.as_deref());
        kernels.map(Compiled::code_bytes).chain(self.typical.as_deref().map(Self::code_bytes)).sum()
    }

    /// Replaces the coefficients of a variable program.
    pub fn update(&mut self, coefficient: impl Fn(usize) -> f64 + Copy) {
        self.typical.iter_mut().for_each(|typical| typical.update(coefficient));
        let kernels =
            [&mut self.usual].into_iter().chain(self.streaming.as_deref_mut()).chain(self.unaligned.as_deref_mut());
        kernels.for_each(|kernel| kernel.update(coefficient));
        self.find_direct();
    }

    #[inline(always)]
    pub fn execute<T: Element>(&self, b: Input<'_, T>, c: Output<'_, T>, threads: Threads) -> Result<()> {
        match (b, c) {
            (Input::Slice(b), Output::Slice(c))
                if threads == Threads::Caller && b.len() >= self.extents.0 && c.len() >= self.extents.1 =>
            {
                // SAFETY: the slices are long enough, and the borrows keep them apart.
                unsafe { self.execute_raw(b.as_ptr(), c.as_mut_ptr()) }
            }
            (b, c) => self.execute_checked(b, c, threads),
        }
    }

    /// # Safety
    /// B and C are valid in the handle's fixed layout, and do not overlap.
    #[inline(always)]
    pub unsafe fn execute_raw<T: Element>(&self, b: *const T, c: *mut T) -> Result<()> {
        debug_assert_eq!(Format::of::<T>(), self.operands.format);
        let (b, c) = (b.cast(), c.cast::<u8>());
        // SAFETY: the caller's promise.
        unsafe {
            match self.direct.filter(|_| self.history.as_ref().is_none_or(|history| history.is_scratch(b, c))) {
                Some((kernel, constants)) => kernel(constants, b, c, std::ptr::null()),
                None => return self.execute_fixed(b, c),
            }
        }
        Ok(())
    }

    #[inline(never)]
    unsafe fn execute_fixed(&self, b: *const u8, c: *mut u8) -> Result<()> {
        let next = self.history.as_ref().and_then(|history| history.next_panel(b, c));
        if let (Some((kernel, constants)), None) = (self.direct, next) {
            // SAFETY: the caller's promise.
            unsafe { kernel(constants, b, c, std::ptr::null()) };
            return Ok(());
        }
        if !self.operands.is_fixed {
            return Err(Error::NeedsFixedLayout);
        }
        // SAFETY: the caller's promise.
        unsafe { self.run(&Call { next, ..self.call(&self.operands, b, c) }, Threads::Caller) }
    }

    #[inline]
    fn call(&self, operands: &Operands, b: *const u8, c: *const u8) -> Call {
        let element = operands.format.bytes();
        let (b, c) = (Strided::new(b, &operands.b, element), Strided::new(c, &operands.c, element));
        Call { b, c, columns: if operands.c.rows == 0 { 0 } else { operands.columns() }, next: None }
    }

    fn execute_checked<T: Element>(&self, b: Input<'_, T>, c: Output<'_, T>, threads: Threads) -> Result<()> {
        let (b_start, b) = match b {
            Input::Slice(values) => (values.as_ptr(), Given::Slice(values.len())),
            Input::View(view) => (view.start, Given::View(view.storage)),
            Input::BadStrides(found) => return Err(Error::Strides { what: "B", found }),
        };
        let (c_start, c) = match c {
            Output::Slice(values) => (values.as_mut_ptr(), Given::Slice(values.len())),
            Output::View(view) => (view.start, Given::View(view.storage)),
            Output::BadStrides(found) => return Err(Error::Strides { what: "C", found }),
        };
        if let Some(typical) =
            self.typical.as_ref().filter(|typical| threads == Threads::Caller && typical.operands.are_exactly(b, c))
        {
            // SAFETY: B and C are in that layout, and the borrows keep them apart.
            return unsafe { typical.execute_raw(b_start, c_start) };
        }
        let (b, c) = self.operands.admit::<T>(b, c)?;
        // SAFETY: B and C are as large as their storage says, and the borrows keep them apart.
        unsafe {
            if self.operands.is_fixed && threads == Threads::Caller {
                return self.execute_raw(b_start, c_start);
            }
            self.run(&self.call(&Operands { b, c, ..self.operands }, b_start.cast(), c_start.cast()), threads)
        }
    }

    /// `count` products on matrices that follow each other in `b` and `c`.
    pub fn execute_batch<T: Element>(&self, count: usize, b: &[T], c: &mut [T], threads: Threads) -> Result<()> {
        if !self.operands.is_fixed {
            return Err(Error::NeedsFixedLayout);
        }
        let b_step = self.operands.b.batch_step("the batch of B", count, b.len())? * size_of::<T>();
        let c_step = self.operands.c.batch_step("the batch of C", count, c.len())? * size_of::<T>();
        let first = self.call(&self.operands, b.as_ptr().cast(), c.as_mut_ptr().cast());
        if first.columns == 0 {
            return Ok(());
        }
        let first = &first;
        let run = |members: Range<usize>| {
            let outcome = members.into_iter().try_for_each(|member| {
                let moved = |matrix: Strided, bytes| Strided { start: matrix.start.wrapping_add(bytes), ..matrix };
                let (b, c) = (moved(first.b, member * b_step), moved(first.c, member * c_step));
                let next = (moved(b, b_step).start.cast_const(), moved(c, c_step).start.cast_const());
                let call = Call { b, c, next: (member + 1 < count).then_some(next), ..*first };
                // SAFETY: each member lies inside the slices, and no two share an entry of C.
                unsafe { self.kernel_for(&call).run_all(&call) }
            });
            self.streaming.as_deref().into_iter().chain([&self.usual]).for_each(Compiled::fence);
            outcome
        };
        match self.tasks(threads, first.columns.saturating_mul(count)).min(count) {
            0 | 1 => run(0..count),
            tasks => {
                self.usual.grow_buffer(first).and_then(|()| pool::run(tasks, |task| run(share(count, task, tasks))))
            }
        }
    }

    #[inline]
    fn kernel_for(&self, call: &Call) -> &Compiled {
        match (&self.streaming, &self.unaligned) {
            (Some(streaming), _) if call.next.is_some() && streaming.accepts(call) => streaming,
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
    /// The call is valid, and has a layout that the handle admits.
    #[inline(always)]
    unsafe fn run(&self, call: &Call, threads: Threads) -> Result<()> {
        if call.columns == 0 {
            return Ok(());
        }
        let (kernel, tasks) = (self.kernel_for(call), self.tasks(threads, call.columns));
        if tasks == 1 {
            // SAFETY: the caller's promise, and `kernel_for` has checked the alignment.
            return unsafe { kernel.run_all(call) }.inspect(|()| kernel.fence());
        }
        // SAFETY: as above.
        unsafe { run_in_parallel(kernel, call, tasks) }
    }
}

/// # Safety
/// The kernel accepts the call, which is valid.
#[inline(never)]
unsafe fn run_in_parallel(kernel: &Compiled, call: &Call, tasks: usize) -> Result<()> {
    let (granule, blocks) = (kernel.granule(), kernel.blocks(call));
    let granules = call.columns.div_ceil(granule);
    // A task that takes a panel's rows apart reads only its own part of A.
    let down = (tasks / call.columns.div_ceil(kernel.panel_columns)).clamp(1, blocks.max(1));
    let across = (tasks / down).min(granules);
    kernel.grow_buffer(call)?;
    pool::run(across * down, |task| {
        let Range { start, end } = share(granules, task / down, across);
        let (columns, blocks) = (start * granule..call.columns.min(end * granule), share(blocks, task % down, down));
        // SAFETY: the caller's promise, and no two tasks share both a column and a block.
        unsafe { kernel.run(call, columns, blocks) }.inspect(|()| kernel.fence())
    })
}
