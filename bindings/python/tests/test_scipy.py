"""Everything in `scipy.sparse.linalg` that takes a `LinearOperator`, and life without SciPy."""

import inspect
import subprocess
import sys
from typing import Any

import numpy as np
import pytest
import scipy.linalg
import scipy.sparse.linalg
from common import A, Array, K, assert_same, numbers
from fsspmdm import FsSpmdm

linalg: Any = scipy.sparse.linalg

SOLVERS = ["bicg", "bicgstab", "cg", "cgs", "gcrotmk", "gmres", "lgmres", "minres", "qmr", "tfqmr", "lsmr", "lsqr"]
# Each gives the function's result for an operator, and what it should be for its array.
OTHERS: dict[str, Any] = {
    "aslinearoperator": lambda f, op, a, b: (f(op).H @ b, a.conj().T @ b),
    "eigs": lambda f, op, a, b: (f(op, 1, v0=b)[0], np.linalg.eigvalsh(a)[-1:]),
    "eigsh": lambda f, op, a, b: (f(op, 1, v0=b)[0], np.linalg.eigvalsh(a)[-1:]),
    "expm_multiply": lambda f, op, a, b: (f(-op, b, traceA=-op.trace()), scipy.linalg.expm(-a) @ b),
    "funm_multiply_krylov": lambda f, op, a, b: (f(scipy.linalg.expm, op, b, t=-1), scipy.linalg.expm(-a) @ b),
    "lobpcg": lambda f, op, a, b: (f(op, b[:, None], tol=1e-6, maxiter=200)[0], np.linalg.eigvalsh(a)[-1:]),
    "matrix_power": lambda f, op, a, b: (f(op, 3) @ b, a @ a @ a @ b),
    "onenormest": lambda f, op, a, b: (f(op), np.linalg.norm(a, 1)),
    "svds": lambda f, op, a, b: (f(op, 1, v0=b)[1], np.linalg.eigvalsh(a)[-1:]),
}


def positive_definite(size: int, dtype: type) -> Array:
    above = np.eye(size, k=1) * (0.5 + 0.25j if dtype is complex else 0.5)
    matrix: Array = np.diag([*np.linspace(2, 3, size - 1), 6]) + above + above.conj().T
    return matrix


def test_no_function_is_left_out() -> None:
    functions = {name: getattr(linalg, name) for name in linalg.__all__}
    takers = {name for name, f in functions.items() if inspect.isfunction(f) and "LinearOperator" in str(f.__doc__)}
    assert len(takers) > 15 and takers <= {*SOLVERS, *OTHERS, "spilu"}  # spilu only shows how to make one.


@pytest.mark.parametrize("dtype", [float, complex])
@pytest.mark.parametrize("name", SOLVERS)
def test_solvers(name: str, dtype: type) -> None:
    if (name, dtype) == ("minres", complex):
        pytest.skip("SciPy's minres is real")
    a, x = positive_definite(30, dtype), numbers(30, dtype=dtype)
    op, jacobi = FsSpmdm(a, n=1), FsSpmdm(np.diag(1 / a.diagonal()), n=1)
    # SciPy 1.17's tfqmr goes wrong with this preconditioner even on arrays.
    options: Any = {"lsmr": {}, "lsqr": {}, "tfqmr": {"M": op**0}, "qmr": {"M1": jacobi, "M2": op**0}}.get(
        name, {"M": jacobi}
    )
    np.testing.assert_allclose(getattr(linalg, name)(op, a @ x, **options)[0], x, atol=0.01)


@pytest.mark.filterwarnings("ignore:The problem size")
@pytest.mark.parametrize("size", [4, 30])
@pytest.mark.parametrize("dtype", [float, complex])
@pytest.mark.parametrize("name", OTHERS)
def test_other_functions(name: str, dtype: type, size: int) -> None:
    if not hasattr(linalg, name):
        pytest.skip("this SciPy is older")
    a = positive_definite(size, dtype)
    found, expected = OTHERS[name](getattr(linalg, name), FsSpmdm(a), a, numbers(size, dtype=dtype) + 1)
    np.testing.assert_allclose(found, expected, rtol=1e-5, atol=1e-6)


@pytest.mark.parametrize("solver", ["arpack", "lobpcg", "propack"])
def test_singular_values_of_a_rectangle(solver: str) -> None:
    a = numbers(40, 25)
    assert linalg.svds(FsSpmdm(a), 1, solver=solver, random_state=0)[1] == pytest.approx(np.linalg.norm(a, 2))


def test_operators_combine_with_those_of_scipy() -> None:
    op, other, b = FsSpmdm(A), linalg.aslinearoperator(A), numbers(K, 4, dtype=complex)
    linear: Any = op.aslinearoperator()
    assert_same((2 * linear.H @ other + other.T @ op) @ b, 3 * A.T @ A @ b)
    assert_same((op - 3 * other + (other + op)).H @ (A @ b), 0 * b)


def test_scipy_is_optional() -> None:
    script = """
import sys
sys.modules["scipy"] = None
import fsspmdm
op = fsspmdm.FsSpmdm([[2, 0], [1, 1]])
print((fsspmdm.kron(op, op) + 2 * fsspmdm.identity(4)) @ [1, 1, 1, 1], op.diagonal())
"""
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == "[6. 6. 6. 6.] [2. 1.]"
