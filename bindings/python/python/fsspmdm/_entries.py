"""The entries of a matrix: reading them out, and finding new values for its pattern."""

from __future__ import annotations

import operator
from functools import cached_property, reduce
from typing import TYPE_CHECKING, Any

import numpy as np

from ._convert import Array, MatrixLike, is_sparse, packed, to_array, to_matrix
from ._errors import ArgumentError, DTypeError, ShapeError
from ._native import Matrix

if TYPE_CHECKING:
    from scipy.sparse import csr_array

# A product's diagonal is found in pieces of this length, to bound the memory that it takes.
DIAGONAL_PIECE = 1 << 14


def csr_factors(a: Matrix) -> list[Any]:
    """From left to right."""
    from scipy.sparse import csr_array

    factors = []
    for factor in a.factors():
        rows, columns, values = factor.entries()
        factors.append(csr_array((values, (rows.astype(np.int32), columns.astype(np.int32))), factor.shape))
    return factors


def to_csr(a: Matrix) -> csr_array[Any, Any]:
    product: csr_array[Any, Any] = reduce(operator.matmul, csr_factors(a))
    return product


def to_dense(a: Matrix) -> Array:
    dense = np.zeros(a.shape, complex if a.is_complex else float)
    if len(a.factors()) > 1:
        dense[...] = to_csr(a).toarray()
    else:
        rows, columns, values = a.entries()
        dense[rows, columns] = values
    return dense


def diagonal(a: Matrix, offset: int) -> Array:
    top, left = max(-offset, 0), max(offset, 0)
    result = np.zeros(max(min(a.shape[0] - top, a.shape[1] - left), 0), complex if a.is_complex else float)
    if result.size == 0:
        return result
    if len(a.factors()) == 1:
        a.read_diagonal(top, left, result.view(np.float64))
        return result
    # Each entry is a row of the left half's product times a column of the right half's.
    factors = csr_factors(a)
    left_half = factors[: len(factors) // 2]
    right_half = [factor.T.tocsr() for factor in reversed(factors[len(factors) // 2 :])]
    for start in range(0, result.size, DIAGONAL_PIECE):
        end = min(start + DIAGONAL_PIECE, result.size)
        of_left = reduce(operator.matmul, left_half[1:], left_half[0][top + start : top + end])
        of_right = reduce(operator.matmul, right_half[1:], right_half[0][left + start : left + end])
        result[start:end] = of_left.multiply(of_right).sum(axis=1)
    return result


class Pattern:
    """Where a matrix of one factor stores entries, row by row."""

    def __init__(self, a: Matrix) -> None:
        rows, columns, values = a.entries()
        self.shape, self.dtype = a.shape, values.dtype
        self.rows, self.columns = rows.astype(np.int32), columns.astype(np.int32)

    @cached_property
    def row_starts(self) -> Array:
        return np.searchsorted(self.rows, np.arange(self.shape[0] + 1))

    @cached_property
    def by_column(self) -> Array:
        """The entries in the order of the transpose."""
        return np.argsort(self.columns, kind="stable")

    def values(self, new: Any) -> Array:
        """A value for each stored entry, from a list of them or from a matrix."""
        if is_sparse(new):
            new = new.data if self.is_that_of(new) else self.gather(new)
        values = to_array("values", new)
        if values.ndim == 2:
            values = self.gather(values)
        if values.shape != self.rows.shape:
            raise ShapeError(f"values has shape {values.shape}, but must have shape {self.rows.shape} or {self.shape}")
        if values.dtype.kind == "c" and self.dtype.kind != "c":
            raise DTypeError("the new values are complex, but the operator was created with a real A")
        return packed(values, self.dtype)

    def is_that_of(self, sparse: Any) -> bool:
        if getattr(sparse, "format", None) != "csr" or sparse.shape != self.shape:
            return False
        return np.array_equal(sparse.indptr, self.row_starts) and np.array_equal(sparse.indices, self.columns)

    def gather(self, new: MatrixLike) -> Array:
        matrix = to_matrix(new)[0]
        if matrix.shape != self.shape:
            raise ShapeError(f"the new A has shape {matrix.shape}, but must have shape {self.shape}")
        rows, columns, values = matrix.entries()
        own, wanted = self.numbered(self.rows, self.columns), self.numbered(rows, columns)
        places = np.searchsorted(own, wanted)
        is_stored = np.append(own, -1)[places] == wanted
        strays = np.flatnonzero(~is_stored & (values != 0))
        if strays.size > 0:
            row, column = rows[strays[0]], columns[strays[0]]
            raise ArgumentError(f"the new A[{row}, {column}] is not zero, but the operator stores no entry there")
        gathered = np.zeros(own.size, values.dtype)
        gathered[places[is_stored]] = values[is_stored]
        return gathered

    def numbered(self, rows: Array, columns: Array) -> Array:
        return rows.astype(np.int64) * self.shape[1] + columns.astype(np.int64)
