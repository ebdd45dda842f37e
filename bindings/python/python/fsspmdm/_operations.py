"""NumPy's functions on traced values. Each leaves the result's dtype to NumPy, by running the real one on samples."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from inspect import signature
from typing import Any

import numpy as np

from ._convert import Sparse, to_matrix
from ._errors import ShapeError
from ._operator import FsSpmdm
from ._traced import OPERATIONS, Traced, constant_array, refuse

MAX_POWER = 64
MIXES_COLUMNS = "it mixes columns"
FIXED_MATRIX = "only A @ x keeps columns apart, and A must be fixed, not an argument"


def lifted(inputs: Sequence[object]) -> list[Traced]:
    traced = next((value for value in inputs if isinstance(value, Traced)), None)
    if traced is None:
        refuse("a computed value as an option of a NumPy function")
    return [traced.lift(value) for value in inputs]


def sample_of(function: Callable[..., Any], values: Sequence[Traced]) -> Any:
    """A one of the type that NumPy's function gives."""
    try:
        with np.errstate(all="ignore"):
            dtype = np.result_type(function(*(value.sample for value in values)))
    except (TypeError, ValueError, OverflowError):
        refuse(f"np.{function.__name__} of {' and '.join(str(value.dtype) for value in values)}", "NumPy refuses it")
    if dtype.kind in "iu" and dtype != np.int64:
        refuse(f"np.{function.__name__} in {dtype}", "integers wrap around, so convert the argument to floats")
    return dtype.type(1)


def broadcast(step: int, values: Sequence[Traced], sample: Any) -> Traced:
    """The result of a step that combines these values entry by entry."""
    rows = {value.rows for value in values} - {1}
    if len(rows) > 1:
        shapes = " and ".join(str(value.shape) for value in values if value.rows != 1)
        raise ShapeError(f"values of shapes {shapes} cannot be combined entry by entry")
    ndim, has_columns = max(value.ndim for value in values), any(value.has_columns for value in values)
    return Traced.new(values[0].recording, step, max(rows, default=1), ndim, has_columns, sample)


def pointwise(ufunc: np.ufunc, *inputs: object) -> Traced:
    values = lifted(inputs)
    sample, name = sample_of(ufunc, values), ufunc.__name__
    if ufunc is np.add and sample.dtype == bool:
        name = "maximum"
    return broadcast(values[0].recording.add(name, [value.step() for value in values]), values, sample)


def compare(ufunc: np.ufunc, *inputs: object) -> Traced:
    left, right = values = lifted(inputs)
    # NumPy rounds a number to the other side's type first, which decides the entries that equal it.
    dtype = np.result_type(left.sample, right.sample)
    if dtype.kind == "f" and max(left.ndim, right.ndim) > 0:
        left.recording.dtype = np.promote_types(left.recording.dtype, dtype)
    sides = []
    for given, value in zip(inputs, values, strict=True):
        with np.errstate(over="ignore"):
            is_rounded = np.isscalar(given) and dtype.kind == "f"
            sides.append((left.lift(dtype.type(given)) if is_rounded else value).step())
    step = left.recording.add(ufunc.__name__, [*sides, left.lift(1).step(), left.lift(0).step()])
    result = broadcast(step, values, np.True_)
    result.memory.comparison = (ufunc.__name__, sides[0], sides[1])
    return result


def truth(value: Traced) -> Traced:
    return value if value.dtype == bool else compare(np.not_equal, value, 0)


def where(condition: object, yes: object, no: object) -> Traced:
    values = lifted([condition, yes, no])
    test = values[0]
    if test.memory.comparison is None or not test.is_whole:
        test = compare(np.not_equal, test, 0)
    assert test.memory.comparison is not None
    name, left, right = test.memory.comparison
    step = test.recording.add(name, [left, right, values[1].step(), values[2].step()])
    return broadcast(step, values, sample_of(np.where, values))


def logical(ufunc: np.ufunc, *inputs: object) -> Traced:
    """`ufunc` of truths, which are held as 0 and 1."""
    values = [truth(value) for value in lifted(inputs)]
    if len(values) == 1:
        return compare(ufunc, values[0], False)
    return compare(ufunc, *values) if ufunc is np.not_equal else pointwise(ufunc, *values)


