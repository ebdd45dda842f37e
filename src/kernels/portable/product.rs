//! Runs a product's tiles on one strip of columns after another, with all the sums of a tile in registers.
//!
//! A panel gets the widest vectors that the CPU has and that its rows fill. Where a row does not end with a whole
//! vector, the last vector overlaps the one before it.

use std::hint::select_unpredictable;
use std::ops::Range;

use super::tiles::{IN_BUFFER, Pass, Tiles};
use super::vector::{Array, Vector, Vectors};
use crate::base::error::Result;
use crate::base::target::{Target, has_fma};
use crate::compile::mapped::Mapped;
use crate::compile::panel::{Panel, Place};
use crate::kernels::strategy::Body;
use crate::math::program::{NewValues, Program};

/// The most vectors in a strip. With the factors, two such sums fit 16 registers, and four fit 32.
const MOST_VECTORS: usize = 5;

pub(super) struct ProductBody<T> {
    tiles: Tiles<T>,
    beta: T,
    /// The best that the CPU has.
    instructions: Target,
}

impl<T: Vectors> ProductBody<T> {
    pub fn new(program: &Program) -> Result<Self> {
        let instructions = Target::detect();
        let most_sums = if matches!(instructions, Target::Avx512 | Target::Neon) { 4 } else { 2 };
        Ok(Self { tiles: Tiles::new(program, most_sums)?, beta: T::from_f64(program.beta), instructions })
    }

    fn vector_bytes(&self) -> usize {
        match self.instructions {
            Target::Avx512 => 64,
            Target::Avx2 => 32,
            _ => 16,
        }
    }
}

impl<T: Vectors> Body for ProductBody<T> {
    fn buffer_bytes(&self) -> usize {
        self.tiles.buffer_rows * MOST_VECTORS * self.vector_bytes()
    }

    fn update(&mut self, values: NewValues<'_>) {
        self.tiles.update(values);
    }

    unsafe fn run(&self, _: &Mapped, panel: &Panel, _: Range<usize>) {
        // SAFETY: the caller's promise. The CPU has each arm's instructions, and a row has at least one of its vectors.
        unsafe {
            match (self.vector_bytes().min(panel.columns * size_of::<T>()), has_fma()) {
                #[cfg(target_arch = "x86_64")]
                (64.., _) => self.with_avx512(panel),
                #[cfg(target_arch = "x86_64")]
                (32.., _) => self.with_fma::<T::Bits256>(panel),
                (16.., true) => self.with_fma::<T::Bits128<true>>(panel),
                (16.., false) => self.all_strips::<T::Bits128<false>>(panel),
                (_, true) => self.with_fma::<Array<T, 1, true>>(panel),
                (_, false) => self.all_strips::<Array<T, 1, false>>(panel),
            }
        }
    }
}

/// The promises of these are those of [`Body::run`], and that the CPU has `V` and the panel is at least one `V` wide.
impl<T: Vectors> ProductBody<T> {
    #[cfg(target_arch = "x86_64")]
    #[target_feature(enable = "avx512f")]
    unsafe fn with_avx512(&self, panel: &Panel) {
        // SAFETY: the caller's promise.
        unsafe { self.all_strips::<T::Bits512>(panel) }
    }

    #[cfg_attr(any(target_arch = "x86", target_arch = "x86_64"), target_feature(enable = "fma"))]
    unsafe fn with_fma<V: Vector<Element = T>>(&self, panel: &Panel) {
        // SAFETY: the caller's promise.
        unsafe { self.all_strips::<V>(panel) }
    }

