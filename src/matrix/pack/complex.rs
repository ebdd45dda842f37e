//! Copies of complex panels that multiply the entries, and add rows times i, on the way.
//!
//! No multiplication is fused with an addition, so the bits are the same on every CPU.

use std::ops::Neg;

use crate::base::scalar::{Format, Precision, Scalar};
use crate::matrix::preparation::Change;
use crate::matrix::strided::Strided;

/// Copies a complex matrix whose rows or columns are contiguous into contiguous rows, and makes the change.
///
/// # Safety
/// `from` is valid for `shape` elements, and `to` for as many rows as the change makes of them. They do not overlap.
pub(crate) unsafe fn copy_changed(from: Strided, to: Strided, shape: (usize, usize), format: Format, change: Change) {
    #[cfg(target_arch = "x86_64")]
    #[target_feature(enable = "avx2")]
    unsafe fn with_avx2(panel: Rows, precision: Precision, change: Change) {
        // SAFETY: the caller's promise.
        unsafe { panel.copy(precision, change) }
    }

    let own_rows = Strided { down: change.rows_for_each() * to.down, ..to };
    let mut panel = Rows { from, to: own_rows, times_i: own_rows.moved(to.down), shape };
    // SAFETY: the caller's promise, and the CPU has the feature.
    unsafe {
        if from.across != format.bytes() && shape.1 > 1 {
            super::copy(from, own_rows, shape, [format; 2]);
            panel.from = own_rows;
        }
        #[cfg(target_arch = "x86_64")]
        if std::arch::is_x86_feature_detected!("avx2") {
            return with_avx2(panel, format.precision, change);
        }
        panel.copy(format.precision, change);
    }
}

/// Matrices with contiguous rows, of which the first two may be the same. Its methods need those that they use to be
/// valid for `shape` complex numbers.
#[derive(Clone, Copy)]
struct Rows {
    from: Strided,
    to: Strided,
    times_i: Strided,
    shape: (usize, usize),
}

trait Part: Scalar + Neg<Output = Self> {}
impl Part for f32 {}
impl Part for f64 {}

impl Rows {
    #[inline(always)]
    unsafe fn copy(self, precision: Precision, change: Change) {
        // SAFETY: the caller's promise.
        unsafe {
            match (precision, change.adds_rows_times_i) {
                (Precision::F32, false) => self.multiply::<f32, false>(change),
                (Precision::F32, true) => self.multiply::<f32, true>(change),
                (Precision::F64, false) => self.multiply::<f64, false>(change),
                (Precision::F64, true) => self.multiply::<f64, true>(change),
            }
        }
    }

    #[inline(always)]
    unsafe fn multiply<T: Part, const TIMES_I: bool>(self, change: Change) {
        // SAFETY: the caller's promise.
        unsafe {
            let Some(factor) = change.factor else { return self.map::<T, TIMES_I>(|value| value) };
            let (re, im) = (T::from_f64(factor.re), T::from_f64(factor.im));
            if factor.re == 0.0 {
                // A zero must not turn an infinite part into NaN.
                self.map::<T, TIMES_I>(|[x, y]| [-im * y, im * x]);
            } else {
                self.map::<T, TIMES_I>(|[x, y]| [re * x + -im * y, re * y + im * x]);
            }
        }
    }

    #[inline(always)]
    unsafe fn map<T: Part, const TIMES_I: bool>(self, function: impl Fn([T; 2]) -> [T; 2] + Copy) {
        let (rows, columns) = self.shape;
        let (fours, twos) = (columns / 4 * 4, columns / 2 * 2);
        // SAFETY: the caller's promise, and every chunk lies inside its row.
        unsafe {
            if columns == 1 {
                return (0..rows).for_each(|row| self.map_chunk::<T, TIMES_I, 1>(row, 0, function));
            }
            for row in 0..rows {
                for chunk in 0..columns / 4 {
                    self.map_chunk::<T, TIMES_I, 4>(row, 4 * chunk, function);
                }
                if twos > fours {
                    self.map_chunk::<T, TIMES_I, 2>(row, fours, function);
                }
                if columns > twos {
                    self.map_chunk::<T, TIMES_I, 1>(row, twos, function);
                }
            }
        }
    }

    /// `N` entries of a row, which the compiler turns into vectors.
    #[inline(always)]
    unsafe fn map_chunk<T: Part, const TIMES_I: bool, const N: usize>(
        self,
        row: usize,
        column: usize,
        function: impl Fn([T; 2]) -> [T; 2],
    ) {
        let chunk =
            |matrix: Strided| matrix.at(row, 0).start.cast::<[T; 2]>().wrapping_add(column).cast::<[[T; 2]; N]>();
        // SAFETY: the caller's promise.
        unsafe {
            let mut values = chunk(self.from).read();
            for value in &mut values {
                *value = function(*value);
            }
            chunk(self.to).write(values);
            if TIMES_I {
                for value in &mut values {
                    *value = [-value[1], value[0]];
                }
                chunk(self.times_i).write(values);
            }
        }
    }
}
