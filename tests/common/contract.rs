//! The accuracy contract of `docs/accuracy.md`, checked against sums in twice the precision.

use approx::assert_abs_diff_eq;
use fastrand::Rng;
use fsspmdm::{Builder, Effort, FsSpmdm, Layout, Operator, Precision, Report, Scalar, Summation};

use super::matrices::{Matrix, number};

const N: usize = 11;

/// The sum of products as a leading part and the errors made on the way.
pub fn dot(terms: impl Iterator<Item = (f64, f64)>) -> (f64, f64) {
    terms.fold((0.0, 0.0), |(sum, error): (f64, f64), (a, b)| {
        let (product, next) = (a * b, sum + a * b);
        let taken = next - sum;
        (next, error + a.mul_add(b, -product) + (sum - (next - taken)) + (product - taken))
    })
}

fn run<T: Scalar>(op: &FsSpmdm<T>, b: &Matrix, old: &Matrix) -> Vec<f64> {
    let [b, mut c] = [b, old].map(|matrix| matrix.values.iter().map(|&value| T::from_f64(value)).collect::<Vec<_>>());
    op.execute(&b, &mut c).unwrap();
    c.into_iter().map(Into::into).collect()
}

pub struct Contract<'a, T: Scalar> {
    builder: Builder<'a, T>,
    a: Matrix,
    /// The product of the factors' absolute values.
    sizes: Matrix,
    alpha: f64,
    beta: f64,
}

impl<'a, T: Scalar> Contract<'a, T> {
    /// alpha must be a power of two, so that the reference stays exact.
    pub fn new(a: &'a Operator, alpha: f64, beta: f64) -> Self {
        let absolute = a.factors().map(|factor| Matrix::of(&Operator::from_sprs(factor).unwrap()).map(f64::abs));
        let sizes = absolute.reduce(|first, next| next.times(&first)).unwrap();
        let builder = FsSpmdm::builder(a, Layout::packed(N)).alpha(T::from_f64(alpha)).beta(T::from_f64(beta));
        Self { builder: builder.effort(Effort::Estimate), a: Matrix::of(a), sizes, alpha, beta }
    }

    /// Checks rules 1 to 3, 6 and 7, or with plain summation their tighter form, and returns the report.
    pub fn check(&self, rng: &mut Rng, summation: Summation) -> Report {
        let op = self.builder.clone().summation(summation).create().unwrap();
        let k = self.a.columns as f64;
        let amplification = match (summation, T::PRECISION) {
            (Summation::Plain, _) => 0.0,
            (_, Precision::F32) => 1024.0,
            (_, Precision::F64) => 131072.0,
        };
        assert!(op.report().error_bound <= amplification + k + 2.0, "{}", op.report());

        let ordinary = Matrix::random(rng, self.a.columns, N, 1.0);
        self.compare(rng, &op, &ordinary, &ordinary.map(|_| 1.0), 32.0 + k.sqrt());
        for _ in 0..3 {
            let scales: Vec<_> = (0..self.a.columns).map(|_| 2f64.powi(rng.i32(-40..40))).collect();
            let scaled = Matrix::from_fn(self.a.columns, N, |row, _| scales[row] * number(rng));
            self.compare(rng, &op, &scaled, &scaled.map(f64::abs), op.report().error_bound);
        }
        self.check_zeros(&op);
        self.check_whole_numbers(rng, &op);
        self.check_range(rng, &op);
        op.report().clone()
    }

    fn compare(&self, rng: &mut Rng, op: &FsSpmdm<T>, b: &Matrix, b_sizes: &Matrix, factor: f64) {
        let b: Vec<T> = b.values.iter().map(|&value| T::from_f64(value)).collect();
        let old: Vec<T> = (0..self.a.rows * N).map(|_| T::from_f64(number(rng))).collect();
        let mut c = old.clone();
        op.execute(&b, &mut c).unwrap();
        let sizes = self.sizes.times(b_sizes);
        for (at, (found, old)) in c.into_iter().zip(old).enumerate() {
            let products = (0..self.a.columns).map(|j| (self.alpha * self.a.at(at / N, j), b[j * N + at % N].into()));
            let (leading, rest) = dot(products.chain([(self.beta, old.into())]));
            let size = self.alpha.abs() * sizes.values[at] + (self.beta * old.into()).abs();
            assert_abs_diff_eq!(found.into() - leading, rest, epsilon = factor * T::PRECISION.epsilon() * size);
        }
    }

