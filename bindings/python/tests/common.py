"""Operands of small integers, whose products are exact."""

import tracemalloc
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

Array = NDArray[Any]

A = np.array([[2.0, 0.0, -1.0], [0.0, 0.0, 0.0], [0.0, 3.0, 0.0], [5.0, 7.0, 4.0]])
Z = A + 1j * A[::-1]
M, K = A.shape


def numbers(*shape: int, dtype: DTypeLike = np.float64) -> Array:
    real, imaginary = np.random.default_rng(1).integers(0, 10, (2, *shape))
    return np.array(real + 1j * imaginary if np.dtype(dtype).kind == "c" else real, dtype)


def assert_same(found: Array, expected: Array) -> None:
    np.testing.assert_array_equal(found, expected, strict=True)


class Foreign:
    """Another library's array: it shows its memory only through DLPack."""

    def __init__(self, array: Array) -> None:
        self.array = array

    def __dlpack__(self, **options: Any) -> object:
        return self.array.__dlpack__(**options)

    def __dlpack_device__(self) -> object:
        return self.array.__dlpack_device__()


def peak_bytes(call: Callable[[], object]) -> int:
    """What Python and NumPy allocate for a call that has been made before."""
    call()
    tracemalloc.start()
    call()
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    return peak
