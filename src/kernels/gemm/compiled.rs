//! Chooses how a product runs, compiles it and calls it.

use std::sync::Arc;

use bumpalo::Bump;

use super::batch::Batch;
use super::descriptor::Problem;
use super::nest::{Args, Nest, Products, Update};
use super::staged::{Blocks, Multiplier};
use crate::base::error::{Error, Result};
use crate::base::scalar::{Format, Precision};
use crate::base::target::Target;
use crate::compile::core::Core;
use crate::compile::mapped::{Entry, Mapped};
use crate::kernels::custom::TileKernel;
use crate::kernels::linked::{self, LinkedEntry};
use crate::math::program::Start;
use crate::matrix::pack;
use crate::matrix::storage::Order;
use crate::matrix::strided::Strided;
use crate::system::buffer::with_buffer;
use crate::system::caches::Caches;

/// Where both factors are larger than this, blocks of them are worth copying.
fn cached_bytes() -> usize {
    Caches::of_this_machine().middle_bytes()
}

/// The first entries of A, B and C, in the user's order.
pub(crate) type Pointers = [*const u8; 3];

#[derive(Clone, Copy)]
enum Route {
    /// Generated code works on the user's memory.
    Direct { one: Entry, many: Entry },
    /// B is stored across C. One product needs only a copy of B, which is small; a sum of many is staged.
    CopiedB { one: Entry, blocks: Blocks, many: Entry },
    /// Blocks pass through this thread's buffer, to what multiplies them.
    Staged(Blocks, Multiplier),
    /// No code can be generated, but the program has linked a kernel in.
    Linked(LinkedEntry),
}

/// A compiled problem. Each thread has its own copy, on cache lines of its own, so that dispatches never contend.
#[derive(Clone)]
#[repr(align(128))]
pub(crate) struct CompiledGemm {
    pub problem: Problem,
    pub target: Target,
    /// Elements from the first entry of A, B and C to the last.
    pub extents: [usize; 3],
    route: Route,
    args: Args,
    /// Keeps the route's entries alive.
    code: Option<Arc<Mapped>>,
}

impl Problem {
    /// A column-major product runs as its transpose, Cᵀ = Bᵀ·Aᵀ, whose C has contiguous rows.
    fn is_swapped(&self) -> bool {
        self.matrices[2].order == Order::ColumnMajor
    }

    /// The three items in the order of the product that runs.
    pub fn oriented<T>(&self, [a, b, c]: [T; 3]) -> [T; 3] {
        if self.is_swapped() { [b, a, c] } else { [a, b, c] }
    }

    /// m, n and k of the product that runs.
    pub fn oriented_sizes(&self) -> [usize; 3] {
        self.oriented(self.sizes())
    }

    /// A, B and C of the product that runs.
    pub fn views(&self, pointers: Pointers) -> [Strided; 3] {
        self.oriented([0, 1, 2].map(|index| {
            let view = Strided::new(pointers[index], &self.matrices[index], self.precision.bytes());
            if self.is_swapped() { Strided { down: view.across, across: view.down, ..view } } else { view }
        }))
    }

    /// Whether there is anything to multiply.
    pub fn has_terms(&self) -> bool {
        self.alpha.get() != 0.0 && !self.sizes().contains(&0)
    }

    /// Whether generated code can use the matrices where they are, the storage order of B aside, and is fastest so.
    pub(super) fn suits_direct_access(&self) -> bool {
        let element = self.precision.bytes();
        self.accumulation == self.precision
            && self.matrices.iter().all(|matrix| matrix.extent() * element <= Nest::MAX_BYTES)
            && self.matrices[..2].iter().any(|factor| factor.rows * factor.columns * element <= cached_bytes())
    }

