//! A user's micro-kernel as the library calls it: without its type, and on row-major tiles.

use crate::base::error::{Error, Result};
use crate::base::scalar::{Precision, Scalar};
use crate::matrix::storage::Order;
use crate::matrix::strided::Strided;

type Untyped = super::MicroKernelFn<u8>;

#[derive(Clone, Copy, Debug)]
pub(crate) struct TileKernel {
    pub name: &'static str,
    pub precision: Precision,
    /// Of a row-major tile.
    pub rows: usize,
    pub columns: usize,
    pub mc: usize,
    pub kc: usize,
    pub is_forced: bool,
    function: Untyped,
    /// A column-major tile of A·B is a row-major one of Bᵀ·Aᵀ.
    exchanges_factors: bool,
}

impl TileKernel {
    pub fn new<T: Scalar>(
        name: &'static str,
        (mr, nr): (usize, usize),
        order: Order,
        function: super::MicroKernelFn<T>,
    ) -> Self {
        let exchanges_factors = order == Order::ColumnMajor;
        let (rows, columns) = if exchanges_factors { (nr, mr) } else { (mr, nr) };
        // SAFETY: functions that differ only in the types that their pointers point at are called alike.
        let function = unsafe { std::mem::transmute::<super::MicroKernelFn<T>, Untyped>(function) };
        let (precision, mc, kc, is_forced) = (T::PRECISION, 256, 256, false);
        Self { name, precision, rows, columns, mc, kc, is_forced, function, exchanges_factors }
    }

    /// Refuses sums of another type than the kernel's.
    pub fn check_sums(&self, sums: Precision) -> Result<()> {
        if sums == self.precision {
            return Ok(());
        }
        let why = format!("it works in {}, but the sums are to be {sums}", self.precision);
        Err(Error::MicroKernel { name: self.name.into(), why })
    }

    /// # Safety
    /// `a` has `steps` times `rows` numbers, `b` as many times `columns`, and `c` is a row-major tile. `steps` is not 0.
    #[inline]
    pub unsafe fn run(&self, steps: usize, a: *const u8, b: *const u8, c: *mut u8, leading: usize) {
        let (first, second) = if self.exchanges_factors { (b, a) } else { (a, b) };
        // SAFETY: the caller's promise, and the user's.
        unsafe { (self.function)(steps, first, second, c, leading) }
    }

    /// Adds a product to one strip of `sums`, for so many rows rounded up to whole tiles. The panels of A for those
    /// tiles follow each other.
    ///
    /// # Safety
    /// As for [`run`](Self::run), for each tile.
    pub unsafe fn run_down(&self, rows: usize, steps: usize, a: *const u8, b: *const u8, sums: Strided) {
        let element = self.precision.bytes();
        for first in (0..rows).step_by(self.rows) {
            let panel = a.wrapping_add(first * steps * element);
            // SAFETY: the caller's promise.
            unsafe { self.run(steps, panel, b, sums.at(first, 0).start, sums.down / element) };
        }
    }
}
