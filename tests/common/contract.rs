//! The accuracy contract of `docs/accuracy.md`, checked against sums in twice the precision.

use approx::assert_abs_diff_eq;
use fastrand::Rng;
use fsspmdm::{Builder, Effort, FsSpmdm, Layout, Operator, Precision, Report, Scalar, Summation};

use super::matrices::{Matrix, number};

const N: usize = 11;

/// The sum of products as a leading part and the errors made on the way.
fn dot(terms: impl Iterator<Item = (f64, f64)>) -> (f64, f64) {
    terms.fold((0.0, 0.0), |(sum, error): (f64, f64), (a, b)| {
        let (product, next) = (a * b, sum + a * b);
        let taken = next - sum;
        (next, error + a.mul_add(b, -product) + (sum - (next - taken)) + (product - taken))
    })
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

    /// Checks rules 1 to 3, or with plain summation their tighter form, and returns the report.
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
