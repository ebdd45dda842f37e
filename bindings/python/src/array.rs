//! What NumPy's arrays hold and where, and new arrays for results.

use std::cmp::Reverse;
use std::ffi::c_int;
use std::ops::Range;
use std::ptr::null_mut;

use fsspmdm::Precision;
use numpy::npyffi::{
    self, NPY_ARRAY_ALIGNED, NPY_ARRAY_WRITEABLE, NPY_TYPES, NpyTypes, PY_ARRAY_API, PyArrayObject_fields,
};
use numpy::{PyArrayDescr, PyArrayDescrMethods, PyUntypedArray, PyUntypedArrayMethods};
use pyo3::exceptions::PyMemoryError;
use pyo3::prelude::*;
use smallvec::SmallVec;

pub type Array<'py> = Bound<'py, PyUntypedArray>;
/// Something for each axis of an array.
pub type PerAxis<T> = SmallVec<T, 4>;

const CACHE_LINE: usize = 64;
/// A smaller result is written sooner than a second array object is made to align it.
const LEAST_ALIGNED_BYTES: usize = 4096;

/// A type that kernels take.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Format {
    pub precision: Precision,
    pub is_complex: bool,
}

impl Format {
    /// `None` unless the array's entries are of such a type, native, and a whole number of them apart.
    #[inline]
    pub fn of(array: &Array<'_>) -> Option<Self> {
        const TYPES: [(NPY_TYPES, Precision, bool); 4] = [
            (NPY_TYPES::NPY_DOUBLE, Precision::F64, false),
            (NPY_TYPES::NPY_FLOAT, Precision::F32, false),
            (NPY_TYPES::NPY_CDOUBLE, Precision::F64, true),
            (NPY_TYPES::NPY_CFLOAT, Precision::F32, true),
        ];
        let dtype = array.dtype();
        let (_, precision, is_complex) = TYPES.into_iter().find(|&(number, ..)| number as c_int == dtype.num())?;
        let format = Self { precision, is_complex };
        let mut misalignment = start(array).addr() & (precision.bytes() - 1);
        for (&count, &step) in array.shape().iter().zip(array.strides()) {
            if count > 1 {
                misalignment |= step as usize & (format.bytes() - 1);
            }
        }
        (misalignment == 0 && dtype.is_native_byteorder() == Some(true)).then_some(format)
    }

    pub fn bytes(self) -> usize {
        self.precision.bytes() << usize::from(self.is_complex)
    }

    /// The entries from one index to the next along an axis of an array of this format.
    pub fn step(self, array: &Array<'_>, axis: usize) -> isize {
        array.strides()[axis] >> self.bytes().trailing_zeros()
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

/// Appends everything about the array but its address and its entries.
pub fn describe(array: &Array<'_>, words: &mut Vec<isize>) {
    let (dtype, flags) = (array.dtype(), fields(array).flags & (NPY_ARRAY_WRITEABLE | NPY_ARRAY_ALIGNED));
    words.extend([dtype.num() as isize, dtype.byteorder().into(), flags as isize, array.ndim() as isize]);
    words.extend(array.shape().iter().map(|&count| count as isize));
    words.extend(array.strides());
}

/// Whether a result of this shape and format can be written where `out` lies, with every entry in a place of its own.
pub fn can_hold(out: &Array<'_>, shape: &[usize], format: Format) -> bool {
    if fields(out).flags & NPY_ARRAY_WRITEABLE == 0 || out.shape().iter().ne(shape) || Format::of(out) != Some(format) {
        return false;
    }
    if out.is_contiguous() {
        return true;
    }
    let mut axes: PerAxis<_> = out.strides().iter().map(|step| step.unsigned_abs()).zip(shape).collect();
    axes.sort_unstable();
    let mut reach = format.bytes();
    for (step, &count) in axes {
        if count > 1 && step < reach {
            return false;
        }
        reach = reach.saturating_add(step.saturating_mul(count.saturating_sub(1)));
    }
    true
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

/// A new array with the type of `like`. Unless it is small, it starts as far into a cache line as `like` does, so that
/// the same columns of both are aligned.
///
/// # Safety
/// `like` has a [`Format`]. Unless it is `zeroed`, the result must be written before it is read or handed out.
pub unsafe fn allocate<'py>(like: &Array<'py>, shape: &[usize], order: Axes, zeroed: bool) -> PyResult<Array<'py>> {
    let dtype = like.dtype();
    let bytes = size_in_bytes(shape, &dtype)?;
    let follows = order == Axes::AsGiven && shape.len() > 2 && bytes > 0 && !like.is_c_contiguous();
    let strides = follows.then(|| strides_in_order_of(like, shape));
    // SAFETY: the array has memory of its own, of so many bytes, and the strides leave no gaps.
    unsafe {
        let result = if bytes < LEAST_ALIGNED_BYTES {
            new_array(dtype, shape, strides.as_deref(), null_mut())?
        } else {
            in_cache_line(dtype, shape, strides.as_deref(), start(like).addr())?
        };
        if zeroed {
            start(&result).write_bytes(0, bytes);
        }
        Ok(result)
    }
}

/// The order of a new stack's axes in memory.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Axes {
    AsInC,
    /// As in an array with as many dimensions, so that the same axes of both can be joined. A matrix is C-ordered.
    AsGiven,
}

