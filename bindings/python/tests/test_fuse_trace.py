"""What a fused function may do, against the same function on arrays; and what it may not."""

import math
import re
from collections.abc import Callable
from typing import Any

import numpy as np
import pytest
import scipy.sparse
from common import A, Array, K, M, assert_same, numbers
from fsspmdm import ArgumentError, FsSpmdm, ShapeError, TraceError, fuse

Function = Callable[..., Any]

COLUMN = np.array([[1.0], [-2.0], [0.5]])
OPERATOR = FsSpmdm(A, alpha=-2, effort="estimate")
SPARSE = [
    getattr(scipy.sparse, f"{layout}_{kind}")(A)
    for layout in ["csr", "csc", "coo", "bsr", "dia", "dok", "lil"]
    for kind in ["array", "matrix"]
]
X = numbers(K, 21) - 4
# Powers of two keep quotients exact.
Y = 2.0 ** (numbers(2 * K, 21)[K:] % 5 - 2)


def check(function: Function, *arguments: Any) -> None:
    with np.errstate(all="ignore"):
        expected = function(*arguments)
    found = fuse(function, effort="estimate")(*arguments)
    if not isinstance(expected, tuple | list):
        found, expected = [found], [expected]
    for one, other in zip(found, expected, strict=True):
        assert_same(one, other)


@pytest.mark.parametrize("a", [A, A.copy("F"), A.astype(int), OPERATOR, *SPARSE])
def test_matrices(a: Any) -> None:
    check(lambda x: a.T @ (2 * (a @ x)), X)


def accumulate(x: Any, y: Any) -> Any:
    total = x * y
    alias, view, row, copied, picked = total, total[::-2], total[1], total.copy(), total[[0, 1]]
    total += y
    view *= 2
    row -= x[0]
    picked /= 2
    return total, alias, view, row, copied, picked


def assign(x: Any, y: Any) -> Any:
    result = np.zeros_like(x)
    result[0], result[1:] = y[2], x[:1]
    result[1:] += result[:-1]
    result[[2, 0]] *= COLUMN[1:]
    first, rest = np.split(result, [1])
    np.maximum(first, 1, out=first)
    rest[...] -= 1
    return result


def assign_through_a_mask(x: Any, y: Any) -> Any:
    result = x * y
    result[result < 0] = 0
    result[1][y[0] > 1] = -2.5
    return result


def change_a_mask(x: Any, y: Any) -> Any:
    side = +x
    mask = side > 0
    side -= 3
    before = np.where(mask, x, y)
    mask[0] = y[0] > 1
    mask &= y < 4
    return before, np.where(mask, x, y), np.where(mask[::-1], x, y)


def use_shapes(x: Any, y: Any) -> Any:
    rows, _ = x.shape
    assert x.shape == y.shape and np.shape(x[0]) == x.shape[1:] and (x.ndim, np.ndim(x[0])) == (2, 1)
    return x[: rows - 1] * len(y)


