//! One plan, compiled: the loop over panels of columns, with their packing.

use std::ops::Range;
use std::ptr::null_mut;

use super::body::Body;
use super::buffer::with_buffer;
use super::looped::Looped;
use super::mapped::Entry;
use super::portable::Portable;
use super::sparse::Sparse;
use super::{Call, Strided, pack};
use crate::error::{Error, Result};
use crate::isa;
use crate::lower::sparse::{Args, Geometry};
use crate::lower::{Columns, Job, LINE, WIDE_BYTES, packed_stride};
use crate::plan::{Kernel, Packing, Plan, Stores};
use crate::scalar::Format;

pub(crate) struct Compiled {
    pub plan: Plan,
    body: Body,
    /// For a panel of at most `narrow_columns`, which `body` cannot run, or not as fast.
    narrow_body: Option<Box<Body>>,
    narrow_columns: usize,
    pub(super) panel_columns: usize,
    stored: Format,
    computed: Format,
    /// Rows of B to pack: none if B is not read.
    b_rows: usize,
    c_rows: usize,
    reads_c: bool,
    /// What C's rows must be aligned to, less one.
    alignment_mask: usize,
    is_one_panel_in_place: bool,
    has_open_columns: bool,
    body_bytes: usize,
}

impl Compiled {
    pub fn new(job: &Job<'_>, plan: Plan) -> Result<Self> {
        if !job.target.is_supported() {
            return Err(Error::UnsupportedTarget(job.target));
        }
        plan.validate(isa::machine(job.target).as_ref())?;
        let (program, geometry, panel_columns) = (job.program, job.geometry(&plan), job.panel_columns(&plan));
        let narrow_columns = job.narrow_columns(&plan).unwrap_or_else(|| job.last_columns(&plan));
        let mut narrow_body = None;
        let body = match plan.kernel {
            Kernel::Portable => Body::Portable(Box::new(Portable { program: program.try_clone()? })),
            Kernel::Sparse => {
                if narrow_columns > 0 {
                    let kind = if job.operands.is_fixed { Columns::Fixed } else { Columns::UpTo };
                    let geometry = Geometry { columns: kind(narrow_columns * job.operands.format.parts), ..geometry };
                    narrow_body = Some(Box::new(Body::Sparse(Sparse::new(job, &plan, geometry)?)));
                }
                Body::Sparse(Sparse::new(job, &plan, geometry)?)
            }
            Kernel::Looped | Kernel::Dense => Body::Looped(Box::new(Looped::new(job, &plan)?)),
        };
        Ok(Self {
            has_open_columns: job.has_open_columns(&plan),
            body_bytes: narrow_body.as_deref().into_iter().chain([&body]).map(Body::buffer_bytes).max().unwrap_or(0),
            plan,
            body,
            narrow_body,
            narrow_columns,
            panel_columns,
            stored: job.operands.format,
            computed: job.operands.computed_as(program.precision),
            b_rows: if program.coefficients().is_empty() && program.temporaries() == 0 { 0 } else { program.inputs },
            c_rows: program.outputs,
            reads_c: program.beta != 0.0,
            alignment_mask: if plan.stores == Stores::Cached { 0 } else { plan.vector_bytes(&job.machine()?) - 1 },
            is_one_panel_in_place: job.operands.is_fixed
                && job.operands.columns() == panel_columns
                && job.operands.are_in_place(program.precision),
        })
    }

    pub fn code_bytes(&self) -> usize {
        self.narrow_body.as_deref().into_iter().chain([&self.body]).map(Body::code_bytes).sum()
    }

    pub fn update(&mut self, coefficient: impl Fn(usize) -> f64) {
        [&mut self.body].into_iter().chain(self.narrow_body.as_deref_mut()).for_each(|body| body.update(&coefficient));
    }

    /// The code and its constants, if one call of it is the whole product.
    pub(super) fn direct(&self) -> Option<(Entry, *const u8)> {
        let is_bare = self.is_one_panel_in_place && self.plan.packing == Packing::None && self.alignment_mask == 0;
        if let Body::Sparse(body) = &self.body { body.direct().filter(|_| is_bare) } else { None }
    }

    /// Whether every store of this call would be aligned as the plan needs.
    #[inline]
    pub(super) fn accepts(&self, call: &Call) -> bool {
        let panel_step = if call.columns > self.panel_columns { self.panel_columns * self.stored.bytes() } else { 0 };
        let row_step = if self.c_rows > 1 { call.c.down } else { 0 };
        let is_aligned = (call.c.start.addr() | row_step | panel_step) & self.alignment_mask == 0;
        self.alignment_mask == 0 || is_aligned && self.is_in_place(call.c)
    }

    #[inline]
    fn is_in_place(&self, matrix: Strided) -> bool {
        (matrix.across == self.stored.bytes() || self.panel_columns == 1) && self.stored == self.computed
    }

    #[inline]
    fn body_for(&self, columns: usize) -> &Body {
        self.narrow_body.as_deref().filter(|_| columns <= self.narrow_columns).unwrap_or(&self.body)
    }

    /// The number of groups of rows that this call can be split into.
    pub(super) fn blocks(&self, call: &Call) -> usize {
        if self.is_in_place(call.c) { self.body.blocks() } else { 1 }
    }

    /// A call can be cut at any multiple of this many columns.
    pub(super) fn granule(&self) -> usize {
        if self.has_open_columns { LINE / self.stored.bytes() } else { self.panel_columns }
    }