def bitwise(ufunc: np.ufunc, *inputs: object) -> Traced:
    if any(value.dtype != bool for value in lifted(inputs)):
        refuse("&, |, ^ or ~ of anything but comparisons")
    return logical(ufunc, *inputs)


def power(base: object, exponent: object) -> Traced:
    if isinstance(exponent, Traced) or np.ndim(constant_array(exponent)) > 0:
        refuse("a power whose exponent is not a fixed number")
    values, number = lifted([base, exponent]), float(constant_array(exponent))
    sample, recording = sample_of(np.power, values), values[0].recording
    step, count = values[0].step(), number
    if not number.is_integer():
        step, count = recording.add("sqrt", [step]), 2 * number
    if not count.is_integer() or abs(count) > MAX_POWER:
        refuse(f"the power {exponent}", f"it must be k or k / 2 for a whole k from -{MAX_POWER} to {MAX_POWER}")
    return broadcast(step if number == 0.5 else recording.add("power", [step], int(count)), values, sample)


def reciprocal(x: Traced) -> Traced:
    if x.dtype.kind != "f":
        refuse(f"np.reciprocal of {x.dtype}", "write 1 / x")
    return pointwise(np.divide, 1, x)


def clip(a: Any, a_min: object = None, a_max: object = None, *, min: object = None, max: object = None) -> Traced:
    result = lifted([a, *(bound for bound in (a_min, a_max, min, max) if bound is not None)])[0].copy()
    for ufunc, bound in [(np.maximum, a_min), (np.maximum, min), (np.minimum, a_max), (np.minimum, max)]:
        if bound is not None:
            result = pointwise(ufunc, result, bound)
    return result


def product(a: Any, x: object) -> Traced:
    if isinstance(a, Traced) or not isinstance(x, Traced):
        refuse("a matrix product with a computed value on the left", FIXED_MATRIX)
    if x.ndim < 2:
        refuse(f"a matrix product with a value of shape {x.shape}", MIXES_COLUMNS)
    if not isinstance(a, FsSpmdm | Sparse):
        a = constant_array(a)
    if a.ndim not in (1, 2) or a.shape[-1] != x.rows:
        raise ShapeError(f"a matrix of shape {a.shape} cannot multiply a value of shape {x.shape}")
    if a.dtype.kind == "c":
        refuse("a product with a complex matrix", "a fused kernel is real")
    if isinstance(a, FsSpmdm):
        matrix, alpha = a._a, a._options["alpha"]
        dtype = a._own_type if x.dtype.kind == "f" else a.dtype
    else:
        (matrix, dtype), alpha = to_matrix(a if a.ndim == 2 else a.reshape((1, -1))), 1
    sample = sample_of(np.multiply, [replace(x, sample=np.ones(1, dtype)), x])
    if sample.dtype == bool:
        refuse("a matrix product of booleans")
    if alpha == 0:
        # As in the operator's own calls, nothing of x is read.
        matrix, alpha = to_matrix(np.zeros(a.shape))[0], 1
    step = x.recording.add("product", [x.step()], matrix)
    result = Traced.new(x.recording, step, a.shape[0] if a.ndim == 2 else 1, a.ndim, x.has_columns, sample)
    return result if alpha == 1 else pointwise(np.multiply, float(alpha), result)


def check_axis(name: str, x: Traced, axis: object) -> None:
    if x.ndim < 2 or axis not in (0, -2, (0,), (-2,)):
        refuse(f"np.{name} with axis={axis} on a value of shape {x.shape}", MIXES_COLUMNS)


def add_rows(a: Traced, axis: object = None, *, keepdims: bool = False) -> Traced:
    check_axis("sum", a, axis)
    return product(np.ones((1, a.rows) if keepdims else a.rows, sample_of(np.sum, [a]).dtype), a)


