//! The fixed matrix A.

use std::path::PathBuf;

use fsspmdm::Operator;
use numpy::{IntoPyArray, PyArray1, PyReadonlyArray1};
use pyo3::prelude::*;

use crate::error::raise;

type Vector<'py, T> = Bound<'py, PyArray1<T>>;
type Entries<'py> = ((usize, usize), Vector<'py, usize>, Vector<'py, usize>, Vector<'py, f64>);

/// A private copy of A, from its shape and its entries' rows, columns and values.
#[pyclass(frozen, module = "fsspmdm._native")]
pub struct Matrix(pub Operator);

#[pymethods]
impl Matrix {
    #[new]
    fn new(
        shape: (usize, usize),
        rows: PyReadonlyArray1<'_, usize>,
        columns: PyReadonlyArray1<'_, usize>,
        values: PyReadonlyArray1<'_, f64>,
    ) -> PyResult<Self> {
        let entries = rows.as_slice()?.iter().zip(columns.as_slice()?).zip(values.as_slice()?);
        let entries = entries.map(|((&row, &column), &value)| (row, column, value));
        Operator::from_entries(shape, entries).map(Self).map_err(raise)
    }

    #[staticmethod]
    fn read(py: Python<'_>, path: PathBuf) -> PyResult<Self> {
        py.detach(|| Operator::from_matrix_market(path)).map(Self).map_err(raise)
    }

    fn transposed(&self) -> PyResult<Self> {
        self.0.transposed().map(Self).map_err(raise)
    }

    fn __getnewargs__<'py>(&self, py: Python<'py>) -> Entries<'py> {
        let entries = self.0.factors().flatten().map(|(&value, (row, column))| (row as usize, column as usize, value));
        let (rows, columns, values): (Vec<_>, Vec<_>, Vec<_>) = entries.collect();
        (self.0.shape(), rows.into_pyarray(py), columns.into_pyarray(py), values.into_pyarray(py))
    }
}
