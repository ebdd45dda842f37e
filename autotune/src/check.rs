//! Checks a result against sums in twice the precision of `f64`, by the library's accuracy contract.

use std::fmt;

use fsspmdm::{Operator, Precision, Scalar};

use crate::options::Scaling;
use crate::units::rounded;

/// Columns that are summed side by side, so that B is read along its rows.
const BLOCK: usize = 256;

/// Everything that a result depends on.
pub struct Inputs<'a, T> {
    pub a: &'a Operator,
    pub scaling: Scaling<T>,
    pub n: usize,
    pub b: &'a [T],
    /// What C held. It is not read if beta is 0.
    pub c: &'a [T],
    /// The contract's much tighter bound for ordinary data applies.
    pub is_random: bool,
    pub is_plain: bool,
}

/// The largest error among the entries, and the most that is allowed; both in ε.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Bound {
    pub error: f64,
    pub limit: f64,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Verdict {
    /// Relative to |alpha·A|·|B| + |beta·C|.
    pub by_entry: Bound,
    /// Relative to the 1-norm of alpha·A's row times max|B|, plus |beta·C|; for random data only.
    pub by_row: Option<Bound>,
    /// Entries that are finite where they should not be, or the reverse.
    pub misplaced: usize,
    /// Entries that should be exact, because they come from whole numbers, and are not.
    pub inexact: usize,
    /// Entries that have no bound, because they or the sums on the way may leave the type's range.
    pub overflowed: usize,
}

impl Verdict {
    pub fn holds(&self) -> bool {
        self.misplaced == 0
            && self.inexact == 0
            && self.by_row.iter().chain([&self.by_entry]).all(|bound| bound.error <= bound.limit)
    }
}

impl fmt::Display for Verdict {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let show = |Bound { error, limit }, scale| {
            let error = if error < 1e6 { rounded(error) } else { format!("{error:.1e}") };
            format!("{error} ε of {scale} (limit {limit:.0})")
        };
        write!(f, "{}", show(self.by_entry, "|alpha·A|·|B| + |beta·C|"))?;
        self.by_row.iter().try_for_each(|&bound| write!(f, ", {}", show(bound, "the row's norm")))?;
        let counts = [
            (self.misplaced, "wrongly finite, infinite or NaN"),
            (self.inexact, "inexact despite whole numbers"),
            (self.overflowed, "that overflow, unchecked"),
        ];
        counts.iter().filter(|count| count.0 > 0).try_for_each(|(count, what)| write!(f, "; entries {what}: {count}"))
    }
}

/// A sum of products as `high + low`, and the sum of their sizes.
///
/// Unlike a `twofloat::TwoFloat`, it is not renormalised after each term, which would take several times the operations.
#[derive(Clone, Copy, Default)]
struct Sum {
    high: f64,
    low: f64,
    size: f64,
    reads_non_finite: bool,
}

impl Sum {
    /// Adds `(factor.0 + factor.1)·value`. Sizes count as at least `tiny`, because underflow has no relative bound.
    fn add(&mut self, factor: (f64, f64), value: f64, tiny: f64) {
        let product = factor.0 * value;
        let sum = self.high + product;
        let taken = sum - self.high;
        self.low += (self.high - (sum - taken)) + (product - taken) + factor.0.mul_add(value, -product);
        self.low += factor.1 * value;
        self.high = sum;
        self.size += factor.0.abs().max(tiny) * value.abs();
        self.reads_non_finite |= !value.is_finite();
    }
}

/// The largest power of two that divides a number other than zero.
fn unit(value: f64) -> f64 {
    let (size, bits) = (value.abs(), value.abs().to_bits());
    let is_power_of_two = bits.trailing_zeros() >= f64::MANTISSA_DIGITS - 1;
    if is_power_of_two { size } else { size - f64::from_bits(bits & (bits - 1)) }
}

