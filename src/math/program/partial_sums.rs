//! Gives long sums partial sums, where adding the terms one by one could break rule 1.
//!
//! Rounding errors usually cancel, and grow like the root of their number. But terms that are equal, to the last digit
//! of the running total, round the same way every time, and a B with a large mean makes the terms as equal as their
//! coefficients are. Such a sum of n terms is cut into √n parts of √n terms, which bounds its error by √n ε on any data.

use super::{Program, Sum, Term};
use crate::base::error::Result;
use crate::system::room::{try_filled, try_reserve};

const WHAT: &str = "partial sums";

impl Program {
    /// The same product, with every sum short enough.
    pub fn with_partial_sums(self) -> Result<Self> {
        let allowed = 32.0 + (self.inputs as f64).sqrt();
        let mut long_sums = Vec::new();
        for (index, sum) in self.sums().enumerate() {
            // Each term's rounding costs ε/2 at most.
            let is_always_within = sum.sources.len() as f64 / 2.0 <= allowed;
            if !is_always_within && self.likely_error(&sum)? > allowed {
                try_reserve(WHAT, &mut long_sums, 1)?;
                long_sums.push(index);
            }
        }
        if long_sums.is_empty() { Ok(self) } else { self.cut(&long_sums) }
    }

    /// In ε of the sum's norm, with a margin of several standard deviations: the errors within a group of equal
    /// coefficients add up, and those of different groups are independent.
    fn likely_error(&self, sum: &Sum<'_>) -> Result<f64> {
        let norm: f64 = sum.coefficients.iter().map(|coefficient| coefficient.abs()).sum();
        let per_last_digit = 1.0 / (self.precision.epsilon() * norm);
        // Groups are counted by hash. Two that collide only raise the estimate.
        let bits = sum.coefficients.len().ilog2() + 3;
        let mut counts = try_filled(WHAT, 0u32, 1 << bits)?;
        let mut squares = 0.0;
        for coefficient in sum.coefficients {
            let group = (coefficient * per_last_digit) as i64 as u64;
            let count = &mut counts[(group.wrapping_mul(0x9E37_79B9_7F4A_7C15) >> (64 - bits)) as usize];
            squares += 2.0 * f64::from(*count) + 1.0;
            *count += 1;
        }
        Ok(f64::sqrt(squares))
    }

    /// `long_sums` is in rising order.
    fn cut(&self, long_sums: &[usize]) -> Result<Self> {
        let part_length = |sum: &Sum<'_>| sum.sources.len().isqrt() + 1;
        let all_parts: usize = long_sums.iter().map(|&index| part_length(&self.sum(index))).sum();
        let mut program = self.emptied();
        program.reserve(self.len() + all_parts, self.coefficients.len() + all_parts)?;
        let mut new_values = try_filled(WHAT, 0, self.len())?;
        for (index, sum) in self.sums().enumerate() {
            let mut terms = sum.terms().map(|term| match self.producer(term.source) {
                Some(producer) => Term { source: new_values[producer], ..term },
                None => term,
            });
            new_values[index] = if long_sums.binary_search(&index).is_ok() {
                let mut parts = Vec::new();
                for _ in 0..sum.sources.len().div_ceil(part_length(&sum)) {
                    let source = program.push(None, terms.by_ref().take(part_length(&sum)));
                    parts.push(Term { source, coefficient: 1.0 });
                }
                program.push(sum.row, parts)
            } else {
                program.push(sum.row, terms)
            };
        }
        Ok(program)
    }
}
