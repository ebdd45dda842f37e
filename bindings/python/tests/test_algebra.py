"""Complex operators, and operators made of others."""

import pickle
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import pytest
import scipy.linalg
import scipy.sparse
from common import A, Array, K, M, Z, assert_same, numbers
from fsspmdm import (
    ArgumentError,
    DTypeError,
    FsSpmdm,
    ShapeError,
    TraceError,
    block_diag,
    fuse,
    hstack,
    identity,
    kron,
    vstack,
)

# What to do with an operator, and the same with its array.
EXPRESSIONS: list[tuple[Callable[[Any], Any], Callable[[Array], Array] | None]] = [
    (lambda a: a.T, None),
    (lambda a: a.H, lambda a: a.conj().T),
    (lambda a: a.conj(), None),
    (lambda a: 2 * a, None),
    (lambda a: np.float64(2) * a * 3 / 4, None),
    (lambda a: -a, None),
    (lambda a: a + 2 * a - A, None),
    (lambda a: A - sum([a, a]), None),
    (lambda a: a.T @ a, None),
    (lambda a: a.dot(a.T @ a) + a, None),
    (lambda a: scipy.sparse.csr_array(A.T) @ a @ scipy.sparse.coo_matrix(A.T), lambda a: A.T @ a @ A.T),
    (lambda a: (a @ a.H) ** 3 + (a @ a.T) ** 0, lambda a: np.linalg.matrix_power(a @ a.conj().T, 3) + np.eye(M)),
    (lambda a: kron(a, identity(2), a.T), lambda a: np.kron(np.kron(a, np.eye(2)), a.T)),
    (lambda a: vstack([a, 2 * identity(K), a.T @ a]), lambda a: np.vstack([a, 2 * np.eye(K), a.T @ a])),
    (lambda a: hstack([a @ a.T, A]), lambda a: np.hstack([a @ a.T, A])),
    (lambda a: block_diag([a, [[3]]]), lambda a: scipy.linalg.block_diag(a, np.array([[3.0]]))),
]


@pytest.mark.parametrize("a, alpha", [(A, 2), (Z, 1), (A, 1 - 2j), (Z, 2j)])
@pytest.mark.parametrize("expression, on_arrays", EXPRESSIONS)
def test_operators_behave_as_their_arrays(expression: Any, on_arrays: Any, a: Array, alpha: complex) -> None:
    op, expected = expression(FsSpmdm(a, alpha=alpha, effort="estimate")), (on_arrays or expression)(alpha * a)
    assert type(op) is FsSpmdm and (op.shape, op.dtype) == (expected.shape, expected.dtype)
    b, c = numbers(op.shape[1], 5), numbers(op.shape[0], dtype=complex)
    assert_same(op @ b, expected @ b)
    assert_same(c @ op, c @ expected)
    assert_same(op.rmatvec(c), expected.conj().T @ c)
    assert_same(pickle.loads(pickle.dumps(op)).dot(b), expected @ b)
    assert_same(op.toarray(), expected)
    assert_same(op.tocsr().toarray(), expected)
    for k in [0, 1, -2, 100]:
        assert_same(op.diagonal(k), expected.diagonal(k))
    assert op.trace() == expected.trace()
    if op.dtype.kind == "f":
        assert_same(fuse(lambda x: 1 + op @ x, effort="estimate")(b), 1 + expected @ b)


def test_a_complex_beta() -> None:
    b, c = numbers(K, 9, dtype="c8"), numbers(M, 9, dtype="c8")
    op = FsSpmdm(A, alpha=1j, beta=2 - 1j, dtype="c8")
    assert_same(op.execute(b, out=c.copy()), 1j * A.astype("f4") @ b + (2 - 1j) * c)


def test_a_hermitian_file(tmp_path: Path) -> None:
    path = tmp_path / "a.mtx"
    path.write_text("%%MatrixMarket matrix coordinate complex hermitian\n2 2 2\n1 1 3 0\n2 1 1 2\n")
    assert_same(FsSpmdm(path) @ np.eye(2), np.array([[3, 1 - 2j], [1 + 2j, 0]]))


def test_a_kronecker_product_is_never_formed() -> None:
    j = numbers(24, 20) + 1
    cube, b = FsSpmdm(kron(j, j, j), n=1, effort="estimate"), numbers(20, 20, 20)
    assert cube.nnz == 24 * 20 * (20 * 20 + 24 * 20 + 24 * 24)
    assert_same(cube @ b.ravel(), np.einsum("ai,bj,ck,ijk->abc", j, j, j, b, optimize=True).ravel())


def test_the_diagonal_of_a_long_product() -> None:
    d = scipy.sparse.csr_array(np.diag(np.arange(200.0)) + np.eye(200, k=1))
    assert_same(kron(d, d).diagonal(1), scipy.sparse.kron(d, d).diagonal(1))


def test_types_and_options_come_from_the_parts() -> None:
    single = FsSpmdm(A, dtype="f4", beta=1, n=7, target="portable")
    assert [op.dtype for op in [kron(identity(2), single), 1j * single, single + A]] == ["f4", "c8", "f8"]
    assert "N = 7, f32, portable" in repr(kron(identity(2), single).report)
    b = numbers(K, 2, dtype="f4")
    assert_same((2 * single).execute(b, out=np.ones((M, 2), "f4")), 2 * A.astype("f4") @ b)
    assert_same(FsSpmdm(2 * single, alpha=3, beta=1).execute(b, out=np.ones((M, 2))), 6 * A @ b + 1)
    assert fuse(lambda x: identity(K) @ x)(b).dtype == np.float32


@pytest.mark.parametrize(
    "expression, error, words",
    [
        (lambda op: op @ op, ShapeError, r"\(4, 3\) and \(4, 3\) cannot be multiplied"),
        (lambda op: op + op.T, ShapeError, "have no sum"),
        (lambda op: vstack([op, op.T]), ShapeError, "have no vstack"),
        (lambda op: hstack([]), ArgumentError, "at least one"),
        (lambda op: op + 1, DTypeError, "identity"),
        (lambda op: op / op, DTypeError, "only by a number"),
        (lambda op: np.inf * op, ArgumentError, "finite"),
        (lambda op: 1e-200 * op * 1e-200, ArgumentError, "rounds to zero"),
        (lambda op: op**2, ShapeError, "not square"),
        (lambda op: (op.T @ op) ** -1, ArgumentError, "negative"),
        (lambda op: (op.T @ op) ** 10**12, ArgumentError, "number of factors"),
        (lambda op: identity(2.0), DTypeError, "integer"),  # type: ignore[arg-type]
        (lambda op: kron(identity(1 << 14), identity(1 << 14)), ArgumentError, "above the limit"),
        (lambda op: fuse(lambda x: (1j * op) @ x)(numbers(K, 2)), TraceError, "complex"),
    ],
)
def test_refusals_name_the_cause(expression: Any, error: type[Exception], words: str) -> None:
    with pytest.raises(error, match=words):
        expression(FsSpmdm(A, effort="estimate"))
