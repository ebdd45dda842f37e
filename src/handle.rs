//! The handle: a compiled product with a fixed A.

use std::fmt;
use std::marker::PhantomData;
use std::ops::Range;

use num_complex::Complex;

use crate::base::error::{Error, Result};
use crate::base::scalar::{Element, Scalar};
use crate::math::program::{NewValues, Scaling};
use crate::matrix::operator::Operator;
use crate::matrix::view::{Input, Output};
use crate::runtime::engine::Threads;
use crate::runtime::product::Product;
use crate::system::room::try_with_capacity;
use crate::tuning::report::Report;

const CREATED_REAL: &str = "the new values are complex, but the handle was created with a real A";

/// C = alpha·A·B + beta·C, compiled for one A. It is `Send + Sync`, and any number of threads may execute at once.
///
/// ```
/// use fsspmdm::{FsSpmdm, Layout, MatRef, Operator};
///
/// let a = Operator::from_dense(MatRef::new(&[2.0, 0.0, -1.0, 1.0], 2, 2)?)?;
/// let op = FsSpmdm::<f64>::create(&a, Layout::packed(3))?;
/// let (b, mut c) = ([1.0, 2.0, 3.0, 4.0, 6.0, 8.0], [0.0; 6]);
/// op.execute(&b, &mut c)?;
/// assert_eq!(c, [2.0, 4.0, 6.0, 3.0, 4.0, 5.0]);
/// op.destroy();
/// # Ok::<(), fsspmdm::Error>(())
/// ```
pub struct FsSpmdm<T> {
    pub(crate) product: Product,
    pub(crate) report: Report,
    /// What a handle with replaceable values was created from.
    pub(crate) pattern: Option<(Operator, Scaling)>,
    pub(crate) element: PhantomData<T>,
}

impl<T: Element> FsSpmdm<T> {
    /// Computes C = alpha·A·B + beta·C on the calling thread. B and C are slices in the handle's layout, or views.
    #[inline]
    pub fn execute<'b, 'c>(&self, b: impl Into<Input<'b, T>>, c: impl Into<Output<'c, T>>) -> Result<()> {
        self.product.execute(b.into(), c.into(), Threads::Caller)
    }

    /// Like [`execute`](Self::execute), with the same bits, on the current rayon pool.
    /// A product too small to gain from threads runs on the caller's.
    pub fn par_execute<'b, 'c>(&self, b: impl Into<Input<'b, T>>, c: impl Into<Output<'c, T>>) -> Result<()> {
        self.product.execute(b.into(), c.into(), Threads::Pool)
    }

    /// Computes `count` products. A [streaming plan](Report::streaming_plan) prefetches each during the one before.
    ///
    /// The matrices follow each other in `b` and `c`: each takes its leading dimension times its number of rows
    /// (or of columns, if column-major). The layout must be fixed.
    ///
    /// ```
    /// # use fsspmdm::{FsSpmdm, Layout, Operator};
    /// let a = Operator::from_entries((1, 1), [(0, 0, 3.0)])?;
    /// let mut c = [0.0; 4];
    /// FsSpmdm::<f64>::create(&a, Layout::packed(2))?.execute_batch(2, &[1.0, 2.0, 3.0, 4.0], &mut c)?;
    /// assert_eq!(c, [3.0, 6.0, 9.0, 12.0]);
    /// # Ok::<(), fsspmdm::Error>(())
    /// ```
    pub fn execute_batch(&self, count: usize, b: &[T], c: &mut [T]) -> Result<()> {
        self.product.execute_batch(count, b, c, Threads::Caller)
    }

    /// Like [`execute_batch`](Self::execute_batch), with the same bits, on the current rayon pool.
    pub fn par_execute_batch(&self, count: usize, b: &[T], c: &mut [T]) -> Result<()> {
        self.product.execute_batch(count, b, c, Threads::Pool)
    }

