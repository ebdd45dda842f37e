//! The native base of an operator, and the calls into it.

use fsspmdm::{Complex, Precision};
use numpy::{PyReadonlyArray1, PyUntypedArray, PyUntypedArrayMethods};
use pyo3::intern;
use pyo3::prelude::*;
use pyo3::types::PyDict;

use crate::array::{self, Array, Axes, Format, PerAxis};
use crate::call::Call;
use crate::emit::Style;
use crate::error::OverlapError;
use crate::matrix::Matrix;
use crate::options::precision;
use crate::products::Products;
use crate::report::Report;

type Object<'py> = Bound<'py, PyAny>;

/// The base of `FsSpmdm`. Its subclass's `_execute_converted` gets the arrays that cannot be used in place, and its
/// `_times` whatever else stands to the right of `@`.
#[pyclass(frozen, subclass, module = "fsspmdm._native")]
pub struct Handle {
    shape: (usize, usize),
    /// Data of a type that does not hold this one is promoted.
    least: Format,
    products: Products,
}

#[pymethods]
impl Handle {
    /// Compiles nothing yet. `least` is the precision of the narrowest result, and whether that is complex.
    #[new]
    fn new(a: &Matrix, options: &Bound<'_, PyDict>, own_precision: &str, least: (String, bool)) -> PyResult<Self> {
        let products = Products::new(a.0.clone(), precision(own_precision)?, options)?;
        let least = Format { precision: precision(&least.0)?, is_complex: least.1 || products.own_format.is_complex };
        Ok(Self { shape: a.0.shape(), least, products })
    }

    /// Computes out = alpha·A·b + beta·out and returns it. Without `out`, returns alpha·A·b in a new array.
    ///
    /// `b` is a vector, a matrix or a stack of matrices. A acts along `axis`, which by default is the last but one, as
    /// for `@`. With `parallel`, a large product is shared among threads.
    #[pyo3(signature = (b, out=None, *, axis=None, parallel=false))]
    fn execute<'py>(
        this: &Bound<'py, Self>,
        b: &Object<'py>,
        out: Option<&Object<'py>>,
        axis: Option<&Object<'py>>,
        parallel: bool,
    ) -> PyResult<Object<'py>> {
        if let Ok(b) = b.cast::<PyUntypedArray>()
            && let Ok(out) = out.map(Bound::cast::<PyUntypedArray>).transpose()
            && let Ok(axis) = axis.map(|axis| axis.extract::<isize>()).transpose()
            && let Some(result) = this.get()._in_place(b, out, axis, parallel)?
        {
            return Ok(result.into_any());
        }
        this.call_method1(intern!(this.py(), "_execute_converted"), (b, out, axis, parallel))
    }

    fn __matmul__<'py>(this: &Bound<'py, Self>, b: &Object<'py>) -> PyResult<Object<'py>> {
        if b.is_instance_of::<PyUntypedArray>() {
            Self::execute(this, b, None, None, false)
        } else {
            this.call_method1(intern!(this.py(), "_times"), (b,))
        }
    }

    /// The result, or `None` if the arrays cannot be used as they are. Nothing is compiled for those.
    fn _in_place<'py>(
        &self,
        b: &Array<'py>,
        out: Option<&Array<'py>>,
        axis: Option<isize>,
        parallel: bool,
    ) -> PyResult<Option<Array<'py>>> {
        if out.map_or(Ok(false), |out| array::overlap(b, out))? {
            return Err(OverlapError::new_err("out shares memory with b"));
        }
        let Some(format) = Format::of(b).filter(|&format| self.takes(format)) else { return Ok(None) };
        let axis = axis.unwrap_or(if b.ndim() == 1 { 0 } else { -2 });
        let axis = if axis < 0 { b.ndim().wrapping_add_signed(axis) } else { axis as usize };
        if b.shape().get(axis) != Some(&self.shape.1) {
            return Ok(None);
        }
        let mut shape = PerAxis::new();
        for (index, &count) in b.shape().iter().enumerate() {
            shape.push(if index == axis { self.shape.0 } else { count });
        }
        let c = match out {
            Some(out) if array::can_hold(out, &shape, format) => out.clone(),
            Some(_) => return Ok(None),
            // SAFETY: if C is not read, the product writes every entry; if it fails, C is dropped.
            None => unsafe { array::allocate(b, &shape, Axes::AsGiven, self.products.options.beta != Complex::ZERO)? },
        };
        if shape.contains(&0) {
            return Ok(Some(c));
        }
        let Some(mut call) = Call::new(b, &c, axis, format) else { return Ok(None) };
        if self.products.prefers_vectors {
            call.split_into_vectors();
        }
        if !self.products.own_format.is_complex {
            call.split_complex_columns();
        }
        // SAFETY: our references keep the arrays alive, and C has been checked.
        unsafe { self.products.run(b.py(), &call, parallel)? };
        Ok(Some(c))
    }

    fn _emit(&self, py: Python<'_>, style: Style) -> PyResult<String> {
        self.products.emit(py, &style.options()?)
    }

    /// Replaces A's stored values. A complex one takes two.
    fn _replace_values(&self, values: PyReadonlyArray1<'_, f64>, is_settled: bool) -> PyResult<()> {
        self.products.update(values.as_slice()?, is_settled)
    }

    /// A without alpha, with its latest values.
    #[getter]
    fn _a(&self) -> PyResult<Matrix> {
        self.products.operator().map(Matrix)
    }

    /// Every candidate with its time, the structure found in A, and what was kept, for the latest call's kernel.
    #[getter]
    fn report(&self, py: Python<'_>) -> PyResult<Report> {
        self.products.report(py).map(Report)
    }
}

impl Handle {
    /// Whether the result has the type of the data.
    fn takes(&self, data: Format) -> bool {
        (data.is_complex || !self.least.is_complex)
            && (data.precision == Precision::F64 || self.least.precision == Precision::F32)
    }
}
