//! One matrix of an operator's chain, real or complex.

use num_complex::Complex;

use super::csr::{self, Csr};
use crate::base::error::{Error, Result};

/// A row and a column, from 0, and a value.
pub(super) type Entry = (usize, usize, Complex<f64>);

#[derive(Debug, PartialEq)]
pub(super) struct Factor {
    /// The pattern, with the real parts.
    pub real: Csr,
    /// One for each stored entry of a complex matrix.
    pub imaginary: Option<Vec<f64>>,
}

impl Factor {
    /// From entries in any order. Unless `is_complex`, their imaginary parts are ignored.
    pub fn new(shape: (usize, usize), entries: impl Iterator<Item = Entry> + Clone, is_complex: bool) -> Result<Self> {
        // A clone may copy all the entries, so a real matrix makes none here.
        let again = if is_complex { Some(entries.clone()) } else { None };
        let real = csr::assemble(shape, entries.map(|(row, column, value)| (row, column, value.re)))?;
        let Some(entries) = again else { return Ok(Self { real, imaginary: None }) };
        let imaginary = csr::assemble(shape, entries.map(|(row, column, value)| (row, column, value.im)))?;
        if csr::pattern(&real) != csr::pattern(&imaginary) {
            return Err(Error::UnsteadyEntries);
        }
        Ok(Self { real, imaginary: Some(imaginary.into_raw_storage().2) })
    }

    pub fn is_complex(&self) -> bool {
        self.imaginary.is_some()
    }

    /// Every stored entry, row by row.
    pub fn entries(&self) -> impl Iterator<Item = Entry> + Clone {
        csr::entries(&self.real).enumerate().map(|(at, (row, column, real))| {
            (row, column, Complex::new(real, self.imaginary.as_ref().map_or(0.0, |parts| parts[at])))
        })
    }

    pub fn is_identity(&self) -> bool {
        let (rows, columns) = self.real.shape();
        !self.is_complex()
            && rows == columns
            && self.real.nnz() == rows
            && self.entries().all(|(row, column, value)| row == column && value.re == 1.0)
    }
}
