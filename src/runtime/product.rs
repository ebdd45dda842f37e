//! The checked calls of C = alpha·A·B + beta·C, and the short cuts that keep the smallest of them fast.

use std::ops::Range;

use super::compiled::Call;
use super::engine::{Engine, Threads};
use super::history::History;
use crate::base::error::{Error, Result};
use crate::base::scalar::{Element, Format};
use crate::compile::mapped::Entry;
use crate::math::program::NewValues;
use crate::matrix::signature::{Given, Signature};
use crate::matrix::storage::{Storage, check_length};
use crate::matrix::strided::Strided;
use crate::matrix::view::{Input, MatMut, MatRef, Output};
use crate::system::caches::Caches;
use crate::system::room::try_filled;

pub(crate) struct Product {
    direct: Option<(Entry, *const u8)>,
    /// Kept if there is a kernel for streaming.
    history: Option<History>,
    /// The elements that slices for B and C need; more than any slice has if the layout is not fixed.
    extents: (usize, usize),
    /// The storage of B and C in the signature, at hand.
    storages: [Storage; 2],
    signature: Signature,
    engine: Engine,
    /// If any layout is admitted, the same for just the typical one.
    typical: Option<Box<Product>>,
}

// SAFETY: `direct` points into `engine`, which the product owns and changes only through `&mut self`.
unsafe impl Send for Product {}
// SAFETY: as above; kernels write only to their arguments.
unsafe impl Sync for Product {}

impl Product {
    /// The engine must have been made for this signature, whose operands are B and C.
    pub fn new(signature: &Signature, engine: Engine, typical: Option<Box<Self>>) -> Box<Self> {
        let [b, c] = [0, 1].map(|operand| signature.operands[operand].storage);
        let mut product = Box::new(Self {
            direct: None,
            history: engine.streaming.as_ref().map(|_| History::new()),
            extents: if signature.is_fixed { (b.extent(), c.extent()) } else { (usize::MAX, usize::MAX) },
            storages: [b, c],
            signature: signature.clone(),
            engine,
            typical,
        });
        product.find_direct();
        product
    }

    fn find_direct(&mut self) {
        self.direct = if self.storages[1].extent() > 0 { self.engine.usual.direct() } else { None };
    }

    pub fn code_bytes(&self) -> usize {
        self.engine.code_bytes() + self.typical.as_ref().map_or(0, |typical| typical.code_bytes())
    }

    /// Replaces the coefficients of a variable program.
    pub fn update(&mut self, values: NewValues<'_>) {
        if let Some(typical) = &mut self.typical {
            typical.update(values);
        }
        self.engine.update(values);
        self.find_direct();
    }

    #[inline(always)]
    pub fn execute<T: Element>(&self, b: Input<'_, T>, c: Output<'_, T>, threads: Threads) -> Result<()> {
        match (b, c) {
            (Input::Slice(b), Output::Slice(c))
                if threads == Threads::Caller && b.len() >= self.extents.0 && c.len() >= self.extents.1 =>
            {
                // SAFETY: the slices are long enough, and the borrows keep them apart.
                unsafe { self.execute_raw(b.as_ptr(), c.as_mut_ptr()) }
            }
            (b, c) => self.execute_checked(b, c, threads),
        }
    }

    /// # Safety
    /// B and C are valid in the handle's fixed layout, and do not overlap.
    #[inline(always)]
    pub unsafe fn execute_raw<T: Element>(&self, b: *const T, c: *mut T) -> Result<()> {
        debug_assert_eq!(Format::of::<T>(), self.signature.format);
        let (b, c) = (b.cast(), c.cast::<u8>());
        // SAFETY: the caller's promise.
        unsafe {
            if let Some((kernel, constants)) = self.direct
                && self.history.as_ref().is_none_or(|history| history.is_scratch(b, c))
            {
                kernel(constants, b, c, std::ptr::null());
                return Ok(());
            }
            self.execute_fixed(b, c)
        }
    }

    #[inline(never)]
    unsafe fn execute_fixed(&self, b: *const u8, c: *mut u8) -> Result<()> {
        let steps = self.history.as_ref().and_then(|history| history.steps(b, c));
        if let (Some((kernel, constants)), None) = (self.direct, steps) {
            // SAFETY: the caller's promise.
            unsafe { kernel(constants, b, c, std::ptr::null()) };
            return Ok(());
        }
        if !self.signature.is_fixed {
            return Err(Error::NeedsFixedLayout);
        }
        // SAFETY: the caller's promise.
        unsafe { self.engine.run(&Call { steps, ..self.call(&self.storages, b, c) }, Threads::Caller) }
    }

