//! The product by the reference interpreter, for tests and fuzzers.

use super::Builder;
use crate::base::error::{Error, Result};
use crate::base::scalar::{Precision, Scalar};
use crate::base::target::has_fma;
use crate::math::program::{Program, interpret};
use crate::system::float_mode::with_default_float_mode;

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
            match program.precision {
                Precision::F32 => interpret_column::<T, f32>(&program, (index, n), b, c),
                Precision::F64 => interpret_column::<T, f64>(&program, (index, n), b, c),
            }
        }
        Ok(())
    }
}

/// Column `index` of `n`, summed in the type `S`.
fn interpret_column<T: Scalar, S: Scalar>(program: &Program, (index, n): (usize, usize), b: &[T], c: &mut [T]) {
    let column = |matrix: &[T]| -> Vec<S> {
        matrix.iter().skip(index).step_by(n).map(|&value| S::from_f64(value.into())).collect()
    };
    let mut result = column(c);
    interpret(program, &column(b), &mut result, has_fma());
    for (entry, value) in c.iter_mut().skip(index).step_by(n).zip(result) {
        *entry = T::from_f64(value.into());
    }
}
