//! The compiled product, and the calls into it.

use fsspmdm::{FsSpmdm, Layout, MatMut, MatRef, Operator, Precision, Scalar};
use numpy::{PyUntypedArray, PyUntypedArrayMethods};
use pyo3::intern;
use pyo3::prelude::*;
use pyo3::types::PyDict;

use crate::array::{self, Array, Parts};
use crate::error::{OverlapError, raise};
use crate::matrix::Matrix;
use crate::options::{Tuning, precision, tuned};
use crate::report::Report;

/// The options that only a product has, by name.
#[derive(FromPyObject)]
#[pyo3(from_item_all)]
struct Options {
    alpha: f64,
    beta: f64,
    n: usize,
    dtype: String,
}

impl Options {
    fn create<T: Scalar>(&self, a: &Operator, tuning: &Tuning) -> fsspmdm::Result<FsSpmdm<T>> {
        let alpha = T::from_f64(T::PRECISION.scalar("alpha", self.alpha)?);
        let beta = T::from_f64(T::PRECISION.scalar("beta", self.beta)?);
        tuned!(FsSpmdm::builder(a, Layout::any(self.n)), tuning).alpha(alpha).beta(beta).create()
    }
}

enum Typed {
    F32(FsSpmdm<f32>),
    F64(FsSpmdm<f64>),
}

/// The base of `FsSpmdm`. Its subclass's `_execute_converted` gets the arrays that cannot be used in place.
#[pyclass(frozen, subclass, module = "fsspmdm._native")]
pub struct Handle {
    op: Typed,
    reads_c: bool,
}

#[pymethods]
impl Handle {
    #[new]
    fn new(py: Python<'_>, a: &Matrix, options: &Bound<'_, PyDict>) -> PyResult<Self> {
        let (tuning, options) = (Tuning::of(options)?, options.extract::<Options>()?);
        let precision = precision(&options.dtype)?;
        let create = || match precision {
            Precision::F32 => options.create(&a.0, &tuning).map(Typed::F32),
            Precision::F64 => options.create(&a.0, &tuning).map(Typed::F64),
        };
        Ok(Self { op: py.detach(create).map_err(raise)?, reads_c: options.beta != 0.0 })
    }

    /// Computes out = alpha·A·b + beta·out and returns it. Without `out`, returns alpha·A·b in a new array.
    ///
    /// `b` is a vector or a matrix, real or complex. With `parallel`, a large product is shared among all cores.
    #[pyo3(signature = (b, out=None, *, parallel=false))]
    fn execute<'py>(
        this: &Bound<'py, Self>,
        b: &Bound<'py, PyAny>,
        out: Option<&Bound<'py, PyAny>>,
        parallel: bool,
    ) -> PyResult<Bound<'py, PyAny>> {
        if let (Ok(b), Ok(out)) = (b.cast::<PyUntypedArray>(), out.map(Bound::cast::<PyUntypedArray>).transpose()) {
            if out.map_or(Ok(false), |out| array::overlap(b, out))? {
                return Err(OverlapError::new_err("out shares memory with b"));
            }
            let Self { op, reads_c } = this.get();
            let result = match op {
                Typed::F32(op) => in_place(op, *reads_c, b, out, parallel),
                Typed::F64(op) => in_place(op, *reads_c, b, out, parallel),
            };
            if let Some(result) = result? {
                return Ok(result.into_any());
            }
        }
        this.call_method1(intern!(this.py(), "_execute_converted"), (b, out, parallel))
    }

    fn __matmul__<'py>(this: &Bound<'py, Self>, b: &Bound<'py, PyAny>) -> PyResult<Bound<'py, PyAny>> {
        Self::execute(this, b, None, false)
    }

    /// A's rows and columns.
    #[getter]
    fn shape(&self) -> (usize, usize) {
        self.own_report().shape
    }

    /// A's stored entries.
    #[getter]
    fn nnz(&self) -> usize {
        self.own_report().entries
    }

    /// Every candidate with its time, the structure found in A, and what was kept.
    #[getter]
    fn report(&self) -> Report {
        Report(self.own_report().clone())
    }
}

impl Handle {
    fn own_report(&self) -> &fsspmdm::Report {
        match &self.op {
            Typed::F32(op) => op.report(),
            Typed::F64(op) => op.report(),
        }
    }
}

/// The result, or `None` if the arrays cannot be used as they are. They must not overlap.
fn in_place<'py, T: Scalar>(
    op: &FsSpmdm<T>,
    reads_c: bool,
    b: &Array<'py>,
    out: Option<&Array<'py>>,
    parallel: bool,
) -> PyResult<Option<Array<'py>>> {
    let (m, k) = op.report().shape;
    let Some(from) = Parts::<T>::of(b).filter(|from| from.shape.0 == k) else { return Ok(None) };
    // SAFETY: the array is aligned, and our reference keeps it alive. As with NumPy's own functions, it is for the
    // caller to keep other threads from writing it.
    let input = unsafe { MatRef::from_raw_strides(from.start.cast_const(), from.shape, from.strides) };
    let Ok(input) = input else { return Ok(None) };

    let c = match out {
        Some(out) if out.ndim() == b.ndim() && array::is_writable(out) => out.clone(),
        Some(_) => return Ok(None),
        // SAFETY: if C is not read, the product writes every entry; if it fails, C is dropped.
        None => unsafe { array::allocate(b, m, reads_c)? },
    };
    let fits = |to: &Parts<T>| to.shape == (m, from.shape.1) && to.is_complex == from.is_complex;
    let Some(to) = Parts::<T>::of(&c).filter(fits) else { return Ok(None) };
    // SAFETY: as for B; and C is writable and shares no entry with B.
    let Ok(output) = (unsafe { MatMut::from_raw_strides(to.start, to.shape, to.strides) }) else { return Ok(None) };

    b.py()
        .detach(|| if parallel { op.par_execute(input, output) } else { op.execute(input, output) })
        .map_err(raise)?;
    Ok(Some(c))
}