    #[inline]
    fn call(&self, [of_b, of_c]: &[Storage; 2], b: *const u8, c: *const u8) -> Call<2> {
        let element = self.signature.format.bytes();
        let matrices = [Strided::new(b, of_b, element), Strided::new(c, of_c, element)];
        Call { matrices, columns: if of_c.rows == 0 { 0 } else { of_c.columns }, steps: None }
    }

    fn execute_checked<T: Element>(&self, b: Input<'_, T>, c: Output<'_, T>, threads: Threads) -> Result<()> {
        let ((b_start, b), (c_start, c)) = (b.given("B")?, c.given("C")?);
        if let Some(typical) = &self.typical
            && threads == Threads::Caller
            && b.is_exactly(&typical.storages[0])
            && c.is_exactly(&typical.storages[1])
        {
            // SAFETY: B and C are in that layout, and the borrows keep them apart.
            return unsafe { typical.execute_raw(b_start, c_start) };
        }
        let n = self.columns_of(b, c, self.storages.map(|storage| storage.rows));
        let storages = [self.signature.admit::<T>(0, "B", n, b)?, self.signature.admit::<T>(1, "C", n, c)?];
        // SAFETY: B and C are as large as their storage says, and the borrows keep them apart.
        unsafe {
            if self.signature.is_fixed && threads == Threads::Caller {
                return self.execute_raw(b_start, c_start);
            }
            self.engine.run(&self.call(&storages, b_start.cast(), c_start.cast()), threads)
        }
    }

    /// The number of columns that a call means, whose two operands have so many rows.
    #[inline]
    fn columns_of(&self, b: Given, c: Given, [b_rows, c_rows]: [usize; 2]) -> usize {
        match (b, c) {
            _ if self.signature.is_fixed => self.storages[0].columns,
            (Given::View(view), _) | (_, Given::View(view)) => view.columns,
            (Given::Slice(b_len), Given::Slice(c_len)) => {
                b_len.checked_div(b_rows).or(c_len.checked_div(c_rows)).unwrap_or(0)
            }
        }
    }

    pub fn execute_with_packer<T: Element>(
        &self,
        pack: &mut dyn FnMut(Range<usize>, &mut [T]),
        c: Output<'_, T>,
    ) -> Result<()> {
        let ((c_start, c), k) = (c.given("C")?, self.storages[0].rows);
        let n = self.columns_of(c, c, [self.storages[1].rows; 2]);
        let whole_c = self.signature.admit::<T>(1, "C", n, c)?;
        if whole_c.extent() == 0 {
            return Ok(());
        }
        // Half of the second-level cache is left to A and C.
        let cached_columns = Caches::of_this_machine().second / 2 / (k.max(1) * size_of::<T>());
        let width = if self.signature.is_fixed { n } else { cached_columns.clamp(1, 512).next_multiple_of(16).min(n) };
        let mut panel = try_filled("a panel of B", T::default(), k.saturating_mul(width))?;
        for first in (0..n).step_by(width) {
            let columns = width.min(n - first);
            let panel = &mut panel[..k * columns];
            pack(first..first + columns, panel);
            let start = c_start.wrapping_add(first * whole_c.steps().1);
            // SAFETY: these columns are part of C, which is borrowed.
            let part =
                unsafe { MatMut::from_raw_parts(start, (whole_c.rows, columns), whole_c.order, whole_c.leading) }?;
            self.execute_checked(MatRef::new(panel, k, columns)?.into(), part.into(), Threads::Caller)?;
        }
        Ok(())
    }

    /// `count` products on matrices that follow each other in `b` and `c`.
    pub fn execute_batch<T: Element>(&self, count: usize, b: &[T], c: &mut [T], threads: Threads) -> Result<()> {
        if !self.signature.is_fixed {
            return Err(Error::NeedsFixedLayout);
        }
        let [of_b, of_c] = &self.storages;
        check_length("the batch of B", b.len(), of_b.extent(), count, of_b.batch_step())?;
        check_length("the batch of C", c.len(), of_c.extent(), count, of_c.batch_step())?;
        // A step that is never taken may be of any size.
        let steps = self.storages.map(|storage| storage.batch_step().wrapping_mul(size_of::<T>()));
        let first = Call { steps: Some(steps), ..self.call(&self.storages, b.as_ptr().cast(), c.as_mut_ptr().cast()) };
        // SAFETY: each member lies inside the slices, and no two share an entry of C.
        unsafe { self.engine.run_batch(&first, count, threads) }
    }
}
