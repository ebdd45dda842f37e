//! Runs a product's tiles on one strip of columns after another.
//!
//! A panel gets the widest vectors that the CPU has and that its rows fill. Where a row does not end with a whole
//! vector, the last vector overlaps the one before it.

use std::mem::MaybeUninit;
use std::ops::Range;

use super::loops::{Baseline, Fma, Instructions, Rows, Strip, loops};
use super::table::Table;
use super::vector::{Array, Vector, Vectors};
use crate::base::error::Result;
use crate::base::target::{Target, has_fma};
use crate::compile::mapped::{Entry, Mapped};
use crate::compile::panel::{Panel, Place};
use crate::compile::staging::{Staging, Stride};
use crate::kernels::strategy::Body;
use crate::math::program::{NewValues, Program};
use crate::system::caches::{CacheLine, LINE};

/// The most vectors in a strip. With the factors, two such sums fit 16 registers, and four fit 32.
const MOST_VECTORS: usize = 5;
/// So many bytes of temporaries are kept on the stack, which spares short calls the way to the thread's buffer.
const STACK_BYTES: usize = 28 << 10;

pub(super) struct ProductBody<T> {
    table: Table<T>,
    beta: T,
    has_beta: bool,
    /// The longest that the CPU has.
    vector_bytes: usize,
    has_fma: bool,
    /// 0 if the stack will do.
    buffer_bytes: usize,
    /// The columns of a whole panel and the strides of B and C, if they are fixed.
    whole_panel: Option<(usize, [usize; 2])>,
}

impl<T: Vectors> ProductBody<T> {
    pub fn new(program: &Program, staging: &Staging) -> Result<Self> {
        let (vector_bytes, most_sums) = match Target::detect() {
            Target::Avx512 => (64, 4),
            Target::Avx2 => (32, 2),
            Target::Neon => (16, 4),
            Target::Portable => (16, 2),
        };
        let (table, beta) = (Table::new(program, most_sums)?, T::from_f64(program.beta));
        let bytes = table.buffer_rows * MOST_VECTORS * vector_bytes;
        let buffer_bytes = if bytes <= STACK_BYTES { 0 } else { bytes };
        let whole_panel = match (staging.stride(0), staging.stride(1)) {
            (Stride::Fixed(b), Stride::Fixed(c)) => Some((staging.columns().most(), [b, c])),
            _ => None,
        };
        Ok(Self {
            table,
            beta,
            has_beta: program.beta != 0.0,
            vector_bytes,
            has_fma: has_fma(),
            buffer_bytes,
            whole_panel,
        })
    }

    /// # Safety
    /// `this` points at a body that needs no buffer, and B and C hold its whole panel.
    unsafe extern "C" fn run_whole_panel(this: *const u8, b: *const u8, c: *mut u8, _: *const u8) {
        // SAFETY: the caller's promise.
        let this = unsafe { &*this.cast::<Self>() };
        let Some((columns, [b_stride, c_stride])) = this.whole_panel else { return };
        let place = |start, stride| Place { start, stride, ..Place::NOWHERE };
        let places = [place(b.cast_mut(), b_stride), place(c, c_stride)];
        // SAFETY: the caller's promise.
        unsafe { this.run_panel(&Panel { columns, buffer: std::ptr::null_mut(), places }) }
    }
}

impl<T: Vectors> Body for ProductBody<T> {
    fn buffer_bytes(&self) -> usize {
        self.buffer_bytes
    }

    fn update(&mut self, values: NewValues<'_>) {
        self.table.update(values);
    }

    fn bare_call(&self, _: &Mapped) -> Option<(Entry, *const u8)> {
        let is_bare = self.whole_panel.is_some() && self.buffer_bytes == 0;
        if is_bare { Some((Self::run_whole_panel, std::ptr::from_ref(self).cast())) } else { None }
    }

    unsafe fn run(&self, _: &Mapped, panel: &Panel, _: Range<usize>) {
        // SAFETY: the caller's promise.
        unsafe { self.run_panel(panel) }
    }
}

impl<T: Vectors> ProductBody<T> {
    /// # Safety
    /// As for [`Body::run`].
    #[inline(always)]
    unsafe fn run_panel(&self, panel: &Panel) {
        // SAFETY: the caller's promise. The CPU has each arm's instructions, and a row has at least one of its vectors.
        unsafe {
            match (self.vector_bytes.min(panel.columns * size_of::<T>()), self.has_fma) {
                #[cfg(target_arch = "x86_64")]
                (64.., _) => self.all_strips::<super::loops::Avx512, T::Bits512>(panel),
                #[cfg(target_arch = "x86_64")]
                (32.., _) => self.all_strips::<Fma, T::Bits256>(panel),
                (16.., true) => self.all_strips::<Fma, T::Bits128<true>>(panel),
                (16.., false) => self.all_strips::<Baseline, T::Bits128<false>>(panel),
                (_, true) => self.all_strips::<Fma, Array<T, 1, true>>(panel),
                (_, false) => self.all_strips::<Baseline, Array<T, 1, false>>(panel),
            }
        }
    }
}

impl<T: Vectors> ProductBody<T> {
    /// # Safety
    /// As for [`Body::run`]. The CPU has `I` and `V`, and the panel is at least one `V` wide.
    #[inline(never)]
    unsafe fn all_strips<I: Instructions, V: Vector<Element = T>>(&self, panel: &Panel) {
        let mut on_stack = MaybeUninit::<[CacheLine; STACK_BYTES / LINE]>::uninit();
        let buffer = if self.buffer_bytes == 0 { on_stack.as_mut_ptr().cast() } else { panel.buffer };
        let mut first = 0;
        while first < panel.columns {
            // The last two strips share what is left, so that the last has a whole vector to overlap.
            let vectors = match (panel.columns - first).div_ceil(V::LANES) {
                left if left <= MOST_VECTORS => left,
                left => MOST_VECTORS.min(left.div_ceil(2)),
            };
            let columns = (vectors * V::LANES).min(panel.columns - first);
            let in_strip = |Place { start, stride, .. }: Place| {
                let to_last = (columns - V::LANES) * size_of::<T>();
                Rows { start: start.wrapping_add(first * size_of::<T>()), stride, to_last }
            };
            let stride = vectors * size_of::<V>();
            let temporaries = Rows { start: buffer, stride, to_last: stride - size_of::<V>() };
            let strip = Strip {
                homes: &[in_strip(panel.places[0]), temporaries, in_strip(panel.places[1])],
                beta: self.beta,
                has_beta: self.has_beta,
                rows: self.table.rows.as_ptr(),
                coefficients: self.table.coefficients.as_ptr(),
            };
            let loops = match vectors {
                1 => &const { loops::<I, V, 1>() },
                2 => &const { loops::<I, V, 2>() },
                3 => &const { loops::<I, V, 3>() },
                4 => &const { loops::<I, V, 4>() },
                _ => &const { loops::<I, V, MOST_VECTORS>() },
            };
            for pass in &self.table.passes {
                // SAFETY: the caller's promise, and the strip is inside the panel.
                unsafe { loops[pass.number](&strip, pass) };
            }
            first += columns;
        }
    }
}
