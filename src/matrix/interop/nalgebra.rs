//! nalgebra's matrices and vectors, of static or dynamic size.

use nalgebra::{Dim, Matrix, MatrixView, MatrixViewMut, RawStorage, RawStorageMut};

use super::Parts;

#[inline]
fn shared<T, R: Dim, C: Dim, S: RawStorage<T, R, C>>(matrix: &Matrix<T, R, C, S>) -> Parts<*const T> {
    let (down, across) = matrix.strides();
    (matrix.as_ptr(), matrix.shape(), (down as isize, across as isize))
}

#[inline]
fn exclusive<T, R: Dim, C: Dim, S: RawStorageMut<T, R, C>>(matrix: &mut Matrix<T, R, C, S>) -> Parts<*mut T> {
    let (_, shape, strides) = shared(matrix);
    (matrix.as_mut_ptr(), shape, strides)
}

readable! {
    [R: Dim, C: Dim, Down: Dim, Across: Dim] |matrix: MatrixView<'a, T, R, C, Down, Across>| shared(&matrix);
    [R: Dim, C: Dim, S: RawStorage<T, R, C>] |matrix: &'a Matrix<T, R, C, S>| shared(matrix);
}
writable! {
    [R: Dim, C: Dim, Down: Dim, Across: Dim]
    |matrix: MatrixViewMut<'a, T, R, C, Down, Across>| exclusive(&mut { matrix });
    [R: Dim, C: Dim, S: RawStorageMut<T, R, C>] |matrix: &'a mut Matrix<T, R, C, S>| exclusive(matrix);
}
