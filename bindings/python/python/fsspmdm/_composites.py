"""NumPy's functions that come down to those in `_operations`."""

from functools import partial
from typing import Any

import numpy as np

from ._errors import ShapeError
from ._operations import add_rows, check_axis, compare, concatenate, define, lifted, pointwise, sample_of, where
from ._traced import Traced, refuse


def as_type(x: Traced, dtype: Any) -> Traced:
    if np.dtype(dtype) != x.dtype and (np.dtype(dtype).kind != "f" or not np.can_cast(dtype, np.float64)):
        refuse(f"conversion from {x.dtype} to {np.dtype(dtype)}", "a kernel computes in floats")
    if x.dtype.kind == "f" and not np.can_cast(x.dtype, dtype):
        refuse(f"rounding {x.dtype} to {np.dtype(dtype)}", "a kernel computes in one precision")
    return Traced.new(x.recording, x.step(), x.rows, x.ndim, x.has_columns, np.dtype(dtype).type(1))


def sign(x: Traced) -> Traced:
    sample_of(np.sign, [x])
    size = pointwise(np.abs, x)
    return where(compare(np.greater, x, 0), 1, where(compare(np.less, x, 0), -1, size))


def fold(name: str, ufunc: np.ufunc, a: Traced, axis: object = None, *, keepdims: bool = False) -> Traced:
    check_axis(name, a, axis)
    if a.rows == 0:
        raise ShapeError(f"np.{name} needs at least one row")
    result = a[0].copy()
    for row in a[1:]:
        result = pointwise(ufunc, result, row)
    return result[None] if keepdims else result


def mean(a: Traced, axis: object = None, *, keepdims: bool = False) -> Traced:
    check_axis("mean", a, axis)
    return pointwise(np.divide, add_rows(a, axis, keepdims=keepdims), a.rows)


def norm(x: Traced, ord: object = None, axis: object = None, keepdims: bool = False) -> Traced:
    check_axis("linalg.norm", x, axis)
    if ord not in (None, 2):
        refuse(f"np.linalg.norm with ord={ord}", "write it with abs, sum or max")
    x = x if x.dtype.kind == "f" else as_type(x, np.float64)
    return pointwise(np.sqrt, add_rows(pointwise(np.multiply, x, x), axis, keepdims=keepdims))


def diff(a: Traced, n: int = 1, axis: object = -1) -> Traced:
    check_axis("diff", a, axis)
    if n < 0:
        refuse(f"np.diff with n={n}", "NumPy refuses it")
    for _ in range(n):
        a = compare(np.not_equal, a[1:], a[:-1]) if a.dtype == bool else pointwise(np.subtract, a[1:], a[:-1])
    return a


def rearrange(function: Any, a: Traced, how: object, axis: object = None) -> Traced:
    check_axis(function.__name__, a, axis)
    return a[function(np.arange(a.rows), how)]


def flip(m: Traced, axis: object = None) -> Traced:
    check_axis("flip", m, axis)
    return m[::-1]


def cross(a: object, b: object, *, axis: object = -1) -> Traced:
    left, right = lifted([a, b])
    for value in (left, right):
        check_axis("cross", value, axis)
        if value.rows != 3:
            raise ShapeError(f"np.cross takes values of three rows, not one of shape {value.shape}")
    after, before = [1, 2, 0], [2, 0, 1]
    terms = pointwise(np.multiply, left[after], right[before]), pointwise(np.multiply, left[before], right[after])
    return pointwise(np.subtract, *terms)


def define_composites() -> None:
    define(np.ndarray.astype, as_type)
    # NumPy 1 has only the method.
    if hasattr(np, "astype"):
        define(np.astype, as_type)
    define(np.sign, sign)
    define(np.fabs, lambda x: pointwise(np.abs, as_type(x, sample_of(np.fabs, [x]).dtype)))
    define(np.isnan, lambda x: compare(np.not_equal, x, x))
    define(np.isinf, lambda x: compare(np.equal, abs(x), np.inf))
    define(np.isfinite, lambda x: compare(np.less, abs(x), np.inf))
    for function, ufunc in [(np.max, np.maximum), (np.amax, np.maximum), (np.min, np.minimum), (np.amin, np.minimum)]:
        define(function, partial(fold, function.__name__, ufunc))
    define(np.mean, mean)
    define(np.linalg.norm, norm)
    define(np.diff, diff)
    define(np.roll, lambda a, shift, axis=None: rearrange(np.roll, a, shift, axis))
    define(np.repeat, lambda a, repeats, axis=None: rearrange(np.repeat, a, repeats, axis))
    define(np.flip, flip)
    define(np.flipud, lambda m: flip(m, 0))
    define(np.append, lambda arr, values, axis=None: concatenate([arr, values], axis))
    define(np.cross, cross)
