"""Small dense products, whose A changes from call to call."""

from math import prod
from typing import Any

import numpy as np

from ._convert import Array, Dense, check_out, computed_type, packed, to_array, to_number, view_of_out
from ._errors import DTypeError, ShapeError
from ._native import gemm_in_place


def gemm(a: Dense, b: Dense, out: Any = None, *, alpha: float = 1.0, beta: float = 0.0, reduce: bool = False) -> Any:
    """Computes out = alpha·a·b + beta·out and returns it. Without `out`, returns alpha·a·b in a new array.

    `a` has shape (..., m, k) and `b` (..., k, n). Both are real, and their leading axes broadcast as for `@`. With
    `reduce`, all the products are summed into one m×n matrix. A kernel is compiled for each size, layout, alpha and
    beta, and kept. For an `a` that stays the same, `FsSpmdm` is faster.
    """
    if type(alpha) is not float or type(beta) is not float:
        alpha, beta = to_real("alpha", alpha), to_real("beta", beta)
    if type(a) is type(b) is np.ndarray and (out is None or type(out) is np.ndarray):
        result = gemm_in_place(a, b, out, alpha, beta, bool(reduce))
        if result is not None:
            return result
    operands = (to_array("a", a), to_array("b", b), None if out is None else view_of_out(out))
    result = gemm_in_place(*operands, alpha, beta, bool(reduce))
    if result is None:
        result = on_copies(*operands, alpha, beta, bool(reduce))
    return result if out is None else out


def to_real(name: str, value: object) -> float:
    number = to_number(name, value)
    if isinstance(number, complex):
        raise DTypeError(f"{name} is {number}, but gemm takes only real numbers")
    return number


def on_copies(a: Array, b: Array, out: Array | None, alpha: float, beta: float, is_summed: bool) -> Array | None:
    shapes = f"a has shape {a.shape} and b has shape {b.shape}"
    if min(a.ndim, b.ndim) < 2 or a.shape[-1] != b.shape[-2]:
        raise ShapeError(f"{shapes}, but they must have shapes (..., m, k) and (..., k, n)")
    try:
        stack = np.broadcast_shapes(a.shape[:-2], b.shape[:-2])
    except ValueError:
        raise ShapeError(f"{shapes}: their leading axes do not broadcast") from None
    dtype = computed_type(a.dtype, b.dtype)
    if out is not None:
        check_out(out, (*(() if is_summed else stack), a.shape[-2], b.shape[-1]), dtype)
        dtype = computed_type(dtype, out.dtype)
    if dtype.kind == "c":
        raise DTypeError(f"the result has dtype {dtype}, but gemm takes only real numbers")
    if is_summed:
        a, b = (np.broadcast_to(x, stack + x.shape[-2:]).reshape(prod(stack), *x.shape[-2:]) for x in (a, b))
    a, b = packed(a, dtype), packed(b, dtype)
    result = gemm_in_place(a, b, out, alpha, beta, is_summed)
    if result is None:
        assert out is not None
        out[...] = gemm_in_place(a, b, np.array(out, dtype, order="C"), alpha, beta, is_summed)
    return result
