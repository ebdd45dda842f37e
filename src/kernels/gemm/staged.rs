//! Products that pass through this thread's buffer a block at a time: those that are large, widened or portable, and
//! those whose B is stored across C. Each sum keeps its order, so the bits are those of the direct route.

use super::compiled::Pointers;
use super::descriptor::Problem;
use super::nest::{Args, Nest, Update};
use crate::base::error::Result;
use crate::base::scalar::{Format, Precision, Scalar};
use crate::base::target::has_fma;
use crate::compile::mapped::Entry;
use crate::kernels::custom::TileKernel;
use crate::kernels::plan::Prefetch;
use crate::math::program::Start;
use crate::matrix::pack;
use crate::matrix::strided::Strided;
use crate::system::buffer::with_buffer;

/// The most rows, columns and terms in a block. With f64, a block of B and one of sums fit a second-level cache.
const LARGEST: [usize; 3] = [144, 96, 128];

/// The size of every block. The last block of rows or columns overlaps its neighbour, so none is ragged.
#[derive(Clone, Copy)]
pub(super) struct Blocks {
    rows: usize,
    columns: usize,
    depth: usize,
    copies_a: bool,
    /// In the buffer, the rows and columns are rounded up to whole tiles of this size.
    tile: (usize, usize),
}

/// What adds the product of two blocks to the sums.
#[derive(Clone, Copy)]
pub(super) enum Multiplier {
    /// It runs [`Blocks::nest`].
    Generated(Entry),
    Portable,
    /// The blocks are those that were made for it.
    Custom(TileKernel),
}

/// One call, on the matrices of the product that runs.
struct Work<'a> {
    problem: &'a Problem,
    blocks: Blocks,
    multiplier: Multiplier,
    matrices: [Strided; 3],
    args: &'a Args,
    buffer: *mut u8,
}

impl Blocks {
    pub fn new(problem: &Problem) -> Self {
        let sizes = problem.oriented_sizes();
        let [rows, columns, depth] = [0, 1, 2].map(|at| sizes[at].div_ceil(sizes[at].div_ceil(LARGEST[at]).max(1)));
        // Whole vectors, where a row is cut anyway.
        let columns = columns.next_multiple_of(16).min(sizes[1]);
        Self { rows, columns, depth, copies_a: !problem.has_terms() || !problem.suits_direct_access(), tile: (1, 1) }
    }

    pub fn for_micro_kernel(problem: &Problem, kernel: &TileKernel) -> Self {
        let [m, n, k] = problem.oriented_sizes();
        let (rows, columns) =
            (kernel.mc.next_multiple_of(kernel.rows), (2 * LARGEST[1]).next_multiple_of(kernel.columns));
        // Blocks of even size overlap least.
        let even = |total: usize, most: usize, side: usize| {
            total.div_ceil(total.div_ceil(most).max(1)).next_multiple_of(side).min(total)
        };
        let (rows, columns) = (even(m, rows, kernel.rows), even(n, columns, kernel.columns));
        Self { rows, columns, depth: even(k, kernel.kc, 1), copies_a: true, tile: (kernel.rows, kernel.columns) }
    }

    /// The rows and columns that a block takes in the buffer.
    fn padded(&self) -> (usize, usize) {
        (self.rows.next_multiple_of(self.tile.0), self.columns.next_multiple_of(self.tile.1))
    }

    /// A block's product, as a sum of as many products as it has terms.
    pub fn nest(&self, problem: &Problem) -> Nest {
        let [a, b, sums] = self.places(problem, std::ptr::null_mut());
        let a = if self.copies_a { a } else { problem.views([std::ptr::null(); 3])[0] };
        Nest {
            precision: problem.accumulation,
            m: self.rows,
            n: self.columns,
            k: 1,
            down: [a.down, b.down, sums.down],
            a_across: a.across,
            is_swapped: false,
            update: Update::Continue,
            prefetch: Prefetch::None,
        }
    }

    /// Where the blocks of A, B and the sums are in the buffer.
    fn places(&self, problem: &Problem, buffer: *mut u8) -> [Strided; 3] {
        let ((rows, columns), across) = (self.padded(), problem.accumulation.bytes());
        let sums = Strided { start: buffer, down: columns * across, across };
        let b = sums.at(rows, 0);
        [Strided { down: self.depth * across, ..b.at(self.depth, 0) }, b, sums]
    }

