//! The product by the reference interpreter, for tests and fuzzers.

use super::Builder;
use crate::error::{Error, Result};
use crate::exec::has_fma;
use crate::float_mode::with_default_float_mode;
use crate::program::interpret;
use crate::scalar::Scalar;

impl<T: Scalar> Builder<'_, T> {
    /// Computes slowly what every handle with these options must, bit for bit. B and C are row-major with `n` columns
    /// and no gaps.
    #[doc(hidden)]
    pub fn interpret(&self, n: usize, b: &[T], c: &mut [T]) -> Result<()> {
        let program = with_default_float_mode(|| self.program())?.0.program;
        for (what, rows, found) in [("B", program.inputs, b.len()), ("C", program.outputs, c.len())] {
            if rows.checked_mul(n) != Some(found) {
                return Err(Error::SliceLength { what, shape: (rows, n), found });
            }
        }
        for index in 0..n {
            let column = |matrix: &[T]| matrix.iter().copied().skip(index).step_by(n).collect::<Vec<_>>();
            let mut result = column(c);
            interpret(&program, &column(b), &mut result, has_fma());
            c.iter_mut().skip(index).step_by(n).zip(result).for_each(|(entry, value)| *entry = value);
        }
        Ok(())
    }
}
