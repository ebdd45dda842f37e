//! NumPy's arrays as real matrices, and new arrays for results.

use std::ffi::c_int;
use std::ops::Range;
use std::ptr::null_mut;

use fsspmdm::{Precision, Scalar};
use numpy::npyffi::{
    self, NPY_ARRAY_ALIGNED, NPY_ARRAY_WRITEABLE, NPY_TYPES, NpyTypes, PY_ARRAY_API, PyArrayObject_fields,
};
use numpy::{PyArrayDescr, PyArrayDescrMethods, PyUntypedArray, PyUntypedArrayMethods};
use pyo3::exceptions::PyMemoryError;
use pyo3::prelude::*;

pub type Array<'py> = Bound<'py, PyUntypedArray>;

const CACHE_LINE: usize = 64;
/// A smaller result is written sooner than a second array object is made to align it.
const LEAST_ALIGNED_BYTES: usize = 4096;

/// Where an array's entries are, as a real matrix. A vector is one column, and a complex column is two real ones.
pub struct Parts<T> {
    pub start: *mut T,
    pub shape: (usize, usize),
    pub strides: (isize, isize),
    pub is_complex: bool,
}

impl<T: Scalar> Parts<T> {
    /// `None` unless the array is a vector or matrix of aligned, native `T`s or of complex numbers made of them.
    pub fn of(array: &Array<'_>) -> Option<Self> {
        let (dtype, size) = (array.dtype(), size_of::<T>() as isize);
        let types = match T::PRECISION {
            Precision::F32 => [NPY_TYPES::NPY_FLOAT, NPY_TYPES::NPY_CFLOAT],
            Precision::F64 => [NPY_TYPES::NPY_DOUBLE, NPY_TYPES::NPY_CDOUBLE],
        };
        let is_complex = types.iter().position(|&number| number as c_int == dtype.num())? == 1;
        let (rows, columns, down, across) = match (array.shape(), array.strides()) {
            (&[rows], &[down]) => (rows, 1, down, 0),
            (&[rows, columns], &[down, across]) => (rows, columns, down, across),
            _ => return None,
        };
        let (down, across) = (stride_in_elements(rows, down, size)?, stride_in_elements(columns, across, size)?);
        let start = start(array).cast::<T>();
        let pairs_adjoin = rows == 0 || columns < 2 || across == 2;
        let (columns, across) = if is_complex { pairs_adjoin.then_some((2 * columns, 1))? } else { (columns, across) };
        let parts = Self { start, shape: (rows, columns), strides: (down, across), is_complex };
        (start.is_aligned() && dtype.is_native_byteorder() == Some(true)).then_some(parts)
    }
}

fn fields<'a>(array: &'a Array<'_>) -> &'a PyArrayObject_fields {
    // SAFETY: the object is an array, which the reference keeps alive.
    unsafe { &(*array.as_array_ptr()).fields }
}

/// The address of the first entry.
pub fn start(array: &Array<'_>) -> *mut u8 {
    fields(array).data.cast()
}

/// `None` if an axis of `count` entries steps by a part of an element.
pub fn stride_in_elements(count: usize, bytes: isize, size: isize) -> Option<isize> {
    (count < 2 || bytes % size == 0).then_some(bytes / size)
}

/// `None` unless the array holds native `f32` or `f64`.
pub fn real_precision(array: &Array<'_>) -> Option<Precision> {
    let dtype = array.dtype();
    match (dtype.kind(), dtype.itemsize(), dtype.is_native_byteorder()) {
        (b'f', 4, Some(true)) => Some(Precision::F32),
        (b'f', 8, Some(true)) => Some(Precision::F64),
        _ => None,
    }
}

/// Appends everything about the array but its address and its entries.
pub fn describe(array: &Array<'_>, words: &mut Vec<isize>) {
    let (dtype, flags) = (array.dtype(), fields(array).flags & (NPY_ARRAY_WRITEABLE | NPY_ARRAY_ALIGNED));
    words.extend([dtype.num() as isize, dtype.byteorder().into(), flags as isize, array.ndim() as isize]);
    words.extend(array.shape().iter().map(|&count| count as isize));
    words.extend(array.strides());
}

pub fn is_writable(array: &Array<'_>) -> bool {
    fields(array).flags & NPY_ARRAY_WRITEABLE != 0
}

