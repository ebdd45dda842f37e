//! faer's dense matrices and columns, and its sparse matrices as A.

use faer::mat::{AsMatMut, AsMatRef};
use faer::sparse::{SparseColMat, SparseColMatRef, SparseRowMat, SparseRowMatRef};
use faer::{Col, ColMut, ColRef, Index, Mat, MatMut, MatRef, Stride};

use super::Parts;
use crate::base::error::{Error, Result};
use crate::base::scalar::Element;
use crate::matrix::operator::Operator;

#[inline]
fn shared<T>(matrix: MatRef<'_, T, usize, usize, impl Stride, impl Stride>) -> Parts<*const T> {
    (matrix.as_ptr(), matrix.shape(), (matrix.row_stride().element_stride(), matrix.col_stride().element_stride()))
}

#[inline]
fn exclusive<T>(matrix: MatMut<'_, T, usize, usize, impl Stride, impl Stride>) -> Parts<*mut T> {
    let matrix = matrix.as_dyn_stride_mut();
    (matrix.as_ptr_mut(), matrix.shape(), (matrix.row_stride(), matrix.col_stride()))
}

readable! {
    [Down: Stride, Across: Stride] |matrix: MatRef<'a, T, usize, usize, Down, Across>| shared(matrix);
    [Down: Stride, Across: Stride] |matrix: &'a MatRef<'_, T, usize, usize, Down, Across>| shared(*matrix);
    [] |matrix: &'a MatMut<'_, T>| shared(matrix.as_mat_ref());
    [] |matrix: &'a Mat<T>| shared(matrix.as_mat_ref());
    [Down: Stride] |column: ColRef<'a, T, usize, Down>| shared(column.as_mat());
    [] |column: &'a Col<T>| shared(column.as_mat());
}
writable! {
    [Down: Stride, Across: Stride] |matrix: MatMut<'a, T, usize, usize, Down, Across>| exclusive(matrix);
    [] |matrix: &'a mut MatMut<'_, T>| exclusive(matrix.as_mat_mut());
    [] |matrix: &'a mut Mat<T>| exclusive(matrix.as_mat_mut());
    [Down: Stride] |column: ColMut<'a, T, usize, Down>| exclusive(column.as_mat_mut());
    [] |column: &'a mut Col<T>| exclusive(column.as_mat_mut());
}

/// Every stored `(row, column, value)`. Unlike faer's own iterator of triplets, this one can be cloned.
fn entries<I: Index, T: Element>(matrix: SparseColMatRef<'_, I, T>) -> impl Iterator<Item = (usize, usize, T)> + Clone {
    let (pattern, values) = matrix.parts();
    (0..pattern.ncols()).flat_map(move |column| {
        pattern.col_range(column).map(move |at| (pattern.row_idx()[at].zx(), column, values[at]))
    })
}

macro_rules! sparse {
    ($(|$matrix:ident: $type:ty| $entries:expr;)*) => {$(
        impl<I: Index, T: Element> TryFrom<$type> for Operator {
            type Error = Error;

            fn try_from($matrix: $type) -> Result<Self> {
                Self::from_entries(($matrix.nrows(), $matrix.ncols()), $entries)
            }
        }
    )*};
}
sparse! {
    |matrix: SparseColMatRef<'_, I, T>| entries(matrix);
    |matrix: &SparseColMat<I, T>| entries(matrix.as_dyn());
    |matrix: SparseRowMatRef<'_, I, T>| entries(matrix.transpose()).map(|(column, row, value)| (row, column, value));
    |matrix: &SparseRowMat<I, T>| entries(matrix.transpose()).map(|(column, row, value)| (row, column, value));
}
