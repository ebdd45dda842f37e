"""What users pass, as the native half takes it."""

import os
from typing import Any, Protocol, TypeAlias, runtime_checkable

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ._errors import ArgumentError, DTypeError, OverlapError, ShapeError
from ._native import Matrix


@runtime_checkable
class Sparse(Protocol):
    """Any of SciPy's sparse arrays and matrices."""

    def tocoo(self) -> object: ...


MatrixLike: TypeAlias = ArrayLike | Sparse | str | os.PathLike[str] | Matrix


def to_matrix(a: MatrixLike) -> tuple[Matrix, str]:
    """A copy of A, and the type to compute in unless one is asked for."""
    if isinstance(a, Matrix):
        return a, "float64"
    if isinstance(a, str | os.PathLike):
        return Matrix.read(a), "float64"
    source: Any = a.tocoo() if isinstance(a, Sparse) else np.asarray(a)
    if not np.can_cast(source.dtype, np.float64):
        raise DTypeError(f"A has dtype {source.dtype}, but must be real and fit in float64")
    if source.ndim != 2:
        raise ShapeError(f"A has shape {source.shape}, but must have two dimensions")
    if isinstance(a, Sparse):
        rows, columns, values = source.row, source.col, source.data
    else:
        rows, columns = source.nonzero()
        values = source[rows, columns]
    matrix = Matrix(source.shape, rows.astype(np.uintp), columns.astype(np.uintp), values.astype(np.float64))
    return matrix, "float32" if source.dtype.name == "float32" else "float64"


def to_array(b: ArrayLike) -> NDArray[Any]:
    """B as an array of numbers that some operator can take without loss."""
    if isinstance(b, Sparse):
        raise DTypeError("b is sparse, but must be dense: use b.toarray()")
    array = np.asarray(b)
    if not np.can_cast(array.dtype, np.complex128):
        raise DTypeError(f"b has dtype {array.dtype}, but must hold numbers that fit in float64 or complex128")
    return array


def check_out(out: object, shape: tuple[int, ...], dtype: np.dtype[Any]) -> None:
    """Refuses an `out` that cannot hold a result of this shape and dtype."""
    if not isinstance(out, np.ndarray):
        raise DTypeError(f"out is a {type(out).__name__}, but must be a NumPy array")
    if out.shape != shape:
        raise ShapeError(f"out has shape {out.shape}, but must have shape {shape}")
    is_wider = out.dtype.kind in "fc" and np.can_cast(dtype, out.dtype) and np.can_cast(out.dtype, np.complex128)
    if out.dtype != dtype and not is_wider:
        raise DTypeError(f"out has dtype {out.dtype}, but the result has dtype {dtype}")
    if not out.flags.writeable:
        raise ArgumentError("out is read-only")
    reach = out.itemsize
    for step, count in sorted(zip(map(abs, out.strides), out.shape, strict=True)):
        if count > 1 and step < reach and out.size > 0:
            raise OverlapError(f"out has strides {out.strides}, so its rows or columns overlap")
        reach += step * (count - 1)
