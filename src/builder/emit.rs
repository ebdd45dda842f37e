//! A product as source text.

use super::Builder;
use crate::base::error::{Error, Result, within_limit};
use crate::base::scalar::Scalar;
use crate::emit::{self, Options, Parameter, Subject};
use crate::matrix::layout::Layout;
use crate::system::float_mode::with_default_float_mode;

impl<T: Scalar> Builder<'_, T> {
    /// The product as [source text](crate::emit) that gives the bits of a handle with these options.
    ///
    /// alpha, beta and the summation count. The layout, target and plan do not, so every machine writes the same.
    pub fn emit(&self, options: &Options) -> Result<String> {
        options.check()?;
        if self.updatable {
            return Err(Error::Emit("A's values become constants, so it cannot be updatable"));
        }
        if self.accumulation != T::PRECISION {
            return Err(Error::Emit("a kernel sums in the type of B and C; emit one for f64 instead"));
        }
        let ((m, k), entries) = (self.a.shape(), self.a.stored_entries());
        within_limit("the number of entries, rows and columns to emit", entries + m + k, emit::MAX_SIZE)?;
        let signature = &Layout::any(1).resolve::<T>((m, k))?;
        with_default_float_mode(|| {
            let (program, alpha, beta): (_, f64, f64) =
                (&self.program()?.0.program, self.alpha.re.into(), self.beta.re.into());
            let summary = format!("C = {alpha:?} A B + {beta:?} C, where A is {m} x {k} with {entries} entries.");
            emit::print(&Subject { program, signature, parameters: Parameter::of_product(), summary }, options)
        })
    }
}