    #[inline(always)]
    unsafe fn all_strips<V: Vector<Element = T>>(&self, panel: &Panel) {
        let mut first = 0;
        while first < panel.columns {
            // The last two strips share what is left, so that the last has a whole vector to overlap.
            let vectors = match (panel.columns - first).div_ceil(V::LANES) {
                left if left <= MOST_VECTORS => left,
                left => MOST_VECTORS.min(left.div_ceil(2)),
            };
            let columns = (vectors * V::LANES).min(panel.columns - first);
            let moved = |place: Place| Place { start: place.start.wrapping_add(first * size_of::<T>()), ..place };
            let mut strip = Strip {
                b: moved(panel.places[0]),
                c: moved(panel.places[1]),
                buffer: panel.buffer,
                last_vector: (columns - V::LANES) * size_of::<T>(),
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

/// Some columns of a panel, and how far the table has been walked for them.
struct Strip<T> {
    b: Place,
    c: Place,
    buffer: *mut u8,
    /// Bytes from the strip's start to its last vector, in B and C.
    last_vector: usize,
    beta: T,
    rows: *const u32,
    coefficients: *const T,
}

impl<T: Vectors> Strip<T> {
    #[inline(always)]
    unsafe fn all_passes<V: Vector<Element = T>, const VECTORS: usize>(&mut self, passes: &[Pass]) {
        for pass in passes {
            // SAFETY: the caller's promise.
            unsafe {
                match pass.sums {
                    1 => self.pass::<V, VECTORS, 1>(pass),
                    2 => self.pass::<V, VECTORS, 2>(pass),
                    3 => self.pass::<V, VECTORS, 3>(pass),
                    _ => self.pass::<V, VECTORS, 4>(pass),
                }
            }
        }
    }

    /// Where the vectors of a row are: in the buffer, or else in `matrix`.
    #[inline(always)]
    fn locate<V, const VECTORS: usize>(&self, row: u32, matrix: Place) -> [*mut V; VECTORS] {
        let is_in_buffer = row & IN_BUFFER != 0;
        let in_buffer = self.buffer.cast::<V>().wrapping_add((row & !IN_BUFFER) as usize * VECTORS);
        let in_matrix = matrix.start.wrapping_add((row as usize).wrapping_mul(matrix.stride)).cast::<V>();
        let mut vectors = [select_unpredictable(is_in_buffer, in_buffer, in_matrix); VECTORS];
        let last = select_unpredictable(is_in_buffer, (VECTORS - 1) * size_of::<V>(), self.last_vector);
        for (index, vector) in vectors.iter_mut().enumerate().skip(1) {
            *vector = vector.wrapping_byte_add(if index + 1 == VECTORS { last } else { index * size_of::<V>() });
        }
        vectors
    }

    #[inline(always)]
    #[allow(clippy::needless_range_loop, reason = "the arrays are registers, and are indexed alike")]
    unsafe fn pass<V: Vector<Element = T>, const VECTORS: usize, const SUMS: usize>(&mut self, pass: &Pass) {
        let terms = pass.terms as usize;
        // SAFETY: the table has these rows and coefficients next. It names only rows of B and C, and rows of the buffer
        // that an earlier tile has written.
        unsafe {
            for _ in 0..pass.tiles {
                let destinations = self.rows.add(terms);
                let mut totals = [[V::splat(T::default()); VECTORS]; SUMS];
                if self.beta != T::default() {
                    for sum in 0..SUMS {
                        let row = *destinations.add(sum);
                        if row & IN_BUFFER == 0 {
                            let old = self.locate::<V, VECTORS>(row, self.c);
                            for vector in 0..VECTORS {
                                totals[sum][vector] = old[vector].read_unaligned().times(V::splat(self.beta));
                            }
                        }
                    }
                }
                for term in 0..terms {
                    let source = self.locate::<V, VECTORS>(*self.rows.add(term), self.b);
                    for vector in 0..VECTORS {
                        let value = source[vector].read_unaligned();
                        for sum in 0..SUMS {
                            let factor = V::splat(*self.coefficients.add(sum));
                            totals[sum][vector] = value.multiply_add(factor, totals[sum][vector]);
                        }
                    }
                    self.coefficients = self.coefficients.add(SUMS);
                }
                for sum in 0..SUMS {
                    let destination = self.locate::<V, VECTORS>(*destinations.add(sum), self.c);
                    for vector in 0..VECTORS {
                        destination[vector].write_unaligned(totals[sum][vector]);
                    }
                }
                self.rows = destinations.add(SUMS);
            }
        }
    }
}