    /// # Safety
    /// The pointers and `args` describe valid matrices of `problem`, which has terms.
    pub unsafe fn run(self, problem: &Problem, multiplier: Multiplier, pointers: Pointers, args: &Args) -> Result<()> {
        #[cfg_attr(any(target_arch = "x86", target_arch = "x86_64"), target_feature(enable = "fma"))]
        unsafe fn fused(work: &Work<'_>) {
            // SAFETY: the caller's promise.
            unsafe { work.by_type::<true>() }
        }
        let (rows, columns) = self.padded();
        let elements = (rows + self.depth) * columns + rows * self.depth;
        with_buffer(elements * problem.accumulation.bytes(), |buffer| {
            let work = Work { problem, blocks: self, multiplier, matrices: problem.views(pointers), args, buffer };
            // SAFETY: the caller's promise; the buffer holds the three blocks, and the CPU has the feature.
            unsafe { if has_fma() { fused(&work) } else { work.by_type::<false>() } }
        })
    }
}

#[inline(always)]
fn multiply_add<S: Scalar, const FUSED: bool>(a: S, b: S, c: S) -> S {
    if FUSED { a.fused(b, c) } else { a * b + c }
}

#[inline(always)]
fn convert<From: Scalar, To: Scalar>(value: From) -> To {
    To::from_f64(value.into())
}

/// In all of these, `T` is the type of the matrices and `S` that of the sums. The promises are those of `Blocks::run`.
impl Work<'_> {
    #[inline(always)]
    unsafe fn by_type<const FUSED: bool>(&self) {
        // SAFETY: the types are the problem's.
        unsafe {
            match (self.problem.precision, self.problem.accumulation) {
                (Precision::F32, Precision::F32) => self.all_blocks::<f32, f32, FUSED>(),
                (Precision::F32, Precision::F64) => self.all_blocks::<f32, f64, FUSED>(),
                (Precision::F64, _) => self.all_blocks::<f64, f64, FUSED>(),
            }
        }
    }

    #[inline(always)]
    unsafe fn all_blocks<T: Scalar, S: Scalar, const FUSED: bool>(&self) {
        let ([m, n, _], Blocks { rows, columns, .. }) = (self.problem.oriented_sizes(), self.blocks);
        let [alpha, beta] = [self.problem.alpha, self.problem.beta].map(|scalar| S::from_f64(scalar.get()));
        let reads_c = Start::of(self.problem.beta.get()) != Start::Zero;
        let [.., sums] = self.blocks.places(self.problem, self.buffer);
        for first_row in (0..m).step_by(rows) {
            for first_column in (0..n).step_by(columns) {
                let (top, left) = (first_row.min(m - rows), first_column.min(n - columns));
                // SAFETY: the block lies within the matrices, and its entries that are new within C and the sums.
                unsafe {
                    self.sum_block::<T, S, FUSED>(top, left);
                    for row in first_row..top + rows {
                        let c = self.matrices[2].at(row, first_column).start.cast::<T>();
                        let sums = sums.at(row - top, first_column - left).start.cast::<S>();
                        for column in 0..left + columns - first_column {
                            let mut value = alpha * *sums.add(column);
                            if reads_c {
                                value = multiply_add::<S, FUSED>(beta, convert(*c.add(column)), value);
                            }
                            c.add(column).write(convert(value));
                        }
                    }
                }
            }
        }
    }

    /// Leaves in the buffer the sums of the block whose first entry is at (`top`, `left`).
    #[inline(always)]
    unsafe fn sum_block<T: Scalar, S: Scalar, const FUSED: bool>(&self, top: usize, left: usize) {
        let ([.., k], Blocks { rows, columns, depth, copies_a, .. }) = (self.problem.oriented_sizes(), self.blocks);
        let [packed_a, packed_b, sums] = self.blocks.places(self.problem, self.buffer);
        let formats = [Format::of::<T>(), Format::of::<S>()];
        let ([mut a, mut b, _], [a_step, b_step, _]) = (self.matrices, self.problem.oriented(self.args.steps));
        // SAFETY: every block is within its matrix and fits its place in the buffer.
        unsafe {
            sums.start.write_bytes(0, self.blocks.padded().0 * sums.down);
            for _ in 0..self.args.products {
                for first in (0..k).step_by(depth) {
                    let (terms, mut a) = (depth.min(k - first), a.at(top, first));
                    if let Multiplier::Custom(kernel) = &self.multiplier {
                        self.multiply_with(kernel, a, b.at(first, left), terms);
                        continue;
                    }
                    if copies_a {
                        pack::copy(a, packed_a, (rows, terms), formats);
                        a = packed_a;
                    }
                    pack::copy(b.at(first, left), packed_b, (terms, columns), formats);
                    if let Multiplier::Generated(entry) = self.multiplier {
                        let args = Args { products: terms, steps: [a.across, packed_b.down, 0], ..*self.args };
                        entry(a.start, packed_b.start, sums.start, (&raw const args).cast());
                    } else {
                        multiply::<S, FUSED>([a, packed_b, sums], [rows, columns, terms]);
                    }
                }
                (a.start, b.start) = (a.start.wrapping_add(a_step), b.start.wrapping_add(b_step));
            }
        }
    }

    /// Packs a block of A and one of B into the panels that a micro-kernel reads, and adds their product to the sums.
    unsafe fn multiply_with(&self, kernel: &TileKernel, a: Strided, b: Strided, terms: usize) {
        let Blocks { rows, columns, .. } = self.blocks;
        let [packed_a, packed_b, sums] = self.blocks.places(self.problem, self.buffer);
        let (across, format) = (kernel.precision.bytes(), Format { precision: kernel.precision, parts: 1 });
        let pack_panel = |from: Strided, start: *mut u8, used: usize, width: usize| {
            // SAFETY: the block has so many terms and used columns, and its place in the buffer has whole panels.
            unsafe {
                if used < width {
                    start.write_bytes(0, terms * width * across);
                }
                pack::copy(from, Strided { start, down: width * across, across }, (terms, used), [format; 2]);
            }
        };
        for row in (0..rows).step_by(kernel.rows) {
            let start = packed_a.start.wrapping_add(row * terms * across);
            pack_panel(a.at(row, 0).flipped(), start, kernel.rows.min(rows - row), kernel.rows);
        }
        for column in (0..columns).step_by(kernel.columns) {
            pack_panel(b.at(0, column), packed_b.start, kernel.columns.min(columns - column), kernel.columns);
            // SAFETY: the panels have just been packed, and the sums are padded to whole tiles.
            unsafe { kernel.run_down(rows, terms, packed_a.start, packed_b.start, sums.at(0, column)) };
        }
    }
}