FUNCTIONS: list[Function] = [
    lambda x, y: (x + y, x - y, x * y, x / y, -x, +x, abs(x), np.abs(x), np.sqrt(y)),
    lambda x, y: (1 + x, 1 - x, 3 * x, 1 / y, x / 3, np.float64(2) * x, np.array(2.0) - x),
    lambda x, y: (COLUMN * x, x - COLUMN, COLUMN / y, COLUMN * x[0], x[0] + np.ones(1), x[:1] * y, y / y[1]),
    lambda x, y: (np.minimum(x, y), np.maximum(0, x), np.clip(x, -1, y), x.clip(None, 2), np.clip(COLUMN, x, 9)),
    lambda x, y: [np.where(test, x, 7) for test in (x < y, x <= y, x > y, x >= y, x == y, x != y, 1 < x, x)],
    lambda x, y: [x * test for test in ((x > 0) & (y > 1), (x > 0) | (y > 1), (x > 0) ^ (y > 1), ~(x > 0))],
    lambda x, y: (np.logical_and(x, y - 1), np.logical_or(x, 0), np.logical_xor(x, y), np.logical_not(x)),
    lambda x, y: (x > 0, (x > 0) + (y > 1), (x > 0) * 2 - 1, (x > 0).sum(axis=0), np.where(COLUMN > 0, x, y)),
    lambda x, y: (x**0, x**1, x**2, x**5.0, y**-3, y**0.5, np.square(x), np.reciprocal(y), np.power(x, 3)),
    lambda x, y: (x[1], x[-1], x[np.int64(0), :], x[1:], x[::-1], x[::2, ...], x[:], x[...], x[0][None], x[2][None, :]),
    lambda x, y: (x[[2, 0, 0, -2]], x[np.array([1])], x[np.array([True, False, True])], x[::-1][1:][0], x[range(2)]),
    lambda x, y: (np.concatenate([x, y[:0], y[1:]]), np.vstack([x[0], y]), np.stack([x[2], y[0]]), np.vstack(list(x))),
    lambda x, y: [*np.split(x, 3), *np.split(y, [1]), *np.array_split(x, 2), *np.vsplit(y, [-1])],
    lambda x, y: (sum(x), sum([x, y]), x.sum(axis=0), np.sum(x, 0, keepdims=True), A[3] @ x, np.dot(A, x)),
    lambda x, y: (np.ones_like(x), np.full_like(x[0], 3), x, OPERATOR.execute(y), A.tolist() @ x),
    lambda x, y: fuse(lambda a, b: a * b)(x, b=2) + y,
    lambda x, y: (x[..., 0, :], x[..., 1:, :], x[..., [2, 0], :], x[0][..., None, :], x[0][..., :], x.copy(order="C")),
    lambda x, y: (x.max(axis=0), np.min(x, 0, keepdims=True), x[:2].mean(axis=-2), np.linalg.norm(x, axis=(0,))),
    lambda x, y: (np.diff(x, axis=0), np.diff(x, 2, 0), np.diff(x > 0, axis=0), np.cross(x, y, axis=0)),
    lambda x, y: (np.roll(x, -1, axis=0), x.repeat(2, axis=0), np.flip(x, 0), np.flipud(x), np.append(x, y, axis=0)),
    lambda x, y: (np.sign(x), np.fabs(x), (x > 0).astype(x.dtype), x.astype(float), np.ones_like(x > 0, dtype=float)),
    lambda x, y: ((y * y) ** 1.5, (y * y) ** -0.5),
    assign_through_a_mask,
    accumulate,
    assign,
    change_a_mask,
    use_shapes,
]


@pytest.mark.parametrize("dtype", [np.float64, np.float32])
@pytest.mark.parametrize("function", FUNCTIONS)
def test_operations(function: Function, dtype: type) -> None:
    check(function, X.astype(dtype), Y.astype(dtype))


def test_nan_and_infinity() -> None:
    x, y = np.meshgrid(*[[np.nan, -np.inf, np.inf, 0.0, 1.0]] * 2)
    check(lambda x, y: (np.minimum(x, y), np.maximum(x, y), x != y, ~(x < y), np.where(x >= y, y, x)), x, y)
    check(lambda x, y: (np.where(x, 1.0, y), (x > 0) * y, np.clip(x, 0, y), x**0), x, y)
    check(lambda x: (np.sign(x), np.isnan(x), np.isinf(x), np.isfinite(x), x.max(axis=0), x[1:].min(axis=0)), y)


def test_a_threshold_is_rounded_as_numpy_does() -> None:
    check(lambda x: COLUMN * (x > 0.1), np.full((K, 4), 0.1, np.float32))


def test_a_double_precision_threshold_is_not_rounded() -> None:
    x = np.full((K, 4), 0.1, np.float32)
    check(lambda x: x > np.float64(0.1), x)
    check(lambda x, threshold: np.where(x > threshold, x, 0), x, np.float64(0.1))


def halve(x: Any, dt: Any) -> Any:
    old = dt
    dt /= 2
    return x * dt + old


