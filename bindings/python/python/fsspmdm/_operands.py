"""The arguments and results of a fused call: what is refused, and the blocks that the kernel gets."""

from collections.abc import Sequence
from math import prod
from typing import Any

import numpy as np

from ._convert import Array, check_out, is_sparse, view_of_out, view_or_copy
from ._errors import ArgumentError, DTypeError, OverlapError, ShapeError
from ._native import aligned_empty, storage
from ._trace import Parameter, Trace


def to_operand(name: str, value: Any) -> tuple[Array | float, Parameter]:
    if type(value) in (bool, int, float):
        try:
            return float(value), Parameter(None, float)
        except OverflowError:
            raise ArgumentError(f"{name} is too large for a float") from None
    if value is None:
        raise DTypeError(f"{name} is None, but must be an array or a number; bind options with functools.partial")
    if is_sparse(value) or isinstance(value, np.matrix | np.ma.MaskedArray):
        raise DTypeError(f"{name} is a {type(value).__name__}, but must be a plain array or a number")
    array = view_or_copy(name, value)
    if not np.can_cast(array.dtype, np.float64):
        raise DTypeError(f"{name} has dtype {array.dtype}, but must hold real numbers that fit in float64")
    if array.ndim == 0:
        return float(array), Parameter(None, array.dtype.type)
    rows = array.shape[-2] if array.ndim > 1 else len(array)
    if rows == 0:
        raise ShapeError(f"{name} has shape {array.shape}, but must have at least one row")
    return array, Parameter(rows, array.dtype.type)


def are_vectors(arrays: dict[int, Array], names: Sequence[str]) -> bool:
    """Whether each array is one column. Beside a matrix, NumPy would take a vector as a row, so that is refused."""
    vectors = [index for index, array in arrays.items() if array.ndim == 1]
    if 0 < len(vectors) < len(arrays):
        found = f"{names[vectors[0]]} has shape {arrays[vectors[0]].shape}"
        raise ShapeError(f"{found}, but must have shape (..., rows, n) unless every array is a vector")
    return bool(vectors)


def common_shape(arrays: dict[int, Array], names: Sequence[str]) -> tuple[tuple[int, ...], int]:
    """The leading axes and the number of columns."""
    if not arrays:
        raise ArgumentError("a fused function needs at least one argument that is an array")
    columns = {array.shape[-1] for array in arrays.values()}
    problem = "their numbers of columns differ; bind fixed matrices and columns with a closure or functools.partial"
    if len(columns) == 1:
        try:
            return np.broadcast_shapes(*(array.shape[:-2] for array in arrays.values())), columns.pop()
        except ValueError:
            problem = "their leading axes do not broadcast"
    shapes = ", ".join(f"{names[index]} has shape {array.shape}" for index, array in arrays.items())
    raise ShapeError(f"{shapes}: {problem}")


def to_results(out: Any, trace: Trace, batch: tuple[int, ...], columns: tuple[int, ...]) -> list[Array]:
    """The arrays of `out`, or new ones. `columns` is (n,), or () for vectors."""
    shapes = [(*batch, *result.rows, *columns) for result in trace.results]
    if out is None:
        return [aligned_empty(shape, result.dtype) for shape, result in zip(shapes, trace.results, strict=True)]
    outs = list(out) if isinstance(out, tuple) else [out]
    if len(outs) != len(shapes):
        raise ArgumentError(f"the function has {len(shapes)} results, but out has {len(outs)}")
    outs = [view_of_out(array) for array in outs]
    for array, shape, result in zip(outs, shapes, trace.results, strict=True):
        check_out(array, shape, result.dtype)
    return outs


def is_same(one: Array, other: Array) -> bool:
    """Whether each entry of one is the same entry of the other."""
    if (one.shape, one.dtype, one.ctypes.data) != (other.shape, other.dtype, other.ctypes.data):
        return False
    return all(count == 1 or a == b for count, a, b in zip(one.shape, one.strides, other.strides, strict=True))


def find_updates(outs: list[Array], arrays: dict[int, Array], names: Sequence[str]) -> tuple[int | None, ...]:
    """For each result, the argument that it replaces. If that array is passed again, `arrays` gets a copy there."""
    updates: list[int | None] = []
    for position, out in enumerate(outs):
        if any(np.shares_memory(out, earlier) for earlier in outs[:position]):
            raise OverlapError("two arrays of out share memory")
        shared = [index for index, array in arrays.items() if np.shares_memory(out, array)]
        for index in shared:
            if not is_same(out, arrays[index]):
                raise OverlapError(f"out shares memory with {names[index]}, but is not exactly that array")
        for index in shared[1:]:
            arrays[index] = arrays[index].copy()
        updates.append(shared[0] if shared else None)
    return tuple(updates)


def to_blocks(array: Array, batch: tuple[int, ...], dtype: np.dtype[Any], *, is_read: bool, is_written: bool) -> Array:
    """An array of shape (blocks, rows, n) that a kernel takes: a view if there is one, and otherwise a copy."""
    block = array.shape[-2:]
    if prod(array.shape[:-2]) not in (1, prod(batch)):
        array = np.broadcast_to(array, batch + block)
    blocks = array.reshape(-1, *block)
    if blocks.dtype == dtype and storage(blocks, is_written) is not None:
        return blocks
    copy = aligned_empty(blocks.shape, dtype)
    if is_read:
        copy[...] = blocks
    return copy