    /// The nest that works on A and C in place, if one suits, and whether it needs a copy of B with contiguous rows.
    fn direct_nest(&self) -> Option<(Nest, bool)> {
        let ([m, n, k], [a, b, c]) = (self.oriented_sizes(), self.views([std::ptr::null(); 3]));
        let old = Start::of(self.beta.get());
        let (copies_b, row_bytes) = (b.across != self.precision.bytes(), n * self.precision.bytes());
        let nest = Nest {
            precision: self.precision,
            m,
            n,
            k,
            down: [a.down, if copies_b { row_bytes } else { b.down }, c.down],
            a_across: a.across,
            is_swapped: self.is_swapped(),
            update: Update::Scale { has_alpha: self.alpha.get() != 1.0, old },
            prefetch: self.prefetch,
        };
        let is_copy_small = !copies_b || k * row_bytes <= cached_bytes();
        if self.suits_direct_access() && is_copy_small { Some((nest, copies_b)) } else { None }
    }

    fn steps_in_bytes(&self, batch: Batch) -> [usize; 3] {
        // A step that is never taken may be of any size.
        batch.steps(&self.matrices).map(|step| step.wrapping_mul(self.precision.bytes()))
    }

    /// The code for some functions, unless the target has none or the system refuses to run it.
    fn map(&self, functions: &[(Nest, Products)]) -> Result<Option<Arc<Mapped>>> {
        let (Some(core), arena) = (Core::of(self.target), Bump::new()) else { return Ok(None) };
        let functions: Vec<_> =
            functions.iter().map(|(nest, products)| nest.lower(&arena, core, *products)).collect::<Result<_>>()?;
        match Mapped::new(&functions, self.target, self) {
            Err(Error::ExecutableMemory(_)) => Ok(None),
            mapped => Ok(Some(Arc::new(mapped?))),
        }
    }
}

impl CompiledGemm {
    pub fn compile(problem: Problem) -> Result<Self> {
        let (blocks, has_terms) = (Blocks::new(&problem), problem.has_terms());
        let direct = if has_terms { problem.direct_nest() } else { None };
        let staged = || (blocks.nest(&problem), Products::Many);
        let code = match direct {
            Some((nest, false)) => problem.map(&[(nest, Products::One), (nest, Products::Many)])?,
            Some((nest, true)) => problem.map(&[(nest, Products::One), staged()])?,
            None if has_terms => problem.map(&[staged()])?,
            None => None,
        };
        let route = match (&code, direct) {
            (Some(code), Some((_, false))) => Route::Direct { one: code.entry(0), many: code.entry(1) },
            (Some(code), Some((_, true))) => Route::CopiedB { one: code.entry(0), blocks, many: code.entry(1) },
            (Some(code), None) => Route::Staged(blocks, Multiplier::Generated(code.entry(0))),
            (None, _) => {
                linked::find(&problem.description()).map_or(Route::Staged(blocks, Multiplier::Portable), Route::Linked)
            }
        };
        let target = if has_terms && code.is_none() { Target::Portable } else { problem.target };
        Ok(Self::new(problem, target, route, code))
    }

    pub fn with_micro_kernel(problem: Problem, kernel: TileKernel) -> Result<Self> {
        kernel.check_sums(problem.accumulation)?;
        let route = Route::Staged(Blocks::for_micro_kernel(&problem, &kernel), Multiplier::Custom(kernel));
        Ok(Self::new(problem, problem.target, route, None))
    }

    fn new(problem: Problem, target: Target, route: Route, code: Option<Arc<Mapped>>) -> Self {
        let [alpha, beta] = [problem.alpha, problem.beta].map(|scalar| match problem.precision {
            Precision::F32 => u64::from((scalar.get() as f32).to_bits()).to_le_bytes(),
            Precision::F64 => scalar.get().to_le_bytes(),
        });
        Self {
            problem,
            target,
            extents: problem.matrices.map(|matrix| matrix.extent()),
            route,
            args: Args { alpha, beta, products: 1, steps: problem.steps_in_bytes(Batch::new(1)) },
            code,
        }
    }