    /// Like [`execute`](Self::execute), for a B that the library cannot read as it lies.
    ///
    /// `pack(columns, panel)` writes those columns of B to `panel`, row by row with no gaps. Each panel is used while it
    /// is in the cache, and B is never whole. A handle with a fixed layout takes all of B as one panel, and that layout
    /// must store it like that.
    ///
    /// ```
    /// # use fsspmdm::{FsSpmdm, Layout, Operator};
    /// let a = Operator::from_entries((1, 1), [(0, 0, 3.0)])?;
    /// let (bytes, mut c) = ([1u8, 2, 3], [0.0; 3]);
    /// let widen = |columns: std::ops::Range<usize>, panel: &mut [f32]| {
    ///     panel.iter_mut().zip(&bytes[columns]).for_each(|(entry, &byte)| *entry = byte.into());
    /// };
    /// FsSpmdm::<f32>::create(&a, Layout::about(64))?.execute_with_packer(widen, &mut c)?;
    /// assert_eq!(c, [3.0, 6.0, 9.0]);
    /// # Ok::<(), fsspmdm::Error>(())
    /// ```
    pub fn execute_with_packer<'c>(
        &self,
        mut pack: impl FnMut(Range<usize>, &mut [T]),
        c: impl Into<Output<'c, T>>,
    ) -> Result<()> {
        self.product.execute_with_packer(&mut pack, c.into())
    }

    /// Like [`execute`](Self::execute), for callers that have only pointers. The layout must be fixed.
    ///
    /// # Safety
    /// `b` and `c` are aligned and point at matrices in the handle's layout, initialised unless alpha or beta keeps them from
    /// being read. During the call nothing
    /// writes the entries of B, and nothing else reads or writes the entries of C.
    #[inline(always)]
    pub unsafe fn execute_raw(&self, b: *const T, c: *mut T) -> Result<()> {
        // SAFETY: the caller's promise.
        unsafe { self.product.execute_raw(b, c) }
    }

    /// Replaces A by one with the same stored pattern, without compiling or timing.
    /// The handle must have been created with [`Builder::updatable`](crate::Builder::updatable).
    pub fn update(&mut self, a: &Operator) -> Result<()> {
        let (own, _) = self.updatable()?;
        if !own.has_pattern_of(a) {
            return Err(Error::Update("the new operator has another pattern"));
        }
        if own.is_complex() {
            let mut parts = try_with_capacity("the new values", 2 * a.stored_entries())?;
            parts.extend(a.entries().flat_map(|(_, _, value)| [value.re, value.im]));
            return self.replace_values(&parts);
        }
        if a.is_complex() {
            return Err(Error::Update(CREATED_REAL));
        }
        self.replace_values(a.only_factor().data())
    }

    /// Like [`update`](Self::update), from the stored values alone: row by row, each in column order, as in CSR.
    /// If the handle was created with a complex A, each real part is followed by its imaginary part.
    ///
    /// ```
    /// # use fsspmdm::{FsSpmdm, Layout, Operator};
    /// let a = Operator::from_entries((1, 2), [(0, 0, 1.0), (0, 1, 0.0)])?;
    /// let mut op = FsSpmdm::<f64>::builder(&a, Layout::packed(1)).updatable().create()?;
    /// op.update_values(&[2.0, 5.0])?;
    /// let mut c = [0.0];
    /// op.execute(&[1.0, 10.0], &mut c)?;
    /// assert_eq!(c, [52.0]);
    /// # Ok::<(), fsspmdm::Error>(())
    /// ```
    pub fn update_values(&mut self, values: &[T::Real]) -> Result<()> {
        self.replace_values(values)
    }

    /// Like [`update_values`](Self::update_values), for a handle that was created with a complex A.
    pub fn update_complex_values(&mut self, values: &[Complex<T::Real>]) -> Result<()> {
        if !self.updatable()?.0.is_complex() {
            return Err(Error::Update(CREATED_REAL));
        }
        // SAFETY: a complex number is laid out as an array of its two parts.
        self.replace_values::<T::Real>(unsafe { std::slice::from_raw_parts(values.as_ptr().cast(), 2 * values.len()) })
    }

    fn updatable(&self) -> Result<&(Operator, Scaling)> {
        self.pattern.as_ref().ok_or(Error::Update("the handle was not created as updatable"))
    }

    fn replace_values<V: Scalar>(&mut self, values: &[V]) -> Result<()> {
        let (a, scaling) = self.updatable()?;
        scaling.check_values(a, values)?;
        self.product.update(NewValues { alpha: scaling.alpha, values: V::numbers(values) });
        Ok(())
    }

    /// A's rows and columns: M and K.
    pub fn shape(&self) -> (usize, usize) {
        self.report.shape
    }

    /// Every candidate with its time, the structure found in A, and what was kept.
    pub fn report(&self) -> &Report {
        &self.report
    }

    /// Frees the handle and its code, as dropping it does.
    pub fn destroy(self) {}
}

impl<T> fmt::Debug for FsSpmdm<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("FsSpmdm")
            .field("shape", &self.report.shape)
            .field("plan", &self.report.plan)
            .finish_non_exhaustive()
    }
}
