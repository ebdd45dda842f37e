//! Keeps temporaries within the type's range (rule 7) by scaling them with powers of two, which changes no digit.
//!
//! A temporary's *size* is the most that it can be when no entry of B exceeds 1. Its *gain* is the largest factor on a
//! path from it to C. A large size overflows before C does, and a large gain magnifies what underflow has lost. The
//! accuracy check bounds their product, so a size near 1 mends either.

use super::Program;
use super::whole::power_of_two_below;
use crate::base::error::Result;
use crate::system::room::try_filled;

/// Half of the 2¹⁰ in rule 7. The rest covers rounding.
const MOST_GROWTH: f64 = 512.0;
const WHAT: &str = "the range check";

impl Program {
    /// Each value's size.
    fn sizes(&self) -> Result<Vec<f64>> {
        let mut sizes = try_filled(WHAT, 1.0, self.values())?;
        for (index, sum) in self.sums().enumerate() {
            let terms = sum.terms().map(|term| term.coefficient.abs() * sizes[term.source as usize]);
            sizes[self.inputs + index] = terms.sum();
        }
        Ok(sizes)
    }

    /// Each value's gain.
    fn gains(&self) -> Result<Vec<f64>> {
        let mut gains = try_filled(WHAT, 0.0f64, self.values())?;
        for (index, sum) in self.sums().enumerate().rev() {
            let gain = if sum.row.is_some() { 1.0 } else { gains[self.inputs + index] };
            for term in sum.terms() {
                let source = &mut gains[term.source as usize];
                *source = source.max(gain * term.coefficient.abs());
            }
        }
        Ok(gains)
    }

    /// The most that a size or gain may be in a program for the same product as this plain one.
    pub fn range_limit(&self) -> Result<f64> {
        let sizes = self.sizes()?;
        let rows = self.sums().zip(&sizes[self.inputs..]).filter(|(sum, _)| sum.row.is_some());
        Ok(MOST_GROWTH * rows.fold(1.0f64, |largest, (_, &size)| largest.max(size)))
    }

    /// Scales the temporaries that are past `limit`. Nothing changes if that would cost a coefficient its digits.
    pub fn keep_in_range(&mut self, limit: f64) -> Result<()> {
        if self.temporaries() == 0 {
            return Ok(());
        }
        let (sizes, gains) = (self.sizes()?, self.gains()?);
        let mut divisors = try_filled(WHAT, 1.0, self.values())?;
        for (value, sum) in (self.inputs..).zip(self.sums()) {
            let is_past_limit = sizes[value] > limit || gains[value] > limit;
            if sum.row.is_none() && is_past_limit && sizes[value].is_normal() {
                divisors[value] = power_of_two_below(sizes[value]);
            }
        }
        if divisors.iter().all(|&divisor| divisor == 1.0) {
            return Ok(());
        }

        let mut scaled = try_filled(WHAT, 0.0, self.coefficients.len())?;
        for (value, sum) in (self.inputs..).zip(self.sums()) {
            for (position, term) in (sum.first_term..).zip(sum.terms()) {
                let factor = divisors[term.source as usize] / divisors[value];
                scaled[position] = self.precision.round(term.coefficient * factor);
                if scaled[position] / factor != term.coefficient {
                    return Ok(());
                }
            }
        }
        self.coefficients = scaled;
        Ok(())
    }
}
