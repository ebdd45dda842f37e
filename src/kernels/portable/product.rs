//! Runs a product's tiles on one strip of columns after another, with all the sums of a tile in registers.
//!
//! A panel gets the widest vectors that the CPU has and that its rows fill. Where a row does not end with a whole
//! vector, the last vector overlaps the one before it.

#![allow(clippy::needless_range_loop, reason = "the arrays are registers, and only plain loops keep them there")]

use std::mem::MaybeUninit;
use std::ops::Range;

use super::tiles::{Home, IN_BUFFER, Pass, Tiles};
use super::vector::{Array, Vector, Vectors};
use crate::base::error::Result;
use crate::base::target::{Target, has_fma};
use crate::compile::mapped::Mapped;
use crate::compile::panel::{Panel, Place};
use crate::kernels::strategy::Body;
use crate::math::program::{NewValues, Program};
use crate::system::caches::{CacheLine, LINE};

/// The most vectors in a strip. With the factors, two such sums fit 16 registers, and four fit 32.
const MOST_VECTORS: usize = 5;
/// So many bytes of temporaries are kept on the stack, which spares short calls the way to the thread's buffer.
const STACK_BYTES: usize = 12 << 10;

pub(super) struct ProductBody<T> {
    tiles: Tiles<T>,
    beta: T,
    /// The longest that the CPU has.
    vector_bytes: usize,
    has_fma: bool,
    /// 0 if the stack will do.
    buffer_bytes: usize,
}

impl<T: Vectors> ProductBody<T> {
    pub fn new(program: &Program) -> Result<Self> {
        let (vector_bytes, most_sums) = match Target::detect() {
            Target::Avx512 => (64, 4),
            Target::Avx2 => (32, 2),
            Target::Neon => (16, 4),
            Target::Portable => (16, 2),
        };
        let (tiles, beta) = (Tiles::new(program, most_sums)?, T::from_f64(program.beta));
        let bytes = tiles.buffer_rows * MOST_VECTORS * vector_bytes;
        let buffer_bytes = if bytes <= STACK_BYTES { 0 } else { bytes };
        Ok(Self { tiles, beta, vector_bytes, has_fma: has_fma(), buffer_bytes })
    }
}

impl<T: Vectors> Body for ProductBody<T> {
    fn buffer_bytes(&self) -> usize {
        self.buffer_bytes
    }

    fn update(&mut self, values: NewValues<'_>) {
        self.tiles.update(values);
    }

    unsafe fn run(&self, _: &Mapped, panel: &Panel, _: Range<usize>) {
        // SAFETY: the caller's promise. The CPU has each arm's instructions, and a row has at least one of its vectors.
        unsafe {
            match (self.vector_bytes.min(panel.columns * size_of::<T>()), self.has_fma) {
                #[cfg(target_arch = "x86_64")]
                (64.., _) => self.with_avx512(panel),
                #[cfg(target_arch = "x86_64")]
                (32.., _) => self.with_fma::<T::Bits256>(panel),
                (16.., true) => self.with_fma::<T::Bits128<true>>(panel),
                (16.., false) => self.without_fma::<T::Bits128<false>>(panel),
                (_, true) => self.with_fma::<Array<T, 1, true>>(panel),
                (_, false) => self.without_fma::<Array<T, 1, false>>(panel),
            }
        }
    }
}

/// The promises of these are those of [`Body::run`], and that the CPU has `V` and the panel is at least one `V` wide.
impl<T: Vectors> ProductBody<T> {
    #[cfg(target_arch = "x86_64")]
    #[target_feature(enable = "avx512f")]
    #[inline(never)]
    unsafe fn with_avx512(&self, panel: &Panel) {
        // SAFETY: the caller's promise.
        unsafe { self.all_strips::<T::Bits512>(panel) }
    }

    #[cfg_attr(any(target_arch = "x86", target_arch = "x86_64"), target_feature(enable = "fma"))]
    #[inline(never)]
    unsafe fn with_fma<V: Vector<Element = T>>(&self, panel: &Panel) {
        // SAFETY: the caller's promise.
        unsafe { self.all_strips::<V>(panel) }
    }

