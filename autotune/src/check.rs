//! Checks a result against sums in twice the precision of `f64`, by the library's accuracy contract.
//!
//! Complex numbers are multiplied out, and each part of a result is checked as the real sum that it is.

use std::fmt;

use fsspmdm::{Complex, Element, Operator, Precision, Scalar};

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

/// A real or an imaginary part, of alpha or beta or a product of such parts, that scales a row of B or C.
#[derive(Clone, Copy)]
struct Term {
    /// It is the sum of these two.
    factor: (f64, f64),
    is_imaginary: bool,
    /// The largest power of two that divides it.
    unit: f64,
}

impl Term {
    /// The parts of a number that are not zero.
    fn parts(Complex { re, im }: Complex<f64>) -> impl Iterator<Item = Self> + Clone {
        let parts = [(re, false), (im, true)].into_iter().filter(|part| part.0 != 0.0);
        parts.map(|(value, is_imaginary)| Self { factor: (value, 0.0), is_imaginary, unit: unit(value) })
    }

    /// The exact product of two [`parts`](Self::parts).
    fn times(self, other: Self) -> Self {
        let sign = if self.is_imaginary && other.is_imaginary { -1.0 } else { 1.0 };
        let (x, y) = (sign * self.factor.0, other.factor.0);
        let is_imaginary = self.is_imaginary != other.is_imaginary;
        Self { factor: (x * y, x.mul_add(y, -(x * y))), is_imaginary, unit: self.unit * other.unit }
    }

    /// What its factor multiplies to give one part of its product with `value`.
    fn source<T: Element>(self, value: T, part: usize) -> f64 {
        let Complex { re, im } = value.to_complex();
        if self.is_imaginary { [-im, re][part] } else { [re, im][part] }
    }
}

/// The largest errors so far, in the units of a [`Verdict`] times ε, and its counts.
#[derive(Default)]
struct Tally {
    by_entry: f64,
    by_row: f64,
    misplaced: usize,
    inexact: usize,
    overflowed: usize,
}

/// What the check of every row needs to know about the type and the whole product.
struct Scale {
    tiny: f64,
    huge: f64,
    largest_b: f64,
    is_b_whole: bool,
    /// 2¹⁰·S in rule 7, or 2¹²·S with a complex alpha.
    range_factor: f64,
}

