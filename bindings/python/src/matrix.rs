//! The fixed matrix A, and matrices made of others.

use std::path::PathBuf;

use fsspmdm::{Complex, Element, Error, Operator};
use numpy::{PyArray1, PyArrayMethods, PyReadonlyArray1, PyReadwriteArray1};
use pyo3::prelude::*;
use pyo3::types::PyTuple;

use crate::error::{ArgumentError, raise};

/// Powers of powers would otherwise fill the memory with factors.
const MOST_FACTORS: usize = 4096;

#[derive(FromPyObject)]
enum Values<'py> {
    Real(PyReadonlyArray1<'py, f64>),
    Complex(PyReadonlyArray1<'py, Complex<f64>>),
}

/// A private copy of A, from its shape and its entries' rows, columns and values; or a product of such factors.
#[pyclass(frozen, module = "fsspmdm._native")]
pub struct Matrix(pub Operator);

#[pymethods]
impl Matrix {
    #[new]
    fn new(
        shape: (usize, usize),
        rows: PyReadonlyArray1<'_, usize>,
        columns: PyReadonlyArray1<'_, usize>,
        values: Values<'_>,
    ) -> PyResult<Self> {
        let (rows, columns) = (rows.as_slice()?, columns.as_slice()?);
        match values {
            Values::Real(values) => from_entries(shape, rows, columns, values.as_slice()?),
            Values::Complex(values) => from_entries(shape, rows, columns, values.as_slice()?),
        }
    }

    #[staticmethod]
    fn read(py: Python<'_>, path: PathBuf) -> PyResult<Self> {
        made(py, || Operator::from_matrix_market(path))
    }

    #[staticmethod]
    fn identity(py: Python<'_>, order: usize) -> PyResult<Self> {
        made(py, || Operator::identity(order))
    }

    /// `how` is `vstack`, `hstack`, `block_diag` or `sum`.
    #[staticmethod]
    fn joined(py: Python<'_>, how: &str, parts: Vec<Py<Self>>) -> PyResult<Self> {
        let parts = parts.iter().map(|part| &part.get().0);
        match how {
            "vstack" => made(py, || Operator::vstack(parts)),
            "hstack" => made(py, || Operator::hstack(parts)),
            "block_diag" => made(py, || Operator::block_diagonal(parts)),
            "sum" => made(py, || Operator::sum(parts)),
            _ => Err(ArgumentError::new_err(format!("matrices cannot be joined by {how}"))),
        }
    }

    #[getter]
    fn shape(&self) -> (usize, usize) {
        self.0.shape()
    }

    #[getter]
    fn nnz(&self) -> usize {
        self.0.stored_entries()
    }

    #[getter]
    fn is_complex(&self) -> bool {
        self.0.is_complex()
    }

    fn transposed(&self, py: Python<'_>) -> PyResult<Self> {
        made(py, || self.0.transposed())
    }

    fn adjoint(&self, py: Python<'_>) -> PyResult<Self> {
        made(py, || self.0.adjoint())
    }

    fn scaled(&self, py: Python<'_>, scale: Complex<f64>) -> PyResult<Self> {
        made(py, || if scale.im == 0.0 { self.0.scaled(scale.re) } else { self.0.scaled(scale) })
    }

    fn kron(&self, py: Python<'_>, other: &Self) -> PyResult<Self> {
        made(py, || self.0.kron(&other.0))
    }

    fn __matmul__(&self, right: &Self) -> PyResult<Self> {
        let factors = self.0.factors().len() + right.0.factors().len();
        if factors > MOST_FACTORS {
            let what = "the number of factors in a product of operators";
            return Err(raise(Error::TooLarge { what, found: factors as u128, limit: MOST_FACTORS as u128 }));
        }
        right.0.then(&self.0).map(Self).map_err(raise)
    }

    /// From left to right.
    fn factors(&self) -> Vec<Self> {
        let mut factors: Vec<_> = self.0.each_factor().map(Self).collect();
        factors.reverse();
        factors
    }

    /// The rows, columns and values of a single factor, row by row.
    fn entries<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyTuple>> {
        let rows = self.for_each_entry(py, |(row, ..)| row)?;
        let columns = self.for_each_entry(py, |(_, column, _)| column)?;
        let values = if self.is_complex() {
            self.for_each_entry(py, |(.., value)| value)?
        } else {
            self.for_each_entry(py, |(.., value)| value.re)?
        };
        PyTuple::new(py, [rows, columns, values])
    }

    /// Writes the stored entries of a single factor's diagonal that starts at `(top, left)` into `parts`, in which a
    /// complex entry takes two places.
    fn read_diagonal(&self, top: usize, left: usize, mut parts: PyReadwriteArray1<'_, f64>) -> PyResult<()> {
        let Some((factor, imaginary)) = self.0.factors().zip(self.0.imaginary_parts()).next() else { return Ok(()) };
        for (index, entry) in parts.as_slice_mut()?.chunks_exact_mut(1 + usize::from(self.is_complex())).enumerate() {
            if let Some(at) = factor.nnz_index(top + index, left + index) {
                entry[0] = factor.data()[at.0];
                if let Some(imaginary) = imaginary {
                    entry[1] = imaginary[at.0];
                }
            }
        }
        Ok(())
    }

    fn __reduce__<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyTuple>> {
        if self.0.factors().len() > 1 {
            let (reduce, multiply) =
                (py.import("functools")?.getattr("reduce")?, py.import("operator")?.getattr("matmul")?);
            return (reduce, (multiply, self.factors())).into_pyobject(py);
        }
        let entries = self.entries(py)?;
        let arguments = (self.shape(), entries.get_item(0)?, entries.get_item(1)?, entries.get_item(2)?);
        (py.get_type::<Self>(), arguments).into_pyobject(py)
    }
}

impl Matrix {
    /// NumPy allocates the array, so that refused memory is a `MemoryError`.
    fn for_each_entry<'py, T: numpy::Element>(
        &self,
        py: Python<'py>,
        pick: impl Fn((usize, usize, Complex<f64>)) -> T,
    ) -> PyResult<Bound<'py, PyAny>> {
        let array = py.import("numpy")?.call_method1("zeros", (self.nnz(), numpy::dtype::<T>(py)))?;
        let mut borrowed = array.cast::<PyArray1<T>>()?.readwrite();
        let slots = borrowed.as_slice_mut()?;
        self.0.entries().enumerate().for_each(|(at, entry)| slots[at] = pick(entry));
        drop(borrowed);
        Ok(array)
    }
}

fn made(py: Python<'_>, make: impl Send + FnOnce() -> fsspmdm::Result<Operator>) -> PyResult<Matrix> {
    py.detach(make).map(Matrix).map_err(raise)
}

fn from_entries<T: Element>(
    shape: (usize, usize),
    rows: &[usize],
    columns: &[usize],
    values: &[T],
) -> PyResult<Matrix> {
    let entries = rows.iter().zip(columns).zip(values).map(|((&row, &column), &value)| (row, column, value));
    Operator::from_entries(shape, entries).map(Matrix).map_err(raise)
}
