//! NumPy's arrays as batches of blocks.

use fsspmdm::fused::{Blocks, BlocksMut};
use fsspmdm::{Order, Precision, Scalar};
use numpy::PyUntypedArrayMethods;
use pyo3::prelude::*;

use crate::array::{self, Array, Format};

/// Where the entries of an array of shape (blocks, rows, n) are.
#[derive(Clone, Copy)]
pub struct Geometry {
    pub precision: Precision,
    shape: [usize; 3],
    /// In elements.
    strides: [isize; 3],
}

impl Geometry {
    /// `None` unless the array has three dimensions of aligned, native floats.
    pub fn of(array: &Array<'_>) -> Option<Self> {
        let (format, shape) = (Format::of(array)?, <[usize; 3]>::try_from(array.shape()).ok()?);
        let strides = [0, 1, 2].map(|axis| format.step(array, axis));
        (!format.is_complex).then_some(Self { precision: format.precision, shape, strides })
    }

    /// # Safety
    /// `start` is that of an array of `T` with this geometry, which nothing writes for `'a`.
    pub unsafe fn read<'a, T>(&self, start: *mut u8) -> fsspmdm::Result<Blocks<'a, T>> {
        // SAFETY: the caller's promise.
        unsafe { Blocks::from_raw_strides(start.cast_const().cast(), self.shape, self.strides) }
    }

    /// # Safety
    /// `start` is that of a writable array of `T` with this geometry, which nothing else uses for `'a`.
    pub unsafe fn write<'a, T>(&self, start: *mut u8) -> fsspmdm::Result<BlocksMut<'a, T>> {
        // SAFETY: the caller's promise.
        unsafe { BlocksMut::from_raw_strides(start.cast(), self.shape, self.strides) }
    }
}

/// Whether the blocks are column-major, and their leading dimension. `None` if no kernel takes them where they lie.
#[pyfunction]
pub fn storage(blocks: &Array<'_>, is_written: bool) -> Option<(bool, usize)> {
    fn typed<T: Scalar>(geometry: Geometry, start: *mut u8, is_written: bool) -> fsspmdm::Result<(Order, usize)> {
        // SAFETY: the geometry is the array's, and no entry is touched.
        unsafe {
            Ok(if is_written { geometry.write::<T>(start)?.storage() } else { geometry.read::<T>(start)?.storage() })
        }
    }
    let (geometry, start) = (Geometry::of(blocks)?, array::start(blocks));
    let found = match geometry.precision {
        Precision::F32 => typed::<f32>(geometry, start, is_written),
        Precision::F64 => typed::<f64>(geometry, start, is_written),
    };
    found.ok().map(|(order, leading)| (order == Order::ColumnMajor, leading))
}
