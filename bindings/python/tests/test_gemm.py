"""Small dense products."""

from itertools import product
from typing import Any

import numpy as np
import pytest
from common import Array, assert_same, numbers, peak_bytes
from fsspmdm import ArgumentError, DTypeError, OverlapError, ShapeError, gemm


def storages(values: Array) -> list[Array]:
    return [values.copy(), values.swapaxes(-1, -2).copy().swapaxes(-1, -2), values.copy("F"), values[::-1].copy()[::-1]]


@pytest.mark.parametrize("dtype", ["f4", "f8"])
@pytest.mark.parametrize("m, n, k", [(5, 7, 3), (1, 9, 1), (4, 1, 6), (3, 2, 0), (0, 2, 3)])
@pytest.mark.parametrize(
    "of_a, of_b", [((), ()), ((6,), (6,)), ((), (2, 3)), ((2, 1), (3,)), ((0,), ()), ((2, 0), (1,))]
)
def test_stacks_in_every_storage(of_a: Any, of_b: Any, m: int, n: int, k: int, dtype: str) -> None:
    a, b = numbers(*of_a, m, k, dtype=dtype), numbers(*of_b, k, n, dtype=dtype)
    for reduce, expected in [(False, a @ b), (True, (a @ b).sum(tuple(range((a @ b).ndim - 2))))]:
        c = numbers(*expected.shape, dtype=dtype)
        for x, y in product(storages(a), storages(b)):
            assert_same(gemm(x, y, beta=1, reduce=reduce), expected)
            for out in storages(c):
                assert gemm(x, y, out, alpha=2, beta=-3, reduce=reduce) is out
                assert_same(out, 2 * expected - 3 * c)


def test_types_are_promoted_and_stacks_are_not_copied() -> None:
    assert_same(gemm([[1, 2]], np.ones((2, 1), "f4")), np.array([[3.0]]))
    a, b, c = numbers(500, 4, 4), numbers(4, 4).T, numbers(500, 4, 4)
    assert peak_bytes(lambda: gemm(a, b, c)) < 2000


SQUARE = np.ones((2, 2))


@pytest.mark.parametrize(
    "a, b, options, error, words",
    [
        (SQUARE, np.ones((3, 2)), {}, ShapeError, r"b has shape \(3, 2\)"),
        (SQUARE, np.ones(2), {}, ShapeError, r"\(\.\.\., k, n\)"),
        (np.ones((2, 2, 2)), np.ones((3, 2, 2)), {}, ShapeError, "do not broadcast"),
        (1j * SQUARE, SQUARE, {}, DTypeError, "only real"),
        (SQUARE, SQUARE, {"alpha": 1j}, DTypeError, "only real"),
        (SQUARE, SQUARE, {"alpha": np.nan}, ArgumentError, "finite"),
        (SQUARE, SQUARE, {"out": np.ones((2, 2), "f4")}, DTypeError, "float32"),
        (SQUARE.copy(), SQUARE, {"out": SQUARE.T}, OverlapError, "with b"),
    ],
)
def test_refusals_name_the_cause(a: Array, b: Array, options: Any, error: type[Exception], words: str) -> None:
    with pytest.raises(error, match=words):
        gemm(a, b, **options)
