"""New values for a pattern."""

import copy
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np
import pytest
import scipy.sparse
from common import A, Array, K, M, Z, assert_same, numbers
from fsspmdm import ArgumentError, DTypeError, FsSpmdm, ShapeError


@pytest.mark.parametrize("a", [A, Z, A.astype("f4")])
@pytest.mark.parametrize("form", [np.array, scipy.sparse.csr_array, scipy.sparse.csc_matrix, lambda a: a[a != 0]])
def test_every_kernel_and_transpose_follows(form: Any, a: Array) -> None:
    op = FsSpmdm(a, alpha=2, updatable=True, effort="estimate")
    transpose, twin, double = op.T, copy.copy(op), 2 * op
    for widths in [[1], [1, 6], [1, 6, 300]]:
        new = a * (numbers(M, K) + len(widths)).astype(a.dtype)
        op.update(form(new))
        for n in widths:
            b, c = numbers(K, n), numbers(M, n, dtype=a.dtype)
            assert_same(op @ b, 2 * new @ b)
            assert_same(transpose @ c, 2 * new.T @ c)
            assert_same(op.H @ c, 2 * new.conj().T @ c)
        assert_same(op.toarray(), 2 * new)
    assert_same(twin.toarray() + double.toarray(), 6 * a)


def test_nothing_is_compiled_and_zeros_stay_in_the_pattern() -> None:
    op = FsSpmdm(A, n=3, updatable=True)
    seconds = op.report.create_seconds
    for new in [0 * A, np.triu(A), A]:
        op.update(new)
        assert_same(op @ np.eye(K), new)
    assert op.report.create_seconds == seconds


def test_a_product_during_an_update_sees_old_or_new_values() -> None:
    op, b = FsSpmdm(A, updatable=True, effort="estimate"), numbers(K, 20_000)
    with ThreadPoolExecutor(2) as pool:
        results = [pool.submit(op.dot, b) for _ in range(40)]
        for sign in [1, -1] * 20:
            op.update(sign * A)
    assert all(np.array_equal(result.result(), A @ b) or np.array_equal(result.result(), -A @ b) for result in results)
    assert_same(op @ b, -A @ b)


@pytest.mark.parametrize(
    "values, error, words",
    [
        (np.ones(5), ShapeError, r"must have shape \(6,\) or \(4, 3\)"),
        (A.T, ShapeError, r"must have shape \(4, 3\)"),
        (A + 1, ArgumentError, r"A\[0, 1\] is not zero"),
        (1j * A, DTypeError, "real A"),
        ([1, 2, np.nan, 4, 5, 6], ArgumentError, r"A\[2, 1\]"),
        (1e300 * A, ArgumentError, "f32"),
    ],
)
def test_a_refused_update_changes_nothing(values: Any, error: type[Exception], words: str) -> None:
    op = FsSpmdm(A, dtype="f4", updatable=True, effort="estimate")
    assert_same(op @ np.eye(K), A)
    with pytest.raises(error, match=words):
        op.update(values)
    assert_same(op @ np.eye(K), A)
    assert_same(op @ np.eye(K, dtype="f4"), A.astype("f4"))


def test_a_transpose_follows_even_if_one_of_its_kernels_cannot() -> None:
    op, single = FsSpmdm(A.astype("i1"), updatable=True), np.eye(M, dtype="f4")
    assert_same(op.T @ single, A.T.astype("f4"))
    op.update(1e300 * A)
    assert_same(op.T @ np.eye(M), 1e300 * A.T)
    with pytest.raises(ArgumentError, match="f32"):
        op.T @ single


def test_only_an_updatable_operator_of_one_factor_is_updated() -> None:
    op = FsSpmdm(A, updatable=True)
    with pytest.raises(ArgumentError, match="updatable=True"):
        FsSpmdm(A).update(A)
    with pytest.raises(ArgumentError, match="update that one"):
        op.T.update(A.T)
    with pytest.raises(ArgumentError, match="no one pattern"):
        FsSpmdm(op.T @ op, updatable=True)