    pub fn micro_kernel(&self) -> Option<&'static str> {
        if let Route::Staged(_, Multiplier::Custom(kernel)) = self.route { Some(kernel.name) } else { None }
    }

    pub fn is_linked(&self) -> bool {
        matches!(self.route, Route::Linked(_))
    }

    pub fn code_bytes(&self) -> usize {
        self.code.as_ref().map_or(0, |code| code.bytes())
    }

    /// # Safety
    /// As for [`Gemm::execute_raw`](crate::gemm::Gemm::execute_raw).
    #[inline]
    pub unsafe fn one(&self, a: *const u8, b: *const u8, c: *mut u8) -> Result<()> {
        // SAFETY: the caller's promise, and the code was generated for these matrices and is still mapped.
        unsafe {
            let Route::Direct { one, .. } = self.route else { return self.one_buffered(a, b, c) };
            one(a, b, c, (&raw const self.args).cast());
        }
        Ok(())
    }

    #[inline(never)]
    unsafe fn one_buffered(&self, a: *const u8, b: *const u8, c: *mut u8) -> Result<()> {
        let Route::CopiedB { one, .. } = self.route else {
            // SAFETY: the caller's promise.
            return unsafe { self.sum([a, b, c], Batch::new(1)) };
        };
        let (problem, across) = (&self.problem, self.problem.precision.bytes());
        let ([_, n, k], [a, b, _]) = (problem.oriented_sizes(), problem.views([a, b, c]));
        let format = Format { precision: problem.precision, parts: 1 };
        with_buffer(k * n * across, |start| {
            let [first, second, _] = problem.oriented([a.start, start, c]);
            // SAFETY: as in `one`, and the buffer holds B as the code expects it.
            unsafe {
                pack::copy(b, Strided { start, down: n * across, across }, (k, n), [format; 2]);
                one(first, second, c, (&raw const self.args).cast());
            }
        })
    }

    /// # Safety
    /// As for [`Gemm::execute_batch_raw`](crate::gemm::Gemm::execute_batch_raw).
    pub unsafe fn each(&self, mut pointers: Pointers, batch: Batch) -> Result<()> {
        let is_c_empty = self.extents[2] == 0;
        if is_c_empty {
            return Ok(());
        }
        let args = Args { steps: self.problem.steps_in_bytes(batch), ..self.args };
        for _ in 0..batch.count {
            let [a, b, c] = pointers;
            // SAFETY: as in `one`.
            unsafe {
                match self.route {
                    Route::Direct { one, .. } => one(a, b, c.cast_mut(), (&raw const args).cast()),
                    _ => self.one_buffered(a, b, c.cast_mut())?,
                }
            }
            pointers = [0, 1, 2].map(|index| pointers[index].wrapping_add(args.steps[index]));
        }
        Ok(())
    }

    /// # Safety
    /// As for [`Gemm::execute_reduce_raw`](crate::gemm::Gemm::execute_reduce_raw).
    pub unsafe fn sum(&self, pointers: Pointers, batch: Batch) -> Result<()> {
        let ([a, b, c], [a_step, b_step, _]) = (pointers, self.problem.steps_in_bytes(batch));
        let args = Args { products: batch.count, steps: [a_step, b_step, 0], ..self.args };
        // SAFETY: as in `one`, and generated code is given at least one product.
        unsafe {
            match self.route {
                _ if batch.count == 0 || !self.problem.has_terms() => super::staged::scale(&self.problem, pointers),
                Route::Direct { many, .. } => many(a, b, c.cast_mut(), (&raw const args).cast()),
                Route::CopiedB { blocks, many, .. } => {
                    blocks.run(&self.problem, Multiplier::Generated(many), pointers, &args)?
                }
                Route::Staged(blocks, multiplier) => blocks.run(&self.problem, multiplier, pointers, &args)?,
                Route::Linked(entry) => {
                    let starts = pointers.map(|start| start.cast_mut().cast());
                    let steps = batch.steps(&self.problem.matrices).map(|step| step as isize);
                    entry(batch.count as isize, starts.as_ptr(), steps.as_ptr());
                }
            }
        }
        Ok(())
    }
}