def concatenate(arrays: Sequence[object], axis: object = 0) -> Traced:
    parts = lifted(list(arrays))
    for part in parts:
        check_axis("concatenate", part, axis)
        if part.has_columns != parts[0].has_columns:
            raise ShapeError(f"values of shapes {parts[0].shape} and {part.shape} cannot be joined along rows")
    recording, dtype = parts[0].recording, np.result_type(*{part.dtype for part in parts})
    step = recording.add("concatenate", [part.step() for part in parts])
    return Traced.new(recording, step, sum(part.rows for part in parts), 2, parts[0].has_columns, dtype.type(1))


def vstack(tup: Sequence[object]) -> Traced:
    return concatenate([replace(part, ndim=2) for part in lifted(list(tup))])


def stack(arrays: Sequence[object], axis: object = 0) -> Traced:
    parts = lifted(list(arrays))
    for part in parts:
        if part.ndim != 1 or axis not in (0, -2):
            refuse(f"np.stack with axis={axis} of shape {part.shape}", "it takes single rows; try np.concatenate")
    return vstack(parts)


def split(function: Any, ary: Traced, indices_or_sections: Any, axis: object = 0) -> list[Traced]:
    check_axis(function.__name__, ary, axis)
    try:
        parts = function(np.arange(ary.rows), indices_or_sections)
    except (ValueError, ZeroDivisionError):
        raise ShapeError(f"{ary.rows} rows cannot be split into {indices_or_sections} equal parts") from None
    return [ary[part[0] : part[-1] + 1] if len(part) else ary[:0] for part in parts]


def full_like(a: Traced, fill_value: object, dtype: Any = None) -> Traced:
    dtype = a.dtype if dtype is None else np.dtype(dtype)
    if dtype.kind != "f" or not np.can_cast(dtype, np.float64) or a.ndim == 0:
        refuse(f"a new array of shape {a.shape} and dtype {dtype}")
    result = Traced.new(a.recording, a.step(), a.rows, a.ndim, a.has_columns, dtype.type(1))
    result.assign(fill_value)
    return result


def define(function: Any, stand_in: Callable[..., Any]) -> None:
    parameters = signature(stand_in)

    def checked(*inputs: object, **options: object) -> Any:
        try:
            parameters.bind(*inputs, **options)
        except TypeError as error:
            refuse(f"np.{function.__name__} with these arguments", str(error))
        return stand_in(*inputs, **options)

    OPERATIONS[function] = checked


def define_all() -> None:
    for ufunc in (np.add, np.subtract, np.multiply, np.divide, np.minimum, np.maximum, np.negative, np.abs, np.sqrt):
        define(ufunc, partial(pointwise, ufunc))
    for comparison in (np.less, np.less_equal, np.greater, np.greater_equal, np.equal, np.not_equal):
        define(comparison, partial(compare, comparison))
    for of_truths, of_bits, on_zero_and_one in [
        (np.logical_and, np.bitwise_and, np.multiply),
        (np.logical_or, np.bitwise_or, np.maximum),
        (np.logical_xor, np.bitwise_xor, np.not_equal),
        (np.logical_not, np.invert, np.equal),
    ]:
        define(of_truths, partial(logical, on_zero_and_one))
        define(of_bits, partial(bitwise, on_zero_and_one))
    define(np.positive, Traced.copy)
    define(np.copy, Traced.copy)
    define(np.where, where)
    define(np.power, power)
    define(np.square, lambda x: pointwise(np.multiply, x, x))
    define(np.reciprocal, reciprocal)
    define(np.clip, clip)
    define(np.matmul, product)
    define(np.dot, product)
    define(np.sum, add_rows)
    define(np.concatenate, concatenate)
    define(np.vstack, vstack)
    define(np.stack, stack)
    define(np.split, partial(split, np.split))
    define(np.array_split, partial(split, np.array_split))
    define(np.vsplit, partial(split, np.split))
    define(np.full_like, full_like)
    define(np.zeros_like, lambda a, dtype=None: full_like(a, 0, dtype))
    define(np.empty_like, lambda a, dtype=None: full_like(a, 0, dtype))
    define(np.ones_like, lambda a, dtype=None: full_like(a, 1, dtype))
    define(np.shape, lambda a: a.shape)
    define(np.ndim, lambda a: a.ndim)