/// The portable kernel: adds a product of blocks to the sums.
#[inline(always)]
unsafe fn multiply<S: Scalar, const FUSED: bool>([a, b, sums]: [Strided; 3], [rows, columns, terms]: [usize; 3]) {
    for row in 0..rows {
        // SAFETY: these are entries of the three blocks, and the sums overlap neither factor.
        unsafe {
            let sums = std::slice::from_raw_parts_mut(sums.at(row, 0).start.cast::<S>(), columns);
            for term in 0..terms {
                let factor = *a.at(row, term).start.cast::<S>();
                let b = std::slice::from_raw_parts(b.at(term, 0).start.cast::<S>(), columns);
                for (sum, &b) in sums.iter_mut().zip(b) {
                    *sum = multiply_add::<S, FUSED>(factor, b, *sum);
                }
            }
        }
    }
}

/// C = beta·C.
///
/// # Safety
/// The last pointer is to a valid C of `problem`.
pub(super) unsafe fn scale(problem: &Problem, pointers: Pointers) {
    unsafe fn entries<T: Scalar>(c: Strided, rows: usize, columns: usize, beta: f64) {
        for entry in (0..rows).flat_map(|row| (0..columns).map(move |column| c.at(row, column).start.cast::<T>())) {
            // SAFETY: an entry of C. A product of two f32 is exact in f64, so it is rounded only once.
            unsafe {
                entry.write(T::from_f64(if Start::of(beta) == Start::Zero { 0.0 } else { beta * entry.read().into() }))
            };
        }
    }
    let ([m, n, _], beta) = (problem.oriented_sizes(), problem.beta.get());
    if m == 0 || n == 0 || Start::of(beta) == Start::Stored {
        return;
    }
    let [.., c] = problem.views(pointers);
    // SAFETY: the caller's promise, and the type is the problem's.
    unsafe {
        match problem.precision {
            Precision::F32 => entries::<f32>(c, m, n, beta),
            Precision::F64 => entries::<f64>(c, m, n, beta),
        }
    }
}