/// The addresses from the array's lowest byte to its highest.
fn span(array: &Array<'_>) -> Range<i128> {
    let start = fields(array).data.addr() as i128;
    let reaches = array.shape().iter().zip(array.strides()).map(|(&count, &step)| (count as i128 - 1) * step as i128);
    reaches.fold(start..start + array.dtype().itemsize() as i128, |span, reach| {
        span.start + reach.min(0)..span.end + reach.max(0)
    })
}

/// Whether the arrays have a byte in common. Those that only interleave, as columns of one array do, have none.
pub fn overlap(one: &Array<'_>, other: &Array<'_>) -> PyResult<bool> {
    let (first, second) = (span(one), span(other));
    if first.end <= second.start || second.end <= first.start {
        return Ok(false);
    }
    one.py().import("numpy")?.call_method1("shares_memory", (one, other))?.is_truthy()
}

/// A C-ordered array like `like` with so many rows. Unless it is small, it starts as far into a cache line as `like` does, so that the
/// same columns of both are aligned.
///
/// # Safety
/// `like` has [`Parts`]. Unless it is `zeroed`, the result must be written before it is read or handed out.
pub unsafe fn allocate<'py>(like: &Array<'py>, rows: usize, zeroed: bool) -> PyResult<Array<'py>> {
    let (dtype, shape) = (like.dtype(), [rows, *like.shape().get(1).unwrap_or(&1)]);
    let shape = &shape[..like.ndim()];
    let bytes = size_in_bytes(shape, &dtype)?;
    // SAFETY: the array has memory of its own, of so many bytes.
    unsafe {
        let result = if bytes < LEAST_ALIGNED_BYTES {
            new_array(dtype, shape, null_mut())?
        } else {
            in_cache_line(dtype, shape, start(like).addr())?
        };
        if zeroed {
            start(&result).write_bytes(0, bytes);
        }
        Ok(result)
    }
}

/// As `numpy.empty` for a type of numbers, at the start of a cache line.
#[pyfunction]
pub fn aligned_empty(shape: Vec<usize>, dtype: Bound<'_, PyArrayDescr>) -> PyResult<Array<'_>> {
    assert!(!dtype.has_object());
    in_cache_line(dtype, &shape, 0)
}

fn size_in_bytes(shape: &[usize], dtype: &Bound<'_, PyArrayDescr>) -> PyResult<usize> {
    let bytes = shape.iter().fold(dtype.itemsize(), |bytes, &count| bytes.saturating_mul(count));
    if bytes > isize::MAX as usize - CACHE_LINE {
        let counts: Vec<_> = shape.iter().map(usize::to_string).collect();
        return Err(PyMemoryError::new_err(format!("a result of {} entries is too large", counts.join("×"))));
    }
    Ok(bytes)
}

/// An uninitialised C-ordered array that starts as far into a cache line as `address` is.
fn in_cache_line<'py>(dtype: Bound<'py, PyArrayDescr>, shape: &[usize], address: usize) -> PyResult<Array<'py>> {
    let (py, bytes) = (dtype.py(), size_in_bytes(shape, &dtype)?);
    // SAFETY: the result lies inside its buffer, which it keeps alive as its base.
    unsafe {
        let buffer = new_array(numpy::dtype::<u8>(py), &[bytes + CACHE_LINE], null_mut())?;
        let first = start(&buffer);
        let result = new_array(dtype, shape, first.add(address.wrapping_sub(first.addr()) % CACHE_LINE))?;
        if PY_ARRAY_API.PyArray_SetBaseObject(py, result.as_array_ptr(), buffer.into_ptr()) != 0 {
            return Err(PyErr::fetch(py));
        }
        Ok(result)
    }
}

/// # Safety
/// `data` is null, for uninitialised memory of the array's own, or else has room for the array and outlives it.
unsafe fn new_array<'py>(dtype: Bound<'py, PyArrayDescr>, shape: &[usize], data: *mut u8) -> PyResult<Array<'py>> {
    // With no data, any flag would ask for Fortran order.
    let (py, flags) = (dtype.py(), if data.is_null() { 0 } else { NPY_ARRAY_WRITEABLE });
    // SAFETY: the caller's promise; NumPy only reads the shape, and returns a new array or null.
    unsafe {
        let array = PY_ARRAY_API.PyArray_NewFromDescr(
            py,
            npyffi::get_type_object(py, NpyTypes::PyArray_Type),
            dtype.into_dtype_ptr(),
            shape.len() as c_int,
            shape.as_ptr().cast_mut().cast(),
            null_mut(),
            data.cast(),
            flags,
            null_mut(),
        );
        Ok(Bound::from_owned_ptr_or_err(py, array)?.cast_into_unchecked())
    }
}
