//! One plan, compiled: the loop over panels of columns, with their copies.

use std::ops::Range;
use std::ptr::null_mut;

use bumpalo::Bump;
use smallvec::SmallVec;

use crate::base::error::{Error, Result};
use crate::compile::mapped::{Entry, Mapped};
use crate::compile::panel::{Panel, Place};
use crate::compile::staging::Staging;
use crate::kernels::job::{Job, WIDE_BYTES};
use crate::kernels::list;
use crate::kernels::plan::{Plan, Prefetch, Stores};
use crate::kernels::strategy::{Body, Lowered};
use crate::math::program::NewValues;
use crate::matrix::pack;
use crate::matrix::preparation::Change;
use crate::matrix::signature::Role;
use crate::matrix::strided::Strided;
use crate::system::buffer::with_buffer;
use crate::system::caches::LINE;

/// A candidate runs on top of create's own frames, and the two share the 64 KB that a kernel alone has in execute.
const MOST_TIMED_FRAME_BYTES: u32 = 32 * 1024;

/// One call: a matrix for each operand of the signature, and perhaps some unused ones after them. Each is valid for
/// `columns` columns, and none that is written overlaps another.
#[derive(Clone, Copy)]
pub(crate) struct Call<const N: usize> {
    pub matrices: [Strided; N],
    pub columns: usize,
    /// The bytes from each matrix to the next of its batch, or to where the following call's is likely to be. `None`
    /// if the following call is likely to go on with the next columns.
    pub steps: Option<[usize; N]>,
}

/// The share of a batch of calls that one thread computes at a time.
#[derive(Clone)]
pub(super) struct Part {
    /// Member 0 is the call itself.
    pub members: Range<usize>,
    /// They start and end at multiples of [`Compiled::cut_columns`], or at the call's end.
    pub columns: Range<usize>,
    /// Some of [`Compiled::blocks`].
    pub blocks: Range<usize>,
}

// SAFETY: threads that share a call write parts of its matrices that no other thread touches.
unsafe impl<const N: usize> Sync for Call<N> {}

/// What the kernel does with one operand.
#[derive(Clone, Copy)]
struct Use {
    rows: usize,
    /// What its copy does to it on the way to the kernel.
    change: Change,
    is_read: bool,
    is_written: bool,
    /// What writes it with non-temporal stores, if anything does.
    streamer: Option<Streamer>,
    /// Whether its copy prefetches the next panel. The kernel does so again, since a busy memory drops some requests.
    is_prefetched: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Streamer {
    Kernel,
    Copy,
}

pub(crate) struct Compiled {
    pub plan: Plan,
    code: Mapped,
    body: Box<dyn Body>,
    staging: Staging,
    uses: Vec<Use>,
    /// What the rows of outputs must be aligned to, less one.
    alignment_mask: usize,
    /// Whether every call is one whole panel, with no copies.
    is_one_panel_in_place: bool,
    /// The body's part of the buffer. Once the body is done, streamed copies pass through it.
    body_bytes: usize,
    body_blocks: usize,
}

impl Compiled {
    pub fn new(job: &Job<'_>, plan: Plan) -> Result<Box<Self>> {
        if !job.target.is_supported() {
            return Err(Error::UnsupportedTarget(job.target));
        }
        let arena = Bump::new();
        let (Lowered { functions, body }, staging) = list::lower(&arena, job, &plan)?;
        if job.is_candidate && functions.iter().any(|function| function.frame_bytes > MOST_TIMED_FRAME_BYTES) {
            return Err(Error::InvalidPlan("it spills too much to be timed within the stack limit".into()));
        }
        let (program, mut uses) = (job.program, Vec::new());
        for (index, operand) in job.signature.operands.iter().enumerate() {
            let is_read = if operand.role.has_inputs() { program.reads_inputs() } else { program.beta != 0.0 };
            let is_packed = job.signature.is_graph() && staging.is_packed(index);
            let is_streamed = plan.stores == Stores::NonTemporal && operand.role == Role::Output;
            uses.push(Use {
                rows: operand.storage.rows,
                change: job.signature.preparation.of(index),
                is_read,
                is_written: operand.role.has_outputs(),
                streamer: is_streamed.then_some(if is_packed { Streamer::Copy } else { Streamer::Kernel }),
                is_prefetched: is_packed && plan.prefetch != Prefetch::None && operand.storage.has_close_columns(),
            });
        }
        let streamed_rows =
            uses.iter().filter(|usage| usage.streamer == Some(Streamer::Copy)).map(|usage| usage.rows).max();
        Ok(Box::new(Self {
            plan,
            code: Mapped::new(&functions, job.target, &job.name(&plan))?,
            uses,
            alignment_mask: if plan.stores == Stores::Cached || body.takes_any_alignment() {
                0
            } else {
                job.vectors(&plan)?.bytes - 1
            },
            is_one_panel_in_place: staging.is_all_in_place() && job.signature.columns() == staging.panels.columns,
            body_bytes: body
                .buffer_bytes()
                .max(streamed_rows.unwrap_or(0) * staging.panels.columns * staging.stored.bytes()),
            body_blocks: body.blocks(),
            body,
            staging,
        }))
    }

