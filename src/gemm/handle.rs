//! The checked calls into a small-GEMM kernel.

use std::fmt;
use std::marker::PhantomData;
use std::sync::Arc;

use crate::base::error::Result;
use crate::base::scalar::Scalar;
use crate::base::target::Target;
use crate::emit::{self, Options};
use crate::kernels::gemm::{Batch, CompiledGemm, Descriptor};
use crate::matrix::storage::check_length;
use crate::registry;
use crate::system::float_mode::with_default_float_mode;

/// A compiled product, C = alpha·A·B + beta·C. Clones share the code, which lives as long as any of them.
///
/// A call that fails leaves C untouched.
#[derive(Clone)]
pub struct Gemm<T> {
    /// Compiled for `T`.
    pub(super) kernel: Arc<CompiledGemm>,
    element: PhantomData<T>,
}

impl<T: Scalar> Gemm<T> {
    /// The kernel for a descriptor: compiled the first time, and from then on found in the [`registry`].
    #[inline]
    #[track_caller]
    pub fn dispatch(descriptor: &Descriptor) -> Result<Self> {
        Ok(Self::of(registry::dispatch::<T>(descriptor)?))
    }

    /// The kernel must have been compiled for `T`.
    #[inline]
    pub(super) fn of(kernel: Arc<CompiledGemm>) -> Self {
        Self { kernel, element: PhantomData }
    }

    /// The product as [source text](crate::emit) in C or Rust, with the same bits. Its function takes A, B and C.
    pub fn emit(descriptor: &Descriptor, options: &Options) -> Result<String> {
        options.check()?;
        with_default_float_mode(|| emit::print_gemm(&descriptor.target(Target::Portable).resolve::<T>()?, options))
    }

    /// Computes one product. Each slice starts at its matrix's first entry, and may go on past the last.
    #[inline]
    pub fn execute(&self, a: &[T], b: &[T], c: &mut [T]) -> Result<()> {
        self.check_lengths([a.len(), b.len(), c.len()], [1; 3], [0; 3])?;
        // SAFETY: the slices hold the matrices, and `c` is borrowed exclusively.
        unsafe { self.execute_raw(a.as_ptr(), b.as_ptr(), c.as_mut_ptr()) }
    }

    /// Computes Cᵢ = alpha·Aᵢ·Bᵢ + beta·Cᵢ for each product of a [`Batch`], in order.
    pub fn execute_batch(&self, batch: impl Into<Batch>, a: &[T], b: &[T], c: &mut [T]) -> Result<()> {
        let batch = batch.into();
        self.check_lengths([a.len(), b.len(), c.len()], [batch.count; 3], self.steps(batch))?;
        // SAFETY: the slices hold the matrices, and `c` is borrowed exclusively.
        unsafe { self.execute_batch_raw(batch, a.as_ptr(), b.as_ptr(), c.as_mut_ptr()) }
    }

    /// Computes C = alpha·Σ Aᵢ·Bᵢ + beta·C over a [`Batch`]. C is read and written once.
    ///
    /// ```
    /// use fsspmdm::gemm::{Descriptor, Gemm};
    ///
    /// let mut c = [100.0];
    /// let gemm = Gemm::<f32>::dispatch(&Descriptor::new(1, 1, 1).beta(1.0))?;
    /// gemm.execute_reduce(3, &[1.0, 2.0, 3.0], &[4.0, 5.0, 6.0], &mut c)?;
    /// assert_eq!(c, [132.0]);
    /// # Ok::<(), fsspmdm::Error>(())
    /// ```
    pub fn execute_reduce(&self, batch: impl Into<Batch>, a: &[T], b: &[T], c: &mut [T]) -> Result<()> {
        let batch = batch.into();
        self.check_lengths([a.len(), b.len(), c.len()], [batch.count, batch.count, 1], self.steps(batch))?;
        // SAFETY: the slices hold the matrices, and `c` is borrowed exclusively.
        unsafe { self.execute_reduce_raw(batch, a.as_ptr(), b.as_ptr(), c.as_mut_ptr()) }
    }

    /// [`execute`](Self::execute) on raw pointers. It fails only if this thread's buffer cannot grow.
    ///
    /// # Safety
    /// The pointers are aligned for `T`. The entries of A and B are readable unless alpha is 0. Those of C are
    /// writable, initialised unless beta is 0, and apart from those of A and B. During the call, no other thread
    /// writes A or B or touches C. The pointer to a matrix that is empty or never read may be null.
    #[inline]
    pub unsafe fn execute_raw(&self, a: *const T, b: *const T, c: *mut T) -> Result<()> {
        // SAFETY: the caller's promise.
        unsafe { self.kernel.one(a.cast(), b.cast(), c.cast()) }
    }

    /// [`execute_batch`](Self::execute_batch) on raw pointers.
    ///
    /// # Safety
    /// As for [`execute_raw`](Self::execute_raw), for each product.
    pub unsafe fn execute_batch_raw(&self, batch: Batch, a: *const T, b: *const T, c: *mut T) -> Result<()> {
        // SAFETY: the caller's promise.
        unsafe { self.kernel.each([a.cast(), b.cast(), c.cast_const().cast()], batch) }
    }

    /// [`execute_reduce`](Self::execute_reduce) on raw pointers.
    ///
    /// # Safety
    /// As for [`execute_raw`](Self::execute_raw), for C and for each A and B.
    pub unsafe fn execute_reduce_raw(&self, batch: Batch, a: *const T, b: *const T, c: *mut T) -> Result<()> {
        // SAFETY: the caller's promise.
        unsafe { self.kernel.sum([a.cast(), b.cast(), c.cast_const().cast()], batch) }
    }

    /// m, n and k.
    pub fn sizes(&self) -> (usize, usize, usize) {
        self.kernel.problem.sizes().into()
    }

    /// The instruction set that runs: [`Target::Portable`] if executable memory was refused.
    pub fn target(&self) -> Target {
        self.kernel.target
    }

    /// Whether a [linked-in](registry::link) kernel runs, because no code could be generated.
    pub fn is_linked(&self) -> bool {
        self.kernel.is_linked()
    }

    /// The size of the generated code.
    pub fn code_bytes(&self) -> usize {
        self.kernel.code_bytes()
    }

    fn steps(&self, batch: Batch) -> [usize; 3] {
        batch.steps(&self.kernel.problem.matrices)
    }

    #[inline]
    fn check_lengths(&self, found: [usize; 3], counts: [usize; 3], steps: [usize; 3]) -> Result<()> {
        let check = |what, at: usize| check_length(what, found[at], self.kernel.extents[at], counts[at], steps[at]);
        check("A", 0)?;
        check("B", 1)?;
        check("C", 2)
    }
}

/// One line that names everything the kernel was compiled for.
impl<T> fmt::Display for Gemm<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.kernel.problem.fmt(f)?;
        match self.kernel.micro_kernel() {
            Some(name) => write!(f, " micro-kernel={name}"),
            None => Ok(()),
        }
    }
}

impl<T> fmt::Debug for Gemm<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Gemm({self})")
    }
}