    /// The columns before the rows of C, or else of B, are as well aligned as their stride allows.
    #[inline]
    fn misaligned_columns(&self, call: &Call, columns: &Range<usize>) -> usize {
        if !self.has_open_columns || columns.len() * self.stored.bytes() < WIDE_BYTES || self.alignment_mask != 0 {
            return 0;
        }
        let alignment = |matrix: &Strided| 1usize << (matrix.down | LINE).trailing_zeros();
        let alignable =
            [call.c, call.b].into_iter().find(|matrix| self.is_in_place(*matrix) && alignment(matrix) >= 32);
        alignable.map_or(0, |matrix| {
            matrix.at(0, columns.start).start.align_offset(alignment(&matrix)) / self.stored.bytes()
        })
    }

    #[inline]
    fn arguments(
        &self,
        b: Strided,
        c: Strided,
        columns: usize,
        next: Option<(*const u8, *const u8)>,
        buffer: *mut u8,
    ) -> Args {
        let (next_b, next_c) = next.unwrap_or((b.at(0, columns).start, c.at(0, columns).start));
        let columns = columns * self.stored.parts;
        Args { b: b.start, c: c.start, columns, b_stride: b.down, c_stride: c.down, next_b, next_c, buffer }
    }

    /// Computes some columns of a call, and in them some of its [`blocks`](Self::blocks).
    ///
    /// # Safety
    /// The call is valid, has the job's layout (though it may end after any whole panel) and is accepted. The columns
    /// start and end at multiples of the [`granule`](Self::granule), or at the call's end.
    pub(super) unsafe fn run(&self, call: &Call, columns: Range<usize>, blocks: Range<usize>) -> Result<()> {
        let (inward, outward, element) =
            ([self.stored, self.computed], [self.computed, self.stored], self.computed.bytes());
        let packs_b = self.plan.packing == Packing::B || !self.is_in_place(call.b);
        let packs_c = !self.is_in_place(call.c);
        let blocks = if packs_c { 0..self.body.blocks() } else { blocks };
        let stride = packed_stride(self.panel_columns.min(call.columns) * element);
        let bytes = |rows: usize, is_packed| if is_packed { (rows * stride).next_multiple_of(LINE) } else { 0 };
        let (b_bytes, c_bytes) = (bytes(self.b_rows, packs_b), bytes(self.c_rows, packs_c));
        let mut head = Some(self.misaligned_columns(call, &columns)).filter(|&head| head > 0);

        with_buffer(b_bytes + c_bytes + self.body_bytes, |buffer| {
            let packed = |offset| Strided { start: buffer.wrapping_add(offset), down: stride, across: element };
            let mut first = columns.start;
            while first < columns.end {
                let width = self.panel_columns.min(head.take().unwrap_or(columns.end - first));
                let (user_b, user_c) = (call.b.at(0, first), call.c.at(0, first));
                let (b, c) = (if packs_b { packed(0) } else { user_b }, if packs_c { packed(b_bytes) } else { user_c });
                first += width;
                let next = call.next.filter(|_| first == call.columns);
                let panel = self.arguments(b, c, width, next, buffer.wrapping_add(b_bytes + c_bytes));
                // SAFETY: the panel is inside the call's matrices, its packed copies are inside the buffer, and the
                // strides are those that `Job::geometry` gave the body.
                unsafe {
                    if packs_b {
                        pack::copy(user_b, b, (self.b_rows, width), inward);
                    }
                    if packs_c && self.reads_c {
                        pack::copy(user_c, c, (self.c_rows, width), inward);
                    }
                    self.body_for(width).run(&panel, blocks.clone());
                    if packs_c {
                        pack::copy(c, user_c, (self.c_rows, width), outward);
                    }
                }
            }
        })
    }

    /// Gives this thread the buffer that the call needs.
    pub(super) fn grow_buffer(&self, call: &Call) -> Result<()> {
        // SAFETY: no column is touched.
        unsafe { self.run(call, 0..0, 0..0) }
    }

    /// Computes a whole call.
    ///
    /// # Safety
    /// As for [`run`](Self::run).
    #[inline(always)]
    pub(super) unsafe fn run_all(&self, call: &Call) -> Result<()> {
        let is_one_short_panel = call.columns <= self.panel_columns && call.columns * self.stored.bytes() < WIDE_BYTES;
        let needs_no_buffer = self.body_bytes == 0 && self.plan.packing == Packing::None;
        // SAFETY: the caller's promise. The first branch is all that `run` would do.
        unsafe {
            if is_one_short_panel && needs_no_buffer && self.is_in_place(call.b) && self.is_in_place(call.c) {
                let panel = self.arguments(call.b, call.c, call.columns, call.next, null_mut());
                self.body_for(call.columns).run(&panel, 0..self.body.blocks());
                return Ok(());
            }
            self.run(call, 0..call.columns, 0..self.blocks(call))
        }
    }

    /// Makes this thread's non-temporal stores visible before any later store.
    #[inline]
    pub(super) fn fence(&self) {
        // AArch64's non-temporal stores are ordered like any others.
        #[cfg(target_arch = "x86_64")]
        if self.alignment_mask != 0 {
            // SAFETY: every x86-64 CPU has SSE.
            unsafe { std::arch::x86_64::_mm_sfence() };
        }
    }
}
