//! Runs a product's tiles on one strip of columns after another, with all the sums of a tile in registers.
//!
//! A panel gets the widest vectors that the CPU has and that its rows fill. Where a row does not end with a whole
//! vector, the last vector overlaps the one before it.

#![allow(clippy::needless_range_loop, reason = "the arrays are registers, and only plain loops keep them there")]

use std::mem::MaybeUninit;
use std::ops::Range;

use super::table::{IN_BUFFER, Pass, Table};
use super::tiles::{Home, Shape};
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
/// For a number of terms that is not compiled in.
const ANY: usize = 0;
/// What a tile reads: either B or the buffer; both, which takes longer; or [folded](Shape::folds_sources) rows of B.
const ONE: u8 = 0;
const BOTH: u8 = 1;
const FOLDED: u8 = 2;
/// So many bytes of temporaries are kept on the stack, which spares short calls the way to the thread's buffer.
const STACK_BYTES: usize = 12 << 10;

pub(super) struct ProductBody<T> {
    table: Table<T>,
    beta: T,
    has_beta: bool,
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
        let (table, beta) = (Table::new(program, most_sums)?, T::from_f64(program.beta));
        let bytes = table.buffer_rows * MOST_VECTORS * vector_bytes;
        let buffer_bytes = if bytes <= STACK_BYTES { 0 } else { bytes };
        Ok(Self { table, beta, has_beta: program.beta != 0.0, vector_bytes, has_fma: has_fma(), buffer_bytes })
    }
}

impl<T: Vectors> Body for ProductBody<T> {
    fn buffer_bytes(&self) -> usize {
        self.buffer_bytes
    }

