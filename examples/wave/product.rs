//! All that the solver asks of a matrix library, from fsspmdm and from sprs.

use fsspmdm::{FsSpmdm, Layout, Operator, Result};
use ndarray::{ArrayView2, ArrayViewMut2};

/// What a product does with the values that C held.
#[derive(Clone, Copy, PartialEq)]
pub enum Mode {
    Overwrite,
    Add,
}

/// A fixed A, applied to row-major matrices with `n` columns.
pub trait Product: Sized {
    fn new(a: &Operator, n: usize, mode: Mode) -> Result<Self>;
    fn apply(&self, b: &[f64], c: &mut [f64]) -> Result<()>;
}

impl Product for FsSpmdm<f64> {
    fn new(a: &Operator, n: usize, mode: Mode) -> Result<Self> {
        Self::builder(a, Layout::packed(n)).beta(if mode == Mode::Add { 1.0 } else { 0.0 }).create()
    }

    fn apply(&self, b: &[f64], c: &mut [f64]) -> Result<()> {
        self.execute(b, c)
    }
}

pub struct Sprs {
    a: sprs::CsMatI<f64, u32>,
    n: usize,
    mode: Mode,
}

impl Product for Sprs {
    fn new(a: &Operator, n: usize, mode: Mode) -> Result<Self> {
        Ok(Self { a: a.factors().next().expect("an operator has a factor").to_owned(), n, mode })
    }

    fn apply(&self, b: &[f64], c: &mut [f64]) -> Result<()> {
        if self.mode == Mode::Overwrite {
            c.fill(0.0);
        }
        let b = ArrayView2::from_shape((self.a.cols(), self.n), b).expect("B is K×N");
        let c = ArrayViewMut2::from_shape((self.a.rows(), self.n), c).expect("C is M×N");
        sprs::prod::csr_mulacc_dense_rowmaj(self.a.view(), b, c);
        Ok(())
    }
}