    #[inline(never)]
    unsafe fn without_fma<V: Vector<Element = T>>(&self, panel: &Panel) {
        // SAFETY: the caller's promise.
        unsafe { self.all_strips::<V>(panel) }
    }

    #[inline(always)]
    unsafe fn all_strips<V: Vector<Element = T>>(&self, panel: &Panel) {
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
            let mut strip = Strip {
                homes: &[in_strip(panel.places[0]), temporaries, in_strip(panel.places[1])],
                beta: self.beta,
                rows: self.tiles.rows.as_ptr(),
                coefficients: self.tiles.coefficients.as_ptr(),
            };
            // SAFETY: the caller's promise, and the strip is inside the panel.
            unsafe {
                match vectors {
                    1 => strip.all_passes::<V, 1>(&self.tiles.passes),
                    2 => strip.all_passes::<V, 2>(&self.tiles.passes),
                    3 => strip.all_passes::<V, 3>(&self.tiles.passes),
                    4 => strip.all_passes::<V, 4>(&self.tiles.passes),
                    _ => strip.all_passes::<V, MOST_VECTORS>(&self.tiles.passes),
                }
            }
            first += columns;
        }
    }
}

/// One row of a strip. As an array of pointers, it would be computed in vector registers, far more slowly.
struct Row<V, const VECTORS: usize> {
    first: *mut V,
    /// In bytes.
    to_last: usize,
}

impl<V: Copy, const VECTORS: usize> Row<V, VECTORS> {
    #[inline(always)]
    fn at(&self, vector: usize) -> *mut V {
        let is_last = vector > 0 && vector + 1 == VECTORS;
        if is_last { self.first.wrapping_byte_add(self.to_last) } else { self.first.wrapping_add(vector) }
    }

    #[inline(always)]
    unsafe fn write(&self, values: [V; VECTORS]) {
        for vector in 0..VECTORS {
            // SAFETY: the caller's promise.
            unsafe { self.at(vector).write_unaligned(values[vector]) };
        }
    }
}

/// The part of B, C or the buffer that is in a strip.
#[derive(Clone, Copy)]
struct Rows {
    start: *mut u8,
    stride: usize,
    to_last: usize,
}

impl Rows {
    #[inline(always)]
    fn get<V, const VECTORS: usize>(self, row: u32) -> Row<V, VECTORS> {
        Row { first: self.start.wrapping_add(row as usize * self.stride).cast(), to_last: self.to_last }
    }
}

/// Some columns of a panel, and how far the table has been walked for them.
struct Strip<'a, T> {
    /// By [`Home`]. If the array were in here, indexing it would keep the other fields out of registers.
    homes: &'a [Rows; 3],
    beta: T,
    rows: *const u32,
    coefficients: *const T,
}

