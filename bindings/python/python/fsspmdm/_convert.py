"""What users pass, as the native half takes it."""

import operator
import os
import sys
from typing import Any, Literal, Protocol, TypeAlias, runtime_checkable

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ._errors import ArgumentError, DTypeError, OverlapError, ShapeError
from ._native import Matrix


@runtime_checkable
class Sparse(Protocol):
    """Any of SciPy's sparse arrays and matrices."""

    def tocoo(self) -> object: ...


class DLPack(Protocol):
    """Another library's array, such as a torch tensor."""

    def __dlpack__(self) -> object: ...


Array: TypeAlias = NDArray[Any]
Dense: TypeAlias = ArrayLike | DLPack
Language: TypeAlias = Literal["c", "rust", "cuda", "opencl"]
MatrixLike: TypeAlias = Dense | Sparse | str | os.PathLike[str] | Matrix


def is_sparse(value: object) -> bool:
    """`isinstance(value, Sparse)`, which takes longer than a small product."""
    return hasattr(value, "tocoo")


def to_matrix(a: MatrixLike) -> tuple[Matrix, np.dtype[Any]]:
    """A copy of A, and the type that it came in."""
    if isinstance(a, str | os.PathLike):
        a = Matrix.read(a)
    if isinstance(a, Matrix):
        return a, np.dtype(complex if a.is_complex else float)
    source: Any = a.tocoo() if isinstance(a, Sparse) else view_or_copy("A", a)
    check_numbers("A", source.dtype)
    if source.ndim != 2:
        raise ShapeError(f"A has shape {source.shape}, but must have two dimensions")
    if isinstance(a, Sparse):
        rows, columns, values = source.row, source.col, source.data
    else:
        rows, columns = source.nonzero()
        values = source[rows, columns]
    values = values.astype(complex if source.dtype.kind == "c" else float)
    return Matrix(source.shape, rows.astype(np.uintp), columns.astype(np.uintp), values), source.dtype


def to_array(name: str, value: Any) -> Array:
    """An array of numbers that some kernel can take without loss."""
    if is_sparse(value):
        raise DTypeError(f"{name} is sparse, but must be dense: use {name}.toarray()")
    array = value if type(value) is np.ndarray else view_or_copy(name, value)
    if array.dtype.char not in "fdFD":
        check_numbers(name, array.dtype)
    return array


def check_numbers(name: str, dtype: np.dtype[Any]) -> None:
    if not np.can_cast(dtype, np.complex128):
        raise DTypeError(f"{name} has dtype {dtype}, but must hold numbers that fit in float64 or complex128")


def view_or_copy(name: str, value: Any) -> Array:
    if is_dlpack(value):
        try:
            return from_dlpack(name, value)
        except DTypeError:
            # Its library may be willing to copy it, or else will say what to do.
            if not hasattr(value, "__array__"):
                raise
    try:
        return np.asarray(value)
    except ValueError as error:
        raise ShapeError(f"{name} is not an array: {error}") from None
    except (TypeError, RuntimeError) as error:
        raise DTypeError(f"{name} cannot be used as an array: {error}") from error


def is_dlpack(value: object) -> bool:
    return hasattr(value, "__dlpack__") and not isinstance(value, np.ndarray)


def from_dlpack(name: str, value: Any) -> Array:
    # DLPack would drop the sign that torch keeps beside the data.
    if hasattr(value, "is_neg") and value.is_neg():
        raise DTypeError(f"{name} is a negated view: call its resolve_neg() first")
    try:
        return np.from_dlpack(value)
    except (BufferError, RuntimeError, TypeError, ValueError) as error:
        raise DTypeError(f"{name} cannot be shared as an array in the CPU's memory: {error}") from error


def view_of_out(out: Any) -> Array:
    """A NumPy array on the memory of `out`."""
    if isinstance(out, np.ndarray):
        return out
    if not is_dlpack(out):
        raise DTypeError(f"out is a {type(out).__name__}, but must be a NumPy array, or another that has DLPack")
    view = from_dlpack("out", out)
    if not view.flags.writeable and hasattr(out, "__array__"):
        # Before version 1, DLPack cannot say that an array may be written, but its library can.
        other = np.asarray(out)
        if (other.ctypes.data, other.shape, other.dtype) == (view.ctypes.data, view.shape, view.dtype):
            return other
    return view


def check_out(out: Array, shape: tuple[int, ...], dtype: np.dtype[Any]) -> None:
    """Refuses an `out` that cannot hold a result of this shape and dtype."""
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


def packed(array: Array, dtype: np.dtype[Any]) -> Array:
    """The array or a copy, C-ordered and aligned. NumPy says that an empty one is both, whatever its strides."""
    flags = array.flags
    is_packed = flags.c_contiguous and flags.aligned and array.size > 0 and array.dtype == dtype
    return array if is_packed else np.array(array, dtype, order="C")


def computed_type(*dtypes: Any) -> np.dtype[Any]:
    """The type of kernel for numbers of these types: NumPy's promotion, but float64 for integers alone."""
    dtype = np.result_type(*dtypes)
    dtype = np.result_type(dtype, np.float32 if dtype.kind in "fc" else np.float64)
    # Where long double is double, this gives the name that the native half knows.
    return np.dtype(dtype.str)


def to_integer(name: str, value: Any) -> int:
    if type(value) is int:
        return value
    if isinstance(value, bool) or not hasattr(value, "__index__") or np.ndim(value) > 0:
        raise DTypeError(f"{name} is {value!r}, but must be an integer")
    return operator.index(value)


def to_count(name: str, value: Any) -> int:
    count = to_integer(name, value)
    if not 0 <= count <= sys.maxsize:
        raise ArgumentError(f"{name} is {count}, but must not be {'negative' if count < 0 else 'so large'}")
    return count


def is_number(value: Any) -> bool:
    if isinstance(value, np.ndarray | np.generic):
        return value.ndim == 0 and value.dtype.kind in "biufc"
    return isinstance(value, int | float | complex)


def to_number(name: str, value: Any) -> float | complex:
    try:
        if not isinstance(value, str | bytes) and np.ndim(value) == 0:
            return complex(value) if np.iscomplexobj(value) else float(value)
    except OverflowError:
        raise ArgumentError(f"{name} is too large for a float") from None
    except (TypeError, ValueError):
        pass
    raise DTypeError(f"{name} is {value!r}, but must be a number")


def to_style(language: Language, name: str, n: int | None, comment: str) -> tuple[str, str, int | None, str]:
    """The options of `emit`."""
    for option, value in [("language", language), ("name", name), ("comment", comment)]:
        if not isinstance(value, str):
            raise DTypeError(f"{option} is {value!r}, but must be a string")
    return language, name, None if n is None else to_count("n", n), comment