    fn update(&mut self, values: NewValues<'_>) {
        self.table.update(values);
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
                has_beta: self.has_beta,
                rows: self.table.rows.as_ptr(),
                coefficients: self.table.coefficients.as_ptr(),
            };
            // SAFETY: the caller's promise, and the strip is inside the panel.
            unsafe {
                match vectors {
                    1 => strip.all_passes::<V, 1>(&self.table.passes),
                    2 => strip.all_passes::<V, 2>(&self.table.passes),
                    3 => strip.all_passes::<V, 3>(&self.table.passes),
                    4 => strip.all_passes::<V, 4>(&self.table.passes),
                    _ => strip.all_passes::<V, MOST_VECTORS>(&self.table.passes),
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
    unsafe fn read(&self) -> [V; VECTORS] {
        // SAFETY: the caller's promise.
        unsafe {
            let mut values = [self.first.read_unaligned(); VECTORS];
            for vector in 1..VECTORS {
                values[vector] = self.at(vector).read_unaligned();
            }
            values
        }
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
    has_beta: bool,
    rows: *const u32,
    coefficients: *const T,
}

impl<T: Vectors> Strip<'_, T> {
    #[inline(always)]
    unsafe fn all_passes<V: Vector<Element = T>, const VECTORS: usize>(&mut self, passes: &[Pass]) {
        // Short sums spend as long on their loop as in it. Only the usual strips get the code to do without.
        let unrolls = const { VECTORS >= 4 && size_of::<V>() >= 32 } && !self.has_beta;
        for pass in passes {
            let reads = match pass.shape {
                Shape { folds_sources: true, .. } => FOLDED,
                Shape { sources: None, .. } => BOTH,
                _ => ONE,
            };
            // SAFETY: the caller's promise.
            unsafe {
                match (reads, pass.shape.sums, pass.shape.terms) {
                    _ if pass.shape.is_butterfly => self.butterflies::<V, VECTORS>(pass),
                    (ONE, 1, 2) if unrolls => self.pass::<V, VECTORS, 1, 2, ONE>(pass),
                    (ONE, 1, 3) if unrolls => self.pass::<V, VECTORS, 1, 3, ONE>(pass),
                    (ONE, 1, 4) if unrolls => self.pass::<V, VECTORS, 1, 4, ONE>(pass),
                    (ONE, 2, 2) if unrolls => self.pass::<V, VECTORS, 2, 2, ONE>(pass),
                    (ONE, 2, 3) if unrolls => self.pass::<V, VECTORS, 2, 3, ONE>(pass),
                    (BOTH, 1, 2) if unrolls => self.pass::<V, VECTORS, 1, 2, BOTH>(pass),
                    (BOTH, 1, 3) if unrolls => self.pass::<V, VECTORS, 1, 3, BOTH>(pass),
                    (FOLDED, 1, 2) if unrolls => self.pass::<V, VECTORS, 1, 2, FOLDED>(pass),
                    (ONE, 1, _) => self.pass::<V, VECTORS, 1, ANY, ONE>(pass),
                    (ONE, 2, _) => self.pass::<V, VECTORS, 2, ANY, ONE>(pass),
                    (ONE, 3, _) => self.pass::<V, VECTORS, 3, ANY, ONE>(pass),
                    (ONE, _, _) => self.pass::<V, VECTORS, 4, ANY, ONE>(pass),
                    (FOLDED, 1, _) => self.pass::<V, VECTORS, 1, ANY, FOLDED>(pass),
                    (FOLDED, 2, _) => self.pass::<V, VECTORS, 2, ANY, FOLDED>(pass),
                    (FOLDED, 3, _) => self.pass::<V, VECTORS, 3, ANY, FOLDED>(pass),
                    (FOLDED, _, _) => self.pass::<V, VECTORS, 4, ANY, FOLDED>(pass),
                    (BOTH, 1, _) => self.pass::<V, VECTORS, 1, ANY, BOTH>(pass),
                    (BOTH, 2, _) => self.pass::<V, VECTORS, 2, ANY, BOTH>(pass),
                    (BOTH, 3, _) => self.pass::<V, VECTORS, 3, ANY, BOTH>(pass),
                    (_, _, _) => self.pass::<V, VECTORS, 4, ANY, BOTH>(pass),
                }
            }
        }
    }

    /// The values of the table's next source.
    #[inline(always)]
    unsafe fn next_source<V: Vector<Element = T>, const VECTORS: usize, const READS: u8>(
        &mut self,
        usual: Rows,
    ) -> [V; VECTORS] {
        // SAFETY: as in `pass`.
        unsafe {
            let row = take(&mut self.rows);
            if READS == BOTH {
                return self.homes[usize::from(row & IN_BUFFER != 0)].get(row & !IN_BUFFER).read();
            }
            let mut values: [V; VECTORS] = usual.get(row).read();
            if READS == FOLDED {
                let second: [V; VECTORS] = usual.get(take(&mut self.rows)).read();
                let factor = V::splat(take(&mut self.coefficients));
                for vector in 0..VECTORS {
                    values[vector] = second[vector].multiply_add(factor, values[vector]);
                }
            }
            values
        }
    }

    /// Writes the two rows of C that are made of this temporary and another.
    #[inline(always)]
    unsafe fn pair<V: Vector<Element = T>, const VECTORS: usize>(&mut self, own: [V; VECTORS], c: Rows) {
        // SAFETY: as in `pass`.
        unsafe {
            let other = self.homes[Home::Buffer as usize].get::<V, VECTORS>(take(&mut self.rows));
            let other = other.first.cast::<[V; VECTORS]>().read_unaligned();
            for _ in 0..2 {
                let row = c.get::<V, VECTORS>(take(&mut self.rows));
                let (first, second) = (V::splat(take(&mut self.coefficients)), V::splat(take(&mut self.coefficients)));
                for vector in 0..VECTORS {
                    row.at(vector).write_unaligned(other[vector].multiply_add(second, own[vector].times(first)));
                }
            }
        }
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

    /// A number of `TERMS` implies that beta is zero.
    // Unoptimised, all its copies in one function would take hundreds of kilobytes of stack.
    #[cfg_attr(not(debug_assertions), inline(always))]
    unsafe fn pass<
        V: Vector<Element = T>,
        const VECTORS: usize,
        const SUMS: usize,
        const TERMS: usize,
        const READS: u8,
    >(
        &mut self,
        &Pass { tiles, shape }: &Pass,
    ) {
        let sources = self.homes[shape.sources.unwrap_or(Home::B) as usize];
        let destinations = self.homes[shape.destinations as usize];
        let terms = if TERMS == ANY { shape.terms as usize } else { TERMS };
        let reads_c = TERMS == ANY && shape.destinations == Home::C && self.has_beta;
        // SAFETY: the table has these rows and coefficients next. It names only rows of B and C, and rows of the buffer
        // that an earlier tile has written.
        unsafe {
            for _ in 0..tiles {
                let (mut totals, end) = (
                    [[V::splat(T::default()); VECTORS]; SUMS],
                    self.rows.add(if READS == FOLDED { 2 * terms } else { terms }),
                );
                if reads_c {
                    for sum in 0..SUMS {
                        let old = destinations.get::<V, VECTORS>(*end.add(sum));
                        for vector in 0..VECTORS {
                            totals[sum][vector] = old.at(vector).read_unaligned().times(V::splat(self.beta));
                        }
                    }
                } else if terms > 0 {
                    let source = self.next_source::<V, VECTORS, READS>(sources);
                    for sum in 0..SUMS {
                        let factor = V::splat(take(&mut self.coefficients));
                        for vector in 0..VECTORS {
                            totals[sum][vector] = source[vector].times(factor);
                        }
                    }
                }
                while self.rows != end {
                    let source = self.next_source::<V, VECTORS, READS>(sources);
                    for vector in 0..VECTORS {
                        let value = source[vector];
                        for sum in 0..SUMS {
                            let factor = V::splat(*self.coefficients.add(sum));
                            totals[sum][vector] = value.multiply_add(factor, totals[sum][vector]);
                        }
                    }
                    self.coefficients = self.coefficients.add(SUMS);
                }
                if shape.ends_in_pairs {
                    for sum in 0..SUMS {
                        self.pair(totals[sum], destinations);
                    }
                } else {
                    for sum in 0..SUMS {
                        destinations.get::<V, VECTORS>(take(&mut self.rows)).write(totals[sum]);
                    }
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
