//! A complex operator as a real one, which the real kernels apply to interleaved complex rows.
//!
//! A·B is Re A·B + Im A·(iB), and a real number scales both parts of a complex one alike. So the real form has two
//! columns for each of A's: the real parts read a row of B, and the imaginary parts the same row times i, which the copy
//! of B puts after it. In a chain, the factors before the last complex one likewise follow each row of their result
//! with i times that row, which is -Im A·B + Re A·(iB).

use std::sync::Arc;

use super::Operator;
use super::factor::Factor;
use crate::base::error::{Result, within_limit};
use crate::base::scalar::Precision;

fn has_imaginary_values(factor: &Factor) -> bool {
    factor.imaginary.iter().flatten().any(|&part| part != 0.0)
}

impl Operator {
    /// Whether any entry has an imaginary part other than zero.
    pub(crate) fn has_imaginary_values(&self) -> bool {
        self.factors.iter().any(|factor| has_imaginary_values(factor))
    }

    /// The real M×2K operator. With `keeps_zeros`, it stores both parts of every entry.
    pub(crate) fn real_form(&self, precision: Precision, keeps_zeros: bool) -> Result<Self> {
        // This is checked here so that the errors speak of A itself.
        self.check_range(precision, self.entries().map(|(_, _, value)| value.re))?;
        self.check_range(precision, self.entries().map(|(_, _, value)| value.im))?;
        within_limit("the number of entries in a complex A", self.stored_entries(), Self::MAX_ENTRIES / 2)?;

        let last_complex = self.factors.iter().rposition(|factor| has_imaginary_values(factor)).unwrap_or(0);
        let mut factors = self.factors.clone();
        for (index, factor) in self.factors[..=last_complex].iter().enumerate() {
            let (rows, columns) = factor.real.shape();
            within_limit("the number of columns in a complex A", columns, Self::MAX_DIMENSION / 2)?;
            let rows_for_each = if index < last_complex { 2 } else { 1 };
            let entries = factor.entries().flat_map(move |(row, column, value)| {
                let (row, column) = (rows_for_each * row, 2 * column);
                let block = [(0, 0, value.re), (0, 1, value.im), (1, 0, -value.im), (1, 1, value.re)];
                let used = block.into_iter().take(2 * rows_for_each).filter(move |entry| keeps_zeros || entry.2 != 0.0);
                used.map(move |(down, across, part)| (row + down, column + across, part.into()))
            });
            factors[index] = Arc::new(Factor::new((rows_for_each * rows, 2 * columns), entries, false)?);
        }
        Ok(Self { factors })
    }
}