impl<T: Element> Inputs<'_, T> {
    const PARTS: usize = if T::IS_COMPLEX { 2 } else { 1 };

    pub fn check(&self, result: &[T]) -> Verdict {
        let (amplification, tiny, huge) = match T::Real::PRECISION {
            Precision::F32 => (1024.0, f32::MIN_POSITIVE.into(), f32::MAX.into()),
            Precision::F64 => (131072.0, f64::MIN_POSITIVE, f64::MAX),
        };
        let (m, k) = self.a.shape();
        let parts_of_b = self.b.iter().flat_map(|value| [value.to_complex().re, value.to_complex().im]);
        let largest_b = parts_of_b.clone().map(f64::abs).filter(|size| size.is_finite()).fold(0.0, f64::max);
        let is_b_whole = parts_of_b.clone().all(|value| value.fract() == 0.0);
        let norms = (0..m).map(|row| self.terms(row).map(|(_, term)| term.factor.0.abs()).sum());
        let Scaling::<Complex<f64>> { alpha, beta } = self.scaling.converted();
        let range_factor = if alpha.im == 0.0 { 1024.0 } else { 4096.0 } * norms.fold(1.0, f64::max);
        let (scale, mut tally) = (Scale { tiny, huge, largest_b, is_b_whole, range_factor }, Tally::default());
        for row in 0..m {
            for part in 0..Self::PARTS {
                self.check_row(row, part, &result[row * self.n..][..self.n], &scale, &mut tally);
            }
        }

        let k = if self.a.is_complex() { 2 * k } else { k } as f64;
        let from_scalars = if alpha.im == 0.0 && beta.im == 0.0 { 0.0 } else { 1.0 };
        let bound = |error, limit| Bound { error: error / T::Real::PRECISION.epsilon(), limit: limit + from_scalars };
        let Tally { by_entry, by_row, misplaced, inexact, overflowed } = tally;
        Verdict {
            by_entry: bound(by_entry, if self.is_plain { 0.0 } else { amplification } + k + 2.0),
            by_row: self.is_random.then(|| bound(by_row, 32.0 + k.sqrt())),
            misplaced,
            inexact,
            overflowed,
        }
    }

    /// A row of alpha·A, with the column of each term.
    fn terms(&self, row: usize) -> impl Iterator<Item = (usize, Term)> {
        let matrix = self.a.factors().next().expect("an operator has a factor");
        let imaginary = self.a.imaginary_parts().next().flatten();
        let (positions, alpha) = (matrix.indptr().outer_inds_sz(row), Term::parts(self.scaling.alpha.to_complex()));
        positions.flat_map(move |at| {
            let entry = Complex::new(matrix.data()[at], imaginary.map_or(0.0, |parts| parts[at]));
            let (column, alpha) = (matrix.indices()[at] as usize, alpha.clone());
            Term::parts(entry).flat_map(move |part| alpha.clone().map(move |scalar| (column, scalar.times(part))))
        })
    }

    /// Checks the real or the imaginary parts of one row of the result.
    fn check_row(&self, row: usize, part: usize, result: &[T], scale: &Scale, tally: &mut Tally) {
        let (&Scale { tiny, huge, largest_b, is_b_whole, range_factor }, n) = (scale, self.n);
        let (beta, significand) = (Term::parts(self.scaling.beta.to_complex()), 2.0 / T::Real::PRECISION.epsilon());
        let norm: f64 = self.terms(row).map(|(_, term)| term.factor.0.abs().max(tiny)).sum();
        let row_unit = self.terms(row).map(|(_, term)| term.unit).fold(huge, f64::min);
        for first in (0..n).step_by(BLOCK) {
            let mut sums = vec![Sum::default(); BLOCK.min(n - first)];
            let mut add = |term: Term, values: &[T]| {
                for (sum, &value) in sums.iter_mut().zip(values) {
                    sum.add(term.factor, term.source(value, part), tiny);
                }
            };
            self.terms(row).for_each(|(column, term)| add(term, &self.b[column * n + first..]));
            beta.clone().for_each(|term| add(term, &self.c[row * n + first..]));
            for (sum, column) in sums.iter().zip(first..) {
                let found = result[column].to_complex();
                let found = [found.re, found.im][part];
                let error = ((found - sum.high) - sum.low).abs();
                let (mut from_c, mut is_c_whole) = (0.0, true);
                for term in beta.clone() {
                    let old = term.source(self.c[row * n + column], part);
                    from_c += (term.factor.0 * old).abs();
                    is_c_whole &= old == 0.0 || old.is_finite() && term.unit * unit(old) >= row_unit;
                }
                if sum.reads_non_finite {
                    tally.misplaced += usize::from(found.is_finite());
                } else if error.is_finite() {
                    let fits = row_unit >= tiny && (16.0 * norm * largest_b + from_c) / row_unit <= significand;
                    tally.inexact += usize::from(is_b_whole && is_c_whole && fits && error > 0.0);
                    let error = (error - range_factor * tiny).max(0.0);
                    tally.by_entry = tally.by_entry.max(error / (sum.size + tiny));
                    tally.by_row = tally.by_row.max(error / (norm * largest_b + from_c + tiny));
                } else if range_factor * largest_b + from_c < huge {
                    tally.misplaced += 1;
                } else {
                    tally.overflowed += 1;
                }
            }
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
    fn each_part_of_a_complex_result_is_checked() {
        let a = Operator::from_entries((1, 1), [(0, 0, Complex::new(1.0, 2.0))]).unwrap();
        let scaling = Scaling { alpha: Complex::new(3.0, 1.0), beta: Complex::I };
        let (b, c) = (&[Complex::new(1.0, -1.0)], &[Complex::new(2.0, 5.0)]);
        let inputs = Inputs { a: &a, scaling, n: 1, b, c, is_random: false, is_plain: false };
        let holds = |re, im| inputs.check(&[Complex::new(re, im)]).holds();
        assert!(holds(3.0, 8.0) && !holds(3.0, -8.0) && !holds(3.0f64.next_up(), 8.0));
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
