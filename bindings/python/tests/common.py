"""Operands of small integers, whose products are exact."""

from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

Array = NDArray[Any]

A = np.array([[2.0, 0.0, -1.0], [0.0, 0.0, 0.0], [0.0, 3.0, 0.0], [5.0, 7.0, 4.0]])
M, K = A.shape


def numbers(*shape: int, dtype: DTypeLike = np.float64) -> Array:
    real, imaginary = np.random.default_rng(1).integers(0, 10, (2, *shape))
    return np.array(real + 1j * imaginary if np.dtype(dtype).kind == "c" else real, dtype)


def assert_same(found: Array, expected: Array) -> None:
    np.testing.assert_array_equal(found, expected, strict=True)
