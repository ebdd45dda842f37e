//! ndarray's matrices, and its vectors as single columns.

use ndarray::{ArrayBase, ArrayRef, ArrayView, ArrayViewMut, Data, DataMut, Dimension, Ix1, Ix2};

use super::Parts;

#[inline]
fn parts<P>(start: P, shape: &[usize], strides: &[isize]) -> Parts<P> {
    (start, (shape[0], *shape.get(1).unwrap_or(&1)), (strides[0], *strides.get(1).unwrap_or(&1)))
}

#[inline]
fn shared<T, D: Dimension>(array: &ArrayRef<T, D>) -> Parts<*const T> {
    parts(array.as_ptr(), array.shape(), array.strides())
}

/// Coercing an array to `&mut ArrayRef` unshares its data first, which may move it and change its strides.
#[inline]
fn exclusive<T, D: Dimension>(array: &mut ArrayRef<T, D>) -> Parts<*mut T> {
    parts(array.as_mut_ptr(), array.shape(), array.strides())
}

macro_rules! arrays {
    ($($dimension:ty),*) => {$(
        readable! {
            [] |array: ArrayView<'a, T, $dimension>| shared(&array);
            [] |array: &'a ArrayRef<T, $dimension>| shared(array);
            [S: Data<Elem = T>] |array: &'a ArrayBase<S, $dimension, T>| shared(array);
        }
        writable! {
            [] |array: ArrayViewMut<'a, T, $dimension>| exclusive(&mut { array });
            [] |array: &'a mut ArrayRef<T, $dimension>| exclusive(array);
            [S: DataMut<Elem = T>] |array: &'a mut ArrayBase<S, $dimension, T>| exclusive(array);
        }
    )*};
}
arrays!(Ix1, Ix2);
