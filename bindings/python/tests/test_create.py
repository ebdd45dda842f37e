"""Sources of A, options and pickles."""

import copy
import pickle
from pathlib import Path
from typing import Any

import numpy as np
import pytest
import scipy.io
import scipy.sparse
from common import A, K, M, assert_same, numbers
from fsspmdm import ArgumentError, DTypeError, FormatError, FsSpmdm, ShapeError

DATA = Path(__file__).parents[3] / "data"
SPARSE = [
    getattr(scipy.sparse, f"{layout}_{kind}")(A)
    for layout in ["csr", "csc", "coo", "bsr", "dia", "dok", "lil"]
    for kind in ["array", "matrix"]
]


@pytest.mark.parametrize("a", [A.tolist(), A.copy("F"), A.astype(">f8"), A.astype(int), SPARSE[1].todense(), *SPARSE])
def test_sources_of_a(a: Any) -> None:
    op = FsSpmdm(a, effort="estimate")
    assert (op.shape, op.dtype) == ((M, K), A.dtype)
    assert_same(op @ np.eye(K), A)


def test_a_is_copied_and_repeated_entries_are_summed() -> None:
    a = scipy.sparse.coo_array(([1.0, 2.0, 4.0], ([0, 1, 0], [1, 0, 1])))
    op = FsSpmdm(a)
    a.data[:] = 0
    assert_same(op.T @ np.eye(2), np.array([[0.0, 2.0], [5.0, 0.0]]))


def test_a_sparse_matrix_is_never_made_dense() -> None:
    size = 300_000
    op = FsSpmdm(scipy.sparse.coo_array(([3.0], ([5], [size - 1])), shape=(size, size)), n=1, effort="estimate")
    result = op @ np.arange(size)
    assert (op.nnz, result[5], result.sum()) == (1, 3 * (size - 1), 3 * (size - 1))


@pytest.mark.parametrize("path", sorted(DATA.glob("*.mtx")), ids=lambda path: path.stem)
def test_files_of_element_operators(path: Path) -> None:
    op, a = FsSpmdm(path), scipy.sparse.coo_array(scipy.io.mmread(path)).toarray()
    b = np.random.default_rng(2).uniform(-1, 1, (a.shape[1], 101))
    bound = (32 + np.sqrt(a.shape[1])) * np.finfo(float).eps * abs(a).sum(axis=1, keepdims=True)
    assert (abs(op @ b - a @ b) <= bound).all()
    assert_same(op @ b.copy("F"), op @ b)


def test_bad_files(tmp_path: Path) -> None:
    path = tmp_path / "a.mtx"
    with pytest.raises(FileNotFoundError, match="a.mtx"):
        FsSpmdm(str(path))
    path.write_text("%%MatrixMarket matrix coordinate real general\n2 2 1\n3 1 1.0\n")
    with pytest.raises(FormatError, match="line 3"):
        FsSpmdm(path)


@pytest.mark.parametrize(
    "a, options, error, words",
    [
        (A * 1j, {"dtype": float}, DTypeError, "complex64 or complex128"),
        ([[1], []], {}, ShapeError, "A is not an array"),
        (None, {}, DTypeError, "object"),
        (A[0], {}, ShapeError, "two dimensions"),
        ([[1, np.nan]], {}, ArgumentError, r"A\[0, 1\]"),
        ([[1e300]], {"dtype": "f4"}, ArgumentError, "f32"),
        (A, {"alpha": np.inf}, ArgumentError, "alpha"),
        (A, {"beta": 1j, "dtype": "f4"}, DTypeError, "beta is complex"),
        (A, {"alpha": "2"}, DTypeError, "alpha is '2', but must be a number"),
        (A, {"alpha": None}, DTypeError, "alpha is None"),
        (A, {"beta": np.ones(2)}, DTypeError, "beta is array"),
        (A, {"beta": 10**400}, ArgumentError, "beta is too large"),
        (A, {"n": 1.0}, DTypeError, "n is 1.0, but must be an integer"),
        (A, {"n": 2**70}, ArgumentError, "so large"),
        (A, {"dtype": "some"}, ArgumentError, "dtype is 'some'"),
        (A, {"effort": 2}, DTypeError, "effort is 2, but must be a string"),
        (A, {"wisdom": "file"}, DTypeError, "Wisdom.load"),
        (A, {"n": -1}, ArgumentError, "negative"),
        (A, {"dtype": int}, ArgumentError, "float32 or float64"),
        (A, {"effort": "some"}, ArgumentError, "estimate"),
        (A, {"summation": "some"}, ArgumentError, "plain"),
        (A, {"target": "some"}, ArgumentError, "some"),
        (A, {"plan": "some"}, ArgumentError, "plan"),
    ],
)
def test_refusals_name_the_cause(a: Any, options: dict[str, Any], error: type[Exception], words: str) -> None:
    with pytest.raises(error, match=words):
        FsSpmdm(a, **options)


def test_the_report_follows_the_options() -> None:
    report = FsSpmdm(A, n=48, summation="plain").report
    assert "N = 48" in str(report) and report.plan in dict(report.candidates)
    assert report.products + report.additions in range(5, 7) and report.error_bound > 0 and report.create_seconds > 0
    assert FsSpmdm(A, n=48, plan=report.plan).report.candidates == [(report.plan, None)]
    assert FsSpmdm(A, target="portable").report.target == "portable"


def test_copies_and_pickles_keep_a_and_the_options() -> None:
    op, b, c = FsSpmdm(A, alpha=2, beta=3, dtype="float32"), numbers(K, 5, dtype="f4"), numbers(M, 5, dtype="f4")
    for twin in [pickle.loads(pickle.dumps(op)), copy.copy(op), copy.deepcopy(op)]:
        assert_same(twin.execute(b, out=c.copy()), 2 * A.astype("f4") @ b + 3 * c)


def test_each_class_of_widths_is_tuned_on_first_use() -> None:
    a = np.random.default_rng(0).integers(-3, 4, (30, 20)).astype(float)
    free, fixed = FsSpmdm(a, effort="estimate"), FsSpmdm(a, n=40, effort="estimate")
    for n, tuned_for in [(1, 1), (3, 3), (2, 3), (500, 1000), (1, 1)]:
        b = np.ones((20, n))
        assert np.allclose(free @ b, a @ b) and np.array_equal(free @ b, fixed @ b)
        assert f"N = {tuned_for}," in repr(free.report) and "N = 40," in repr(fixed.report)


def test_an_operator_that_began_with_vectors_takes_every_layout() -> None:
    a = scipy.sparse.eye_array(20_000, format="csr") * 2.0
    op, b = FsSpmdm(a), np.arange(60_000.0).reshape(-1, 3)
    for x in [b[:, 0], b[:, 0].copy(), b[:, :1], b[:, :1].copy(), b[::-1, 0], b[:, :0], b[:, 0] * 1j, b]:
        assert np.array_equal(op @ x, 2 * x)
    out = np.zeros_like(b)
    op.execute(b[:, 0].copy(), out=out[:, 1])
    assert np.array_equal(out[:, 1], 2 * b[:, 0]) and not out[:, ::2].any()