impl<T: Scalar> Inputs<'_, T> {
    pub fn check(&self, result: &[T]) -> Verdict {
        let (amplification, tiny, huge) = match T::PRECISION {
            Precision::F32 => (1024.0, f32::MIN_POSITIVE.into(), f32::MAX.into()),
            Precision::F64 => (131072.0, f64::MIN_POSITIVE, f64::MAX),
        };
        let (alpha, beta, n): (f64, f64, _) = (self.scaling.alpha.into(), self.scaling.beta.into(), self.n);
        let k = self.a.shape().1 as f64;
        let sizes_in_b = self.b.iter().map(|&value| f64::abs(value.into()));
        let largest_b = sizes_in_b.filter(|size| size.is_finite()).fold(0.0, f64::max);
        let (mut by_entry, mut by_row, mut misplaced, mut overflowed) = (0.0f64, 0.0f64, 0, 0);
        let is_b_whole = self.b.iter().all(|&value| f64::fract(value.into()) == 0.0);
        let (significand, mut inexact) = (2.0 / T::PRECISION.epsilon(), 0);

        let matrix = self.a.factors().next().expect("an operator has a factor");
        let norms = matrix.outer_iterator().map(|row| row.data().iter().map(|value| (alpha * value).abs()).sum());
        let range_factor = 1024.0 * norms.fold(1.0, f64::max);
        let mut sums = Vec::with_capacity(BLOCK);
        for (row, entries) in matrix.outer_iterator().enumerate() {
            let terms = || entries.iter().filter(|entry| alpha != 0.0 && *entry.1 != 0.0);
            let norm: f64 = terms().map(|entry| (alpha * entry.1).abs().max(tiny)).sum();
            let row_unit = terms().map(|entry| unit(alpha) * unit(*entry.1)).fold(huge, f64::min);
            for first in (0..n).step_by(BLOCK) {
                sums.clear();
                sums.resize(BLOCK.min(n - first), Sum::default());
                let mut add = |factor, values: &[T]| {
                    sums.iter_mut().zip(values).for_each(|(sum, &value)| sum.add(factor, value.into(), tiny));
                };
                for (column, &value) in terms() {
                    add((alpha * value, alpha.mul_add(value, -(alpha * value))), &self.b[column * n + first..]);
                }
                if beta != 0.0 {
                    add((beta, 0.0), &self.c[row * n + first..]);
                }
                for (sum, at) in sums.iter().zip(row * n + first..) {
                    let found: f64 = result[at].into();
                    let error = ((found - sum.high) - sum.low).abs();
                    let from_c = if beta == 0.0 { 0.0 } else { (beta * self.c[at].into()).abs() };
                    if sum.reads_non_finite {
                        misplaced += usize::from(found.is_finite());
                    } else if error.is_finite() {
                        let is_c_whole = from_c == 0.0 || unit(beta) * unit(self.c[at].into()) >= row_unit;
                        let fits = row_unit >= tiny && (16.0 * norm * largest_b + from_c) / row_unit <= significand;
                        inexact += usize::from(is_b_whole && is_c_whole && fits && error > 0.0);
                        let error = (error - range_factor * tiny).max(0.0);
                        by_entry = by_entry.max(error / (sum.size + tiny));
                        by_row = by_row.max(error / (norm * largest_b + from_c + tiny));
                    } else if range_factor * largest_b + from_c < huge {
                        misplaced += 1;
                    } else {
                        overflowed += 1;
                    }
                }
            }
        }
        let bound = |error, limit| Bound { error: error / T::PRECISION.epsilon(), limit };
        Verdict {
            by_entry: bound(by_entry, if self.is_plain { 0.0 } else { amplification } + k + 2.0),
            by_row: self.is_random.then(|| bound(by_row, 32.0 + k.sqrt())),
            misplaced,
            inexact,
            overflowed,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The verdict on `found` as 2·(b₀ + b₁ + 0·b₂) - 1.
    fn verdict(b: [f64; 3], found: f64, is_random: bool) -> Verdict {
        verdict_with_c(b, 1.0, found, is_random)
    }

    /// The same with `c` in place of 1.
    fn verdict_with_c(b: [f64; 3], c: f64, found: f64, is_random: bool) -> Verdict {
        let a = Operator::from_entries((1, 3), [(0, 0, 1.0), (0, 1, 1.0), (0, 2, 0.0)]).unwrap();
        let scaling = Scaling { alpha: 2.0, beta: -1.0 };
        Inputs { a: &a, scaling, n: 1, b: &b, c: &[c], is_random, is_plain: false }.check(&[found])
    }

    #[test]
    fn errors_below_one_rounding_are_seen() {
        assert_eq!(verdict([0.5, f64::EPSILON / 64.0, 0.0], 0.0, true).by_entry.error, 1.0 / 64.0);
    }

    #[test]
    fn random_data_is_held_to_the_tighter_bound() {
        let found = 3.0 + 1000.0 * f64::EPSILON;
        assert!(verdict([0.5, 1.5, 1.0], found, false).holds() && !verdict([0.5, 1.5, 1.0], found, true).holds());
        assert!(!verdict([1.0; 3], 3.000001, false).holds());
    }

    #[test]
    fn whole_numbers_must_be_exact() {
        // The row's unit is 2, and the rule covers only a C that is a multiple of it.
        let inexact = |b, c, found| verdict_with_c(b, c, found, false).inexact;
        assert_eq!(inexact([1.0; 3], 2.0, 2.0f64.next_up()), 1);
        assert_eq!(inexact([1.0; 3], 2.0, 2.0), 0);
        assert_eq!(inexact([0.5, 1.5, 1.0], 2.0, 2.0f64.next_up()), 0);
        assert_eq!(inexact([1.0; 3], 1.0, 3.0f64.next_up()), 0);
    }

    #[test]
    fn overflow_is_excused_only_near_the_end_of_the_range() {
        assert_eq!(verdict([f64::MAX / 8192.0, 1.0, 1.0], f64::INFINITY, false).misplaced, 1);
        assert_eq!(verdict([f64::MAX / 2048.0, 1.0, 1.0], f64::INFINITY, false).overflowed, 1);
    }

    #[test]
    fn only_the_right_entries_may_be_non_finite() {
        assert!(verdict([1.0, f64::NAN, 1.0], f64::NAN, false).holds());
        assert!(verdict([1.0, 1.0, f64::NAN], 3.0, false).holds());
        assert_eq!(verdict([1.0, f64::NAN, 1.0], 3.0, false).misplaced, 1);
        assert_eq!(verdict([1.0, 1.0, f64::NAN], f64::NAN, false).misplaced, 1);
        assert_eq!(verdict([f64::MAX, 1.0, 1.0], f64::INFINITY, false).overflowed, 1);
    }
}
