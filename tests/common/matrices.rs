//! Seeded matrices, with and without structure.

use fastrand::Rng;
use fsspmdm::{MatRef, Operator};

/// A row-major matrix.
#[derive(Clone, Debug)]
pub struct Matrix {
    pub rows: usize,
    pub columns: usize,
    pub values: Vec<f64>,
}

/// Of either sign, and between a quarter and one in size.
pub fn number(rng: &mut Rng) -> f64 {
    (0.25 + 0.75 * rng.f64()) * if rng.bool() { 1.0 } else { -1.0 }
}

impl Matrix {
    pub fn from_fn(rows: usize, columns: usize, mut entry: impl FnMut(usize, usize) -> f64) -> Self {
        Self { rows, columns, values: (0..rows * columns).map(|at| entry(at / columns, at % columns)).collect() }
    }

    pub fn random(rng: &mut Rng, rows: usize, columns: usize, density: f64) -> Self {
        Self::from_fn(rows, columns, |_, _| if rng.f64() < density { number(rng) } else { 0.0 })
    }

    /// Unchanged when its rows and its columns are both reversed.
    pub fn mirrored(rng: &mut Rng, rows: usize, columns: usize) -> Self {
        let half = Self::random(rng, rows, columns, 1.0).values;
        Self::from_fn(rows, columns, |i, j| half[(i * columns + j).min(half.len() - 1 - (i * columns + j))])
    }

    /// Unchanged by the six permutations of each three rows and each three columns.
    pub fn triangular(rng: &mut Rng, row_triples: usize, column_triples: usize) -> Self {
        let cells = Self::random(rng, row_triples, 2 * column_triples, 1.0);
        Self::from_fn(3 * row_triples, 3 * column_triples, |i, j| {
            cells.at(i / 3, j / 3 * 2 + usize::from(i % 3 == j % 3))
        })
    }

    pub fn of(a: &Operator) -> Self {
        let dense = |factor: sprs::CsMatViewI<'_, f64, u32>| {
            Self::from_fn(factor.rows(), factor.cols(), |i, j| factor.get(i, j).copied().unwrap_or(0.0))
        };
        a.factors().map(dense).reduce(|first, next| next.times(&first)).unwrap()
    }

    pub fn at(&self, row: usize, column: usize) -> f64 {
        self.values[row * self.columns + column]
    }

    pub fn map(&self, mut change: impl FnMut(f64) -> f64) -> Self {
        Self::from_fn(self.rows, self.columns, |i, j| change(self.at(i, j)))
    }

    pub fn times(&self, right: &Self) -> Self {
        Self::from_fn(self.rows, right.columns, |i, j| (0..self.columns).map(|k| self.at(i, k) * right.at(k, j)).sum())
    }

    pub fn kronecker(&self, inner: &Self) -> Self {
        Self::from_fn(self.rows * inner.rows, self.columns * inner.columns, |i, j| {
            self.at(i / inner.rows, j / inner.columns) * inner.at(i % inner.rows, j % inner.columns)
        })
    }

    pub fn above(&self, below: &Self) -> Self {
        Self { rows: self.rows + below.rows, columns: self.columns, values: [&self.values[..], &below.values].concat() }
    }

    /// With rows and columns renumbered, and their signs flipped at random.
    pub fn shuffled(&self, rng: &mut Rng) -> Self {
        let [rows, columns] = [self.rows, self.columns].map(|count| {
            let mut order: Vec<_> = (0..count).map(|index| (index, number(rng).signum())).collect();
            rng.shuffle(&mut order);
            order
        });
        Self::from_fn(self.rows, self.columns, |i, j| rows[i].1 * columns[j].1 * self.at(rows[i].0, columns[j].0))
    }

    pub fn operator(&self) -> Operator {
        Operator::from_dense(MatRef::new(&self.values, self.rows, self.columns).unwrap()).unwrap()
    }
}