@pytest.mark.parametrize("dt", [4.0, 4, np.float32(4), np.float64(4)])
@pytest.mark.parametrize(
    "function",
    [
        lambda x, dt: x + dt * x,
        lambda x, dt: (dt**2 - 1) / dt * x,
        lambda x, dt: np.sqrt(dt) * x,
        lambda x, dt: (A @ (dt * COLUMN)) * x[0],
        lambda x, dt: np.where((dt > 1) & (dt < 5), x, -x),
        halve,
    ],
)
def test_numbers(function: Function, dt: Any) -> None:
    check(function, X, dt)
    check(function, X.astype(np.float32), dt)


@pytest.mark.parametrize("a_dtype", [np.float32, np.float64])
@pytest.mark.parametrize("dtype", [np.float16, np.float32, np.float64, ">f8", np.int16, np.int64, bool])
def test_promotion(a_dtype: type, dtype: Any) -> None:
    a: Array = A.astype(a_dtype)
    check(lambda x, y: (a @ x, x * y, y + 1), X.astype(dtype), Y.astype(np.float32))


def test_single_precision_is_computed_in_single_precision() -> None:
    assert_same(fuse(lambda x: x + 2.0**30 - 2.0**30)(np.ones((1, 3), np.float32)), np.zeros((1, 3), np.float32))


def test_python_numbers_are_combined_in_double_precision() -> None:
    x = X.astype(np.float32)
    check(lambda x, start, end: (end - start) * x + (end > start) + start * 0, x, 2.0**30, 2.0**30 + 0.5)
    check(lambda x, unused, h: x * (h**2 * 2.0**200), x, 1.0, 2.0**-100)


def test_a_long_loop_over_rows_fits() -> None:
    def running_sum(x: Any) -> Any:
        total = x.copy()
        for row in range(1, len(x)):
            total[row] += total[row - 1]
        return total

    check(running_sum, numbers(2000, 3))


def random_function(seed: int) -> Function:
    """Views, copies and assignments in a random order."""

    def function(x: Any, y: Any) -> list[Array]:
        rng, values = np.random.default_rng(seed), [x * 1, x + y]
        for _ in range(12):
            one, other = (values[index] for index in rng.integers(len(values), size=2))
            rows = min(len(one), len(other))
            match rng.integers(6):
                case 0:
                    values.append(one[:: rng.choice([-2, -1, 2])])
                case 1:
                    values.append(one[rng.integers(len(one), size=3)])
                case 2:
                    values.append(np.concatenate([one, other]))
                case 3:
                    values.append(rng.integers(-2, 3, (2, len(one))) @ one)
                case 4:
                    one[:rows] -= other[-rows:]
                case _:
                    one[-1] = np.where(other[0] > 0, one[0], 1 - other[-1])
        return values

    return function


@pytest.mark.parametrize("seed", range(40))
def test_random_functions(seed: int) -> None:
    check(random_function(seed), X, Y)


def change_a_view_of_the_argument(x: Any) -> Any:
    view = x[1:]
    view += 1
    return x


def add_to_an_array(x: Any) -> Any:
    total = np.zeros((K, 1))
    total += x
    return total


def grow_in_place(x: Any) -> Any:
    row = x[0] * 2
    row += x
    return row