    pub fn code_bytes(&self) -> usize {
        self.code.bytes()
    }

    /// The columns in a whole panel.
    #[inline]
    pub fn panel_columns(&self) -> usize {
        self.staging.panels.columns
    }

    pub fn update(&mut self, values: NewValues<'_>) {
        self.body.update(values);
    }

    /// The code and its constants, if one call of it on the first two operands is the whole product.
    pub(super) fn direct(&self) -> Option<(Entry, *const u8)> {
        if !self.is_one_panel_in_place || self.alignment_mask != 0 {
            return None;
        }
        self.body.bare_call(&self.code)
    }

    /// The stride of the copy that a call makes of an operand, if it makes one.
    #[inline]
    fn copy_stride<const N: usize>(&self, call: &Call<N>, operand: usize) -> Option<usize> {
        self.staging.copy_stride(operand, call.matrices[operand], call.columns)
    }

    /// The number of operands, in a form that shows the compiler how few a small call has.
    #[inline]
    fn operands<const N: usize>(&self) -> usize {
        self.uses.len().min(N)
    }

    /// Whether there are calls that it does not [accept](Self::accepts).
    #[inline]
    pub(super) fn needs_alignment(&self) -> bool {
        self.alignment_mask != 0
    }

    /// Whether every store of this call would be aligned as the plan needs.
    #[inline]
    pub(super) fn accepts<const N: usize>(&self, call: &Call<N>) -> bool {
        if self.alignment_mask == 0 {
            return true;
        }
        let has_more_panels = call.columns > self.panel_columns();
        let panel_step = if has_more_panels { self.panel_columns() * self.staging.stored.bytes() } else { 0 };
        for operand in 0..self.operands::<N>() {
            let (Use { rows, streamer, .. }, matrix) = (self.uses[operand], call.matrices[operand]);
            let row_step = if rows > 1 { matrix.down } else { 0 };
            let member_step = call.steps.map_or(0, |steps| steps[operand]);
            let is_aligned = (matrix.start.addr() | row_step | panel_step | member_step) & self.alignment_mask == 0;
            if streamer == Some(Streamer::Kernel) && (!is_aligned || self.copy_stride(call, operand).is_some()) {
                return false;
            }
        }
        true
    }

    /// The number of groups of rows that this call can be split into. An output that is copied is copied whole.
    pub(super) fn blocks<const N: usize>(&self, call: &Call<N>) -> usize {
        let is_copied_out = |operand: usize| self.uses[operand].is_written && self.copy_stride(call, operand).is_some();
        if (0..self.operands::<N>()).any(is_copied_out) { 1 } else { self.body_blocks }
    }