fn strides_in_order_of(like: &Array<'_>, shape: &[usize]) -> PerAxis<isize> {
    let mut axes: PerAxis<usize> = (0..shape.len()).collect();
    // An axis that is broadcast goes outermost.
    axes.sort_by_key(|&axis| Reverse(like.strides()[axis].unsigned_abs().wrapping_sub(1)));
    let (mut strides, mut step) = (PerAxis::from_iter(std::iter::repeat_n(0, shape.len())), like.dtype().itemsize());
    for &axis in axes.iter().rev() {
        strides[axis] = step as isize;
        step *= shape[axis];
    }
    strides
}

/// As `numpy.empty` for a type of numbers, at the start of a cache line.
#[pyfunction]
pub fn aligned_empty(shape: Vec<usize>, dtype: Bound<'_, PyArrayDescr>) -> PyResult<Array<'_>> {
    assert!(!dtype.has_object());
    // SAFETY: no strides are given.
    unsafe { in_cache_line(dtype, &shape, None, 0) }
}

fn size_in_bytes(shape: &[usize], dtype: &Bound<'_, PyArrayDescr>) -> PyResult<usize> {
    let bytes = shape.iter().fold(dtype.itemsize(), |bytes, &count| bytes.saturating_mul(count));
    if bytes > isize::MAX as usize - CACHE_LINE {
        let counts: Vec<_> = shape.iter().map(usize::to_string).collect();
        return Err(PyMemoryError::new_err(format!("a result of {} entries is too large", counts.join("×"))));
    }
    Ok(bytes)
}

/// An uninitialised array that starts as far into a cache line as `address` is.
///
/// # Safety
/// The strides, if any, are positive and leave no gaps.
unsafe fn in_cache_line<'py>(
    dtype: Bound<'py, PyArrayDescr>,
    shape: &[usize],
    strides: Option<&[isize]>,
    address: usize,
) -> PyResult<Array<'py>> {
    let (py, bytes) = (dtype.py(), size_in_bytes(shape, &dtype)?);
    // SAFETY: the result lies inside its buffer, which it keeps alive as its base.
    unsafe {
        let buffer = new_array(numpy::dtype::<u8>(py), &[bytes + CACHE_LINE], None, null_mut())?;
        let first = start(&buffer);
        let result = new_array(dtype, shape, strides, first.add(address.wrapping_sub(first.addr()) % CACHE_LINE))?;
        if PY_ARRAY_API.PyArray_SetBaseObject(py, result.as_array_ptr(), buffer.into_ptr()) != 0 {
            return Err(PyErr::fetch(py));
        }
        Ok(result)
    }
}

/// # Safety
/// `data` is null, for uninitialised memory of the array's own, or else has room for the array and outlives it.
/// The strides, if any, are positive and leave no gaps. The default is C order.
unsafe fn new_array<'py>(
    dtype: Bound<'py, PyArrayDescr>,
    shape: &[usize],
    strides: Option<&[isize]>,
    data: *mut u8,
) -> PyResult<Array<'py>> {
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
            strides.map_or(null_mut(), |strides| strides.as_ptr().cast_mut()),
            data.cast(),
            flags,
            null_mut(),
        );
        Ok(Bound::from_owned_ptr_or_err(py, array)?.cast_into_unchecked())
    }
}