@pytest.mark.parametrize(
    ("function", "words"),
    [
        (lambda x: x if x > 0 else -x, "a branch"),
        (lambda x: max(x, 0), "a branch"),
        (lambda x: np.exp(x), "np.exp"),
        (lambda x: np.cumsum(x, axis=0), "np.cumsum"),
        (lambda x: np.add.reduce(x), "np.add.reduce"),
        (lambda x: np.add(x, 1, where=False), "np.add with these arguments"),
        (lambda x: np.where(x > 0), "np.where with these arguments"),
        (lambda x: math.sqrt(x), "Python number"),
        (lambda x: x % 2, "np.remainder"),
        (lambda x: x**1.4, "the power 1.4"),
        (lambda x: x**32.5, "the power 32.5"),
        (lambda x: np.linalg.solve(np.eye(K), x), "np.linalg.solve"),
        (lambda x: np.linalg.norm(x, 1, axis=0), "ord=1"),
        (lambda x: np.diff(x), "mixes columns"),
        (lambda x: np.roll(x, 1), "mixes columns"),
        (lambda x: x.max(), "mixes columns"),
        (lambda x: x.mean(axis=1), "mixes columns"),
        (lambda x: x.astype(int), "to int64"),
        (lambda x: x.astype(np.float32), "one precision"),
        (lambda x: x[..., 0], "whole rows"),
        (lambda x: x[..., None], "whole rows"),
        (lambda x: x[..., None, :], "whole rows"),
        (lambda x: x[0][..., 1:], "whole rows"),
        (lambda x: x[0][..., None], "whole rows"),
        (lambda x: (+x).__setitem__(x > 0, x), "computed index"),
        (lambda x: x**65, "the power 65"),
        (lambda x: 2**x, "exponent"),
        (lambda x: x & x, "&"),
        (lambda x: (x > 0) - (x < 0), "np.subtract of bool"),
        (lambda x: x.T, ".T"),
        (lambda x: x.reshape(-1), ".reshape"),
        (lambda x: x.sum(), "mixes columns"),
        (lambda x: x.sum(axis=1), "mixes columns"),
        (lambda x: x[0].sum(axis=0), "mixes columns"),
        (lambda x: np.concatenate([x, x], axis=1), "mixes columns"),
        (lambda x: np.concatenate([x[0], x[1]]), "mixes columns"),
        (lambda x: np.stack([x, x]), "np.stack"),
        (lambda x: sum(x[0]), "iteration"),
        (lambda x: A @ x[0], "mixes columns"),
        (lambda x: x @ A, "on the left"),
        (lambda x: x @ SPARSE[0], "on the left"),
        (lambda x: x @ OPERATOR, "on the left"),
        (lambda x: SPARSE[1] * x, "A @ x"),
        (lambda x: x[:, 0], "whole rows"),
        (lambda x: x[:, ::-1], "whole rows"),
        (lambda x: x[0][0], "whole rows"),
        (lambda x: x[0][:, None], "whole rows"),
        (lambda x: x[[[0]]], "dimension"),
        (lambda x: x[x > 0], "computed value"),
        (lambda x: x * np.ones(K), "shape (3,)"),
        (lambda x: x * 1j, "complex128"),
        (lambda x: x / x.shape[1], "number of columns"),
        (lambda x: x + np.zeros(x.shape), "number of columns"),
        (lambda x: A.dot(x), "write A @ x"),
        (lambda x: np.asarray(x), "conversion to a NumPy array"),
        (lambda x: np.array([x[0], x[1]]), "conversion to a NumPy array"),
        (lambda x: COLUMN, "each result"),
        (lambda x: None, "each result"),
        (lambda x: (), "no results"),
        (change_a_view_of_the_argument, "changing an argument"),
        (add_to_an_array, "into a NumPy array"),
    ],
)
def test_refused_operations(function: Function, words: str) -> None:
    with pytest.raises(TraceError, match=re.escape(words)):
        fuse(function)(X)


@pytest.mark.parametrize(
    ("function", "words"),
    [
        (lambda x: x + A @ x, "(3, n) and (4, n)"),
        (lambda x: A.T @ x, f"({K}, {M}) cannot multiply"),
        (lambda x: x[K], "index 3"),
        (lambda x: np.split(x, 2), "2 equal parts"),
        (lambda x: np.concatenate([x, COLUMN]), "(3, n) and (3, 1)"),
        (lambda x: x[:0], "no rows"),
        (grow_in_place, "does not fit"),
    ],
)
def test_refused_shapes(function: Function, words: str) -> None:
    with pytest.raises(ShapeError, match=re.escape(words)):
        fuse(function)(X)


def test_integers_that_could_wrap_are_refused() -> None:
    with pytest.raises(TraceError, match="uint8"):
        fuse(lambda x: x - 1)(np.zeros((1, 2), np.uint8))


def test_a_value_of_another_trace_is_refused() -> None:
    kept: list[Any] = []

    def function(x: Any) -> Any:
        kept.append(x)
        return kept[0] * 2

    fused = fuse(function, effort="estimate")
    fused(X)
    with pytest.raises(TraceError, match="another trace"):
        fused(X[1:])


def test_a_graph_past_the_limits_is_refused() -> None:
    with pytest.raises(ArgumentError, match="above the limit"):
        fuse(lambda *terms: sum(terms))(*[X] * 40)