    /// A call can be cut at any multiple of this many columns.
    pub(super) fn cut_columns(&self) -> usize {
        if self.staging.panels.are_open { LINE / self.staging.stored.bytes() } else { self.panel_columns() }
    }

    /// The columns before the rows of the last operand that can be aligned are, as well as their stride allows.
    #[inline]
    fn misaligned_columns<const N: usize>(&self, call: &Call<N>, columns: &Range<usize>) -> usize {
        let element = self.staging.stored.bytes();
        if !self.staging.panels.are_open || columns.len() * element < WIDE_BYTES || self.needs_alignment() {
            return 0;
        }
        for operand in (0..self.operands::<N>()).rev() {
            let matrix = call.matrices[operand];
            let alignment = 1usize << (matrix.down | LINE).trailing_zeros();
            if alignment >= 32 && self.copy_stride(call, operand).is_none() {
                return matrix.at(0, columns.start).start.align_offset(alignment) / element;
            }
        }
        0
    }

    /// All the rows and columns of some members of a batch.
    #[inline]
    pub(super) fn whole<const N: usize>(&self, call: &Call<N>, members: Range<usize>) -> Part {
        Part { members, columns: 0..call.columns, blocks: 0..self.body_blocks }
    }

    /// Where each operand's copy is, counted from the start of the buffer, and the bytes that the copies take.
    #[inline]
    fn copies<const N: usize>(&self, call: &Call<N>) -> ([Option<Strided>; N], usize) {
        let (mut copies, mut bytes) = ([None; N], 0);
        for (operand, (copy, usage)) in copies.iter_mut().zip(&self.uses).enumerate() {
            if let Some(down) = self.copy_stride(call, operand) {
                *copy = Some(Strided { down, across: self.staging.computed.bytes(), ..Strided::NOWHERE }.moved(bytes));
                if usage.is_read || usage.is_written {
                    bytes += (usage.rows * usage.change.rows_for_each() * down).next_multiple_of(LINE);
                }
            }
        }
        (copies, bytes)
    }

    /// # Safety
    /// Each member of the part is valid, has the job's layout (though it may end after any whole panel) and is accepted.
    pub(super) unsafe fn run<const N: usize>(&self, call: &Call<N>, part: Part) -> Result<()> {
        let blocks = if self.blocks(call) == 1 { 0..self.body_blocks } else { part.blocks };
        let (mut copies, copied_bytes) = self.copies(call);
        let misaligned = self.misaligned_columns(call, &part.columns);
        with_buffer(copied_bytes + self.body_bytes, |buffer| {
            for copy in copies.iter_mut().flatten() {
                copy.start = buffer.wrapping_add(copy.start.addr());
            }
            let mut panel =
                Panel { columns: 0, buffer: buffer.wrapping_add(copied_bytes), places: [Place::NOWHERE; N] };
            for member in part.members {
                let (mut first, end) = (part.columns.start, part.columns.end);
                while first < end {
                    let wanted = if first == part.columns.start && misaligned > 0 { misaligned } else { end - first };
                    let columns = first..first + wanted.min(self.panel_columns());
                    first = columns.end;
                    self.locate(call, member, columns.clone(), &mut panel);
                    // SAFETY: the panel is inside the member's matrices, and its copies are inside the buffer.
                    unsafe {
                        if copies.iter().take(self.uses.len()).any(Option::is_some) {
                            self.run_on_copies(call, &copies, &mut panel, blocks.clone());
                        } else {
                            self.body.run(&self.code, &panel, blocks.clone());
                        }
                    }
                }
            }
        })
    }

    /// Points the panel at some columns of a member, in the user's memory.
    #[inline(always)]
    fn locate<const N: usize>(
        &self,
        call: &Call<N>,
        member: usize,
        columns: Range<usize>,
        panel: &mut Panel<[Place; N]>,
    ) {
        panel.columns = columns.len() * self.staging.stored.parts;
        for operand in 0..self.operands::<N>() {
            let step = call.steps.as_ref().map(|steps| steps[operand]);
            let matrix = call.matrices[operand].moved(member.wrapping_mul(step.unwrap_or(0)));
            let next = match step {
                Some(step) if columns.end == call.columns => matrix.moved(step),
                _ => matrix.at(0, columns.end),
            };
            panel.places[operand] =
                Place { start: matrix.at(0, columns.start).start, stride: matrix.down, next: next.start };
        }
    }