impl<T: Vectors> Strip<'_, T> {
    #[inline(always)]
    unsafe fn all_passes<V: Vector<Element = T>, const VECTORS: usize>(&mut self, passes: &[Pass]) {
        for pass in passes {
            // SAFETY: the caller's promise.
            unsafe {
                match (pass.shape.sums, pass.shape.sources.is_none()) {
                    _ if pass.shape.is_butterfly => self.butterflies::<V, VECTORS>(pass),
                    (1, false) => self.pass::<V, VECTORS, 1, false>(pass),
                    (2, false) => self.pass::<V, VECTORS, 2, false>(pass),
                    (3, false) => self.pass::<V, VECTORS, 3, false>(pass),
                    (_, false) => self.pass::<V, VECTORS, 4, false>(pass),
                    (1, true) => self.pass::<V, VECTORS, 1, true>(pass),
                    (_, true) => self.pass::<V, VECTORS, 2, true>(pass),
                }
            }
        }
    }

    /// The next row of the table, as a source. Finding it takes as long as the arithmetic if it may be in either place.
    #[inline(always)]
    unsafe fn next_source<V, const VECTORS: usize, const BOTH: bool>(&mut self, usual: Rows) -> Row<V, VECTORS> {
        // SAFETY: the caller's promise.
        let row = unsafe { take(&mut self.rows) };
        if !BOTH {
            return usual.get(row);
        }
        self.homes[usize::from(row & IN_BUFFER != 0)].get(row & !IN_BUFFER)
    }

    #[inline(always)]
    unsafe fn butterflies<V: Vector<Element = T>, const VECTORS: usize>(&mut self, &Pass { tiles, shape }: &Pass) {
        let sources = self.homes[shape.sources.unwrap_or(Home::B) as usize];
        let destinations = self.homes[shape.destinations as usize];
        // SAFETY: as in `pass`.
        unsafe {
            for _ in 0..tiles {
                let [a, b, sum, difference] = self.rows.cast::<[u32; 4]>().read();
                self.rows = self.rows.add(4);
                let (a, b) = (sources.get::<V, VECTORS>(a), sources.get::<V, VECTORS>(b));
                let (sum, difference) =
                    (destinations.get::<V, VECTORS>(sum), destinations.get::<V, VECTORS>(difference));
                let mut results = [[V::splat(T::default()); VECTORS]; 2];
                for vector in 0..VECTORS {
                    let (a, b) = (a.at(vector).read_unaligned(), b.at(vector).read_unaligned());
                    (results[0][vector], results[1][vector]) = (a.plus(b), a.minus(b));
                }
                sum.write(results[0]);
                difference.write(results[1]);
            }
        }
    }

    #[inline(always)]
    unsafe fn pass<V: Vector<Element = T>, const VECTORS: usize, const SUMS: usize, const BOTH: bool>(
        &mut self,
        &Pass { tiles, shape }: &Pass,
    ) {
        let sources = self.homes[shape.sources.unwrap_or(Home::B) as usize];
        let destinations = self.homes[shape.destinations as usize];
        let reads_c = shape.destinations == Home::C && self.beta != T::default();
        // SAFETY: the table has these rows and coefficients next. It names only rows of B and C, and rows of the buffer
        // that an earlier tile has written.
        unsafe {
            for _ in 0..tiles {
                let (mut totals, end) =
                    ([[V::splat(T::default()); VECTORS]; SUMS], self.rows.add(shape.terms as usize));
                if reads_c {
                    for sum in 0..SUMS {
                        let old = destinations.get::<V, VECTORS>(*end.add(sum));
                        for vector in 0..VECTORS {
                            totals[sum][vector] = old.at(vector).read_unaligned().times(V::splat(self.beta));
                        }
                    }
                } else if shape.terms > 0 {
                    let source = self.next_source::<V, VECTORS, BOTH>(sources);
                    for sum in 0..SUMS {
                        let factor = V::splat(take(&mut self.coefficients));
                        for vector in 0..VECTORS {
                            totals[sum][vector] = source.at(vector).read_unaligned().times(factor);
                        }
                    }
                }
                while self.rows != end {
                    let source = self.next_source::<V, VECTORS, BOTH>(sources);
                    for vector in 0..VECTORS {
                        let value = source.at(vector).read_unaligned();
                        for sum in 0..SUMS {
                            let factor = V::splat(*self.coefficients.add(sum));
                            totals[sum][vector] = value.multiply_add(factor, totals[sum][vector]);
                        }
                    }
                    self.coefficients = self.coefficients.add(SUMS);
                }
                for sum in 0..SUMS {
                    destinations.get::<V, VECTORS>(take(&mut self.rows)).write(totals[sum]);
                }
            }
        }
    }
}

/// Reads an item of the table, and moves on to the next.
#[inline(always)]
unsafe fn take<T: Copy>(cursor: &mut *const T) -> T {
    // SAFETY: the caller's promise.
    unsafe { std::mem::replace(cursor, cursor.add(1)).read() }
}
