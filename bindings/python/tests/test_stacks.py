"""Stacks of matrices, on either side and along any axis."""

from typing import Any

import numpy as np
import pytest
import scipy.sparse
from common import A, Array, K, M, Z, assert_same, numbers, peak_bytes
from fsspmdm import DTypeError, FsSpmdm, OverlapError, ShapeError
from numpy.lib.stride_tricks import as_strided


def along(a: Array, b: Array, axis: int) -> Array:
    return np.moveaxis(np.tensordot(a, b, (1, axis)), 0, axis)


def stored_at_random(values: Array, random: np.random.Generator) -> Array:
    """The same values with the axes in any order in memory, and some of them padded, spread out or reversed."""
    order, steps = random.permutation(values.ndim), random.choice([1, 1, 1, 1, 1, 2, -1], values.ndim)
    sizes = np.multiply(values.shape, abs(steps)) + random.choice([0, 0, 0, 1], values.ndim)
    whole = np.zeros(sizes[order], values.dtype).transpose(np.argsort(order))
    view: Array = whole[tuple(slice(None, None, step) for step in steps)][tuple(map(slice, values.shape))]
    view[...] = values
    return view


@pytest.mark.parametrize(
    "a, dtype", [(A, "float64"), (A.astype("f4"), "float32"), (A, "complex128"), (Z, "complex128")]
)
def test_random_stacks_along_every_axis(a: Array, dtype: str) -> None:
    op, random = FsSpmdm(a, alpha=2, beta=-3, effort="estimate"), np.random.default_rng(3)
    stores: list[Any] = [np.copy, lambda values: stored_at_random(values, random)]
    for _ in range(400):
        shape = random.choice([1, 1, 2, 3, 5, 17, 0], random.integers(1, 6), p=[0.1, 0.1, 0.2, 0.2, 0.2, 0.18, 0.02])
        axis = int(random.integers(-len(shape), len(shape)))
        shape[axis] = K
        b = numbers(*shape, dtype=dtype)
        expected = 2 * along(a, b, axis)
        c = numbers(*expected.shape, dtype=dtype)
        for store in stores:
            assert_same(op.execute(store(b), axis=axis), expected)
            assert_same(op.execute(store(b), store(c), axis=axis, parallel=True), expected - 3 * c)


@pytest.mark.parametrize("stack", [(1,), (40,), (2, 20), (3, 0, 2)])
@pytest.mark.parametrize("n", [1, 3, 8, 5000])
def test_stacks_are_those_of_numpy(stack: tuple[int, ...], n: int) -> None:
    op, right, left = FsSpmdm(A, effort="estimate"), numbers(*stack, K, n), numbers(*stack, n, M)
    assert_same(op @ right, A @ right)
    assert_same(left @ op, left @ A)
    assert (op @ right).flags.c_contiguous and (left @ op).flags.c_contiguous


def test_a_broadcast_stack_and_one_with_no_terms() -> None:
    b = np.broadcast_to(numbers(K, 4), (20, K, 4))
    assert_same(FsSpmdm(A) @ b, A @ b)
    assert_same(FsSpmdm(np.zeros((M, 0))) @ np.zeros((20, 0, 4)), np.zeros((20, M, 4)))


@pytest.mark.parametrize("order", "CF")
@pytest.mark.parametrize("axis", range(4))
@pytest.mark.parametrize("dtype", [float, complex])
def test_contiguous_stacks_are_not_copied(dtype: type, axis: int, order: Any) -> None:
    b = np.moveaxis(numbers(K, 20, 18, 17, dtype=dtype), 0, axis).copy(order)
    op, c = FsSpmdm(A, effort="estimate"), np.zeros_like(along(A, b, axis), order=order)
    assert peak_bytes(lambda: op.execute(b, out=c, axis=axis)) < 5000
    assert peak_bytes(lambda: op.execute(b, axis=axis)) < c.nbytes + 5000
    assert_same(c, along(A, b, axis))


@pytest.mark.parametrize("dtype", [float, complex])
def test_a_large_sparse_operator_takes_contiguous_vectors_one_by_one(dtype: type) -> None:
    a = scipy.sparse.csr_array(scipy.sparse.diags_array([1.0, 2.0], offsets=[0, 3], shape=(12_000, 11_000)))
    op, b = FsSpmdm(a, effort="estimate"), numbers(20, 11_000, dtype=dtype)
    for parallel in [False, True]:
        assert_same(op.execute(b, axis=1, parallel=parallel), b @ a.T)
    assert dtype is complex or "N = 1," in repr(op.report)


def test_a_long_stack_gets_a_kernel_for_its_width() -> None:
    op = FsSpmdm(A, effort="estimate")
    for n in [*range(2, 14), 2]:
        assert_same(op @ numbers(50, K, n), A @ numbers(50, K, n))
        assert n > 9 or f"N = {n}," in repr(op.report)


@pytest.mark.parametrize(
    "options, error, words",
    [
        ({"axis": 3}, ShapeError, r"axis is 3, but b has shape \(2, 3, 5\)"),
        ({"axis": -4}, ShapeError, "axis is -4"),
        ({"axis": 2**70}, ShapeError, "axis is 1"),
        ({"axis": -1}, ShapeError, "axis -1 must have length 3"),
        ({"axis": 1.0}, DTypeError, "axis is 1.0, but must be an integer"),
        ({"out": np.zeros((1, M, 5))}, ShapeError, r"must have shape \(2, 4, 5\)"),
        ({"out": as_strided(np.zeros(40), (2, M, 5), (8, 40, 8))}, OverlapError, "strides"),
    ],
)
def test_refusals_name_the_cause(options: dict[str, Any], error: type[Exception], words: str) -> None:
    with pytest.raises(error, match=words):
        FsSpmdm(A, effort="estimate").execute(numbers(2, K, 5), **options)