    fn norm(&self, row: usize) -> f64 {
        (0..self.a.columns).map(|j| self.alpha.abs() * self.sizes.at(row, j)).sum()
    }

    /// Rule 6, where A is whole numbers over 256. B and beta·C are as large as the rule allows.
    fn check_whole_numbers(&self, rng: &mut Rng, op: &FsSpmdm<T>) {
        let Some(unit) =
            (0..=8).map(|power| 0.5f64.powi(power)).find(|unit| self.a.values.iter().all(|v| v % unit == 0.0))
        else {
            return;
        };
        let (unit, significand) = (unit * self.alpha.abs(), 2.0 / T::PRECISION.epsilon());
        let most_units = 16.0 * (0..self.a.rows).map(|row| self.norm(row) / unit).fold(1.0, f64::max);
        for share_of_b in [1.0, 1.0 / 64.0] {
            let largest_b = (share_of_b * significand / most_units).floor();
            let largest_c = if self.beta == 1.0 { significand - most_units * largest_b } else { 0.0 };
            let b = Matrix::from_fn(self.a.columns, N, |_, _| (largest_b * number(rng)).trunc());
            let old = Matrix::from_fn(self.a.rows, N, |_, _| unit * (largest_c * number(rng)).trunc());
            let (exact, found) = (self.a.times(&b), run(op, &b, &old));
            for (at, found) in found.into_iter().enumerate() {
                assert_eq!(found, self.alpha * exact.values[at] + self.beta * old.values[at], "{}", op.report());
            }
        }
    }

    /// Rule 7, at both ends of the range.
    fn check_range(&self, rng: &mut Rng, op: &FsSpmdm<T>) {
        let (tiny, huge) = match T::PRECISION {
            Precision::F32 => (f32::MIN_POSITIVE.into(), f32::MAX.into()),
            Precision::F64 => (f64::MIN_POSITIVE, f64::MAX),
        };
        let factor = 1024.0 * (0..self.a.rows).map(|row| self.norm(row)).fold(1.0, f64::max);
        let zeros = Matrix::from_fn(self.a.rows, N, |_, _| 0.0);
        let large = Matrix::from_fn(self.a.columns, N, |_, _| huge / factor * number(rng).signum());
        assert!(run(op, &large, &zeros).iter().all(|value| value.is_finite()), "{}", op.report());

        // Without underflow, scaling B by a power of two would scale C exactly.
        let ordinary = Matrix::random(rng, self.a.columns, N, 1.0);
        let unscaled = run(op, &ordinary, &zeros);
        for scale in [4.0 * tiny, tiny * 2f64.powi(20), tiny * 2f64.powi(40)] {
            let scaled = run(op, &ordinary.map(|value| value * scale), &zeros);
            for (at, found) in scaled.into_iter().enumerate() {
                let rounding = 2.0 * op.report().error_bound * T::PRECISION.epsilon() * self.norm(at / N) * scale;
                assert_abs_diff_eq!(found, unscaled[at] * scale, epsilon = factor * tiny + rounding);
            }
        }
    }

    /// Poisons one row of B in each column.
    fn check_zeros(&self, op: &FsSpmdm<T>) {
        for first in (0..self.a.columns).step_by(N) {
            let poison = [f64::NAN, f64::INFINITY][first / N % 2];
            let b = Matrix::from_fn(self.a.columns, N, |row, column| if row == first + column { poison } else { 1.0 });
            let mut c = vec![T::default(); self.a.rows * N];
            op.execute(&b.values.into_iter().map(T::from_f64).collect::<Vec<_>>(), &mut c).unwrap();
            for (at, found) in c.into_iter().enumerate() {
                let (row, column) = (at / N, first + at % N);
                let is_reached = column < self.a.columns && self.sizes.at(row, column) != 0.0;
                assert_eq!(!found.into().is_finite(), is_reached, "row {row} of C, row {column} of B");
            }
        }
    }
}

/// Checks both types, with and without beta, and returns the report for f64 without.
pub fn holds(a: &Operator, rng: &mut Rng) -> Report {
    Contract::<f32>::new(a, 1.0, 0.0).check(rng, Summation::Fast);
    Contract::<f32>::new(a, -0.5, 1.0).check(rng, Summation::Fast);
    Contract::<f64>::new(a, 4.0, -0.75).check(rng, Summation::Fast);
    Contract::<f64>::new(a, 1.0, 0.0).check(rng, Summation::Fast)
}
