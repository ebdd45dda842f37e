//! The loops over the tiles of a pass, with all the sums of a tile in registers.
//!
//! There is a small function for each shape of tile, width of strip and kind of vector. A pass holds the number of its
//! shape, and a strip calls through the list for its width and vectors.

#![allow(clippy::needless_range_loop, reason = "the arrays are registers, and only plain loops keep them there")]

use super::table::{ALONE, IN_BUFFER, Pass};
use super::tiles::{Home, Shape};
use super::vector::{Vector, Vectors};

/// For a number of terms that is not compiled in.
const ANY: usize = 0;
/// What a tile reads: either B or the buffer; both, which takes longer; or [folded](Shape::folds_sources) rows of B.
const ONE: u8 = 0;
const BOTH: u8 = 1;
const FOLDED: u8 = 2;
/// Or it is a [butterfly](Shape::is_butterfly).
const BUTTERFLY: u8 = 3;

/// Runs a pass on a strip. The strip lies inside B, C and the buffer, and the CPU has the loop's instructions.
pub(super) type Loop<T> = unsafe fn(&Strip<'_, T>, &Pass);

/// The instructions that loops are compiled with.
pub(super) trait Instructions {
    /// # Safety
    /// See [`Loop`].
    unsafe fn run<
        V: Vector<Element: Vectors>,
        const VECTORS: usize,
        const SUMS: usize,
        const TERMS: usize,
        const READS: u8,
    >(
        strip: &Strip<'_, V::Element>,
        pass: &Pass,
    );
}

macro_rules! instructions {
    ($name:ident $(, $attribute:meta)?) => {
        pub(super) struct $name;

        impl Instructions for $name {
            $(#[$attribute])?
            unsafe fn run<V: Vector<Element: Vectors>, const VECTORS: usize, const SUMS: usize, const TERMS: usize, const READS: u8>(
                strip: &Strip<'_, V::Element>,
                pass: &Pass,
            ) {
                let rows = strip.rows.wrapping_add(pass.first_row);
                let mut strip = Strip { rows, coefficients: strip.coefficients.wrapping_add(pass.first_coefficient), ..*strip };
                // SAFETY: the caller's promise.
                unsafe {
                    if READS == BUTTERFLY {
                        strip.butterflies::<V, VECTORS>(pass);
                    } else {
                        strip.pass::<V, VECTORS, SUMS, TERMS, READS>(pass);
                    }
                }
            }
        }
    };
}
#[cfg(target_arch = "x86_64")]
instructions!(Avx512, target_feature(enable = "avx512f"));
instructions!(Fma, cfg_attr(any(target_arch = "x86", target_arch = "x86_64"), target_feature(enable = "fma")));
instructions!(Baseline);

macro_rules! shapes {
    ($(($reads:ident, $sums:literal, $terms:expr),)*) => {
        /// What each loop reads, and its sums and terms. Of those that fit a shape, the first is the fastest.
        const SHAPES: &[(u8, usize, usize)] = &[$(($reads, $sums, $terms)),*];

        /// The loops in the order of [`SHAPES`].
        pub(super) const fn loops<I: Instructions, V: Vector<Element: Vectors>, const VECTORS: usize>() -> [Loop<V::Element>; SHAPES.len()] {
            [$(
                // Short sums spend as long on their loop as in it. Only the usual strips get the code to do without.
                if const { VECTORS >= 4 && size_of::<V>() >= 32 } {
                    I::run::<V, VECTORS, $sums, { $terms }, $reads>
                } else {
                    I::run::<V, VECTORS, $sums, ANY, $reads>
                }
            ),*]
        }
    };
}
shapes! {
    (BUTTERFLY, 2, ANY),
    (ONE, 1, 1), (ONE, 1, 2), (ONE, 1, 3), (ONE, 1, 4), (ONE, 1, 6), (ONE, 2, 2), (ONE, 3, 2), (ONE, 4, 2), (ONE, 4, 3),
    (BOTH, 1, 3), (BOTH, 1, 4),
    (FOLDED, 1, 2), (FOLDED, 1, 3), (FOLDED, 1, 4), (FOLDED, 2, 2), (FOLDED, 2, 3), (FOLDED, 3, 3), (FOLDED, 3, 4),
    (ONE, 1, ANY), (ONE, 2, ANY), (ONE, 3, ANY), (ONE, 4, ANY),
    (BOTH, 1, ANY), (BOTH, 2, ANY), (BOTH, 3, ANY), (BOTH, 4, ANY),
    (FOLDED, 1, ANY), (FOLDED, 2, ANY), (FOLDED, 3, ANY), (FOLDED, 4, ANY),
}

/// The place of a shape's loop among the [`loops`].
pub(super) fn number_of(shape: Shape, has_beta: bool) -> usize {
    let reads = match shape {
        Shape { is_butterfly: true, .. } => BUTTERFLY,
        Shape { folds_sources: true, .. } => FOLDED,
        Shape { sources: None, .. } => BOTH,
        _ => ONE,
    };
    let reads_c = has_beta && shape.destinations == Home::C;
    let fits = |&(its_reads, sums, terms): &(u8, usize, usize)| {
        (its_reads, sums) == (reads, shape.sums.into()) && (terms == ANY || terms == shape.terms as usize && !reads_c)
    };
    SHAPES.iter().position(fits).expect("a tile has one to four sums")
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
pub(super) struct Rows {
    pub start: *mut u8,
    pub stride: usize,
    /// The bytes from the first vector of a row to its last.
    pub to_last: usize,
}

impl Rows {
    #[inline(always)]
    fn get<V, const VECTORS: usize>(self, row: u32) -> Row<V, VECTORS> {
        Row { first: self.start.wrapping_add(row as usize * self.stride).cast(), to_last: self.to_last }
    }
}

/// Some columns of a panel, and a place in the table.
#[derive(Clone, Copy)]
pub(super) struct Strip<'a, T> {
    /// By [`Home`]. If the array were in here, indexing it would keep the other fields out of registers.
    pub homes: &'a [Rows; 3],
    pub beta: T,
    pub has_beta: bool,
    pub rows: *const u32,
    pub coefficients: *const T,
}

impl<T: Vectors> Strip<'_, T> {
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
                let (second, factor) = (take(&mut self.rows), V::splat(take(&mut self.coefficients)));
                if second != ALONE {
                    let second: [V; VECTORS] = usual.get(second).read();
                    for vector in 0..VECTORS {
                        values[vector] = second[vector].multiply_add(factor, values[vector]);
                    }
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
    unsafe fn butterflies<V: Vector<Element = T>, const VECTORS: usize>(&mut self, &Pass { tiles, shape, .. }: &Pass) {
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

    /// A number of `TERMS` implies that C is not read.
    #[inline(always)]
    unsafe fn pass<
        V: Vector<Element = T>,
        const VECTORS: usize,
        const SUMS: usize,
        const TERMS: usize,
        const READS: u8,
    >(
        &mut self,
        &Pass { tiles, shape, .. }: &Pass,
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