    /// Runs the body on a panel in the user's memory, by way of the operands' copies.
    unsafe fn run_on_copies<const N: usize>(
        &self,
        call: &Call<N>,
        copies: &[Option<Strided>; N],
        panel: &mut Panel<[Place; N]>,
        blocks: Range<usize>,
    ) {
        let Staging { stored, computed, .. } = self.staging;
        let (width, mut written) = (panel.columns / stored.parts, SmallVec::<_, 4>::new());
        // SAFETY: the caller's promise, and the strides are those of the staging that the body was lowered for.
        unsafe {
            for (operand, (usage, place)) in self.uses.iter().zip(&mut panel.places).enumerate() {
                let Some(copy) = copies[operand] else { continue };
                let original = Strided { start: place.start, ..call.matrices[operand] };
                (place.start, place.stride) = (copy.start, copy.down);
                if usage.is_read && usage.change != Change::NONE {
                    pack::copy_changed(original, copy, (usage.rows, width), stored, usage.change);
                } else if usage.is_read {
                    let ahead = usage.is_prefetched.then_some(place.next);
                    pack::copy_and_prefetch(original, copy, (usage.rows, width), [stored, computed], ahead);
                }
                if usage.is_written {
                    written.push((copy, original, usage));
                }
            }
            self.body.run(&self.code, panel, blocks);
            for (copy, original, &Use { rows, streamer, .. }) in written {
                let is_one_run = original.down == stored.bytes() && original.across == rows * stored.bytes();
                if streamer == Some(Streamer::Copy) && is_one_run {
                    // Non-temporal stores must fill one line after another, which a transposition does not.
                    pack::copy(copy, Strided { start: panel.buffer, ..original }, (rows, width), [computed, stored]);
                    pack::stream(panel.buffer, original.start, width * original.across);
                } else {
                    pack::copy(copy, original, (rows, width), [computed, stored]);
                }
            }
        }
    }

    /// Gives this thread the buffer that the call needs.
    pub(super) fn grow_buffer<const N: usize>(&self, call: &Call<N>) -> Result<()> {
        // SAFETY: no member is touched.
        unsafe { self.run(call, self.whole(call, 0..0)) }
    }

    /// Computes one whole call.
    ///
    /// # Safety
    /// As for [`run`](Self::run).
    #[inline(always)]
    pub(super) unsafe fn run_one<const N: usize>(&self, call: &Call<N>) -> Result<()> {
        let is_one_short_panel =
            call.columns <= self.panel_columns() && call.columns * self.staging.stored.bytes() < WIDE_BYTES;
        let is_in_place = |operand| self.copy_stride(call, operand).is_none();
        // SAFETY: the caller's promise. The first branch is all that `run` would do.
        unsafe {
            if is_one_short_panel && self.body_bytes == 0 && (0..self.operands::<N>()).all(is_in_place) {
                let mut panel = Panel { columns: 0, buffer: null_mut(), places: [Place::NOWHERE; N] };
                self.locate(call, 0, 0..call.columns, &mut panel);
                self.body.run(&self.code, &panel, 0..self.body_blocks);
                return Ok(());
            }
            self.run(call, self.whole(call, 0..1))
        }
    }

    /// Makes this thread's non-temporal stores visible before any later store.
    #[inline]
    pub(super) fn fence(&self) {
        // AArch64's non-temporal stores are ordered like any others.
        #[cfg(target_arch = "x86_64")]
        if self.plan.stores == Stores::NonTemporal {
            // SAFETY: every x86-64 CPU has SSE.
            unsafe { std::arch::x86_64::_mm_sfence() };
        }
    }
}
