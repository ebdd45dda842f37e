"""The operator that users see."""

from __future__ import annotations

from functools import cached_property, partial
from typing import TYPE_CHECKING, Any, Literal, Self

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

from ._convert import MatrixLike, check_out, to_array, to_matrix
from ._errors import ArgumentError, DTypeError, ShapeError
from ._native import Handle, Matrix
from ._traced import OPERATIONS, Traced, refuse

if TYPE_CHECKING:
    from scipy.sparse.linalg import LinearOperator


class FsSpmdm(Handle):
    """C = alpha·A·B + beta·C, compiled for one A. Any number of threads may use it at once.

    Args:
        a: A real NumPy or SciPy matrix, or the path of a Matrix Market file. It is copied.
        alpha: Scales A·B.
        beta: Scales what `out` holds in `execute`. With 0, `out` is never read.
        n: The number of columns of B to tune for. Every other number works too. By default, each class of
            widths is tuned on its first use.
        dtype: float32 or float64. The default is float32 if A is, and otherwise float64.
        effort: How hard to look for the fastest kernel. Results are the same at every level.
        summation: "plain" sums each row in column order; "fast", the default, uses A's structure.
        target: The instruction set, such as "avx2". The default is the best that this machine has.
        plan: A `report.plan` to compile without timing anything.
    """

    _a: Matrix
    _options: dict[str, Any]

    # Makes NumPy leave `array @ op` to `__rmatmul__`.
    __array_ufunc__ = None
    ndim = 2

    def __new__(
        cls,
        a: MatrixLike,
        *,
        alpha: float = 1.0,
        beta: float = 0.0,
        n: int | None = None,
        dtype: DTypeLike | None = None,
        effort: Literal["estimate", "measure", "patient"] = "measure",
        summation: Literal["fast", "plain"] | None = None,
        target: str | None = None,
        plan: str | None = None,
    ) -> Self:
        if n is not None and n < 0:
            raise ArgumentError(f"n is {n}, but must not be negative")
        if np.iscomplexobj(alpha) or np.iscomplexobj(beta):
            raise DTypeError(f"alpha and beta are {alpha} and {beta}, but must be real")
        matrix, own_dtype = to_matrix(a)
        name = own_dtype if dtype is None else np.dtype(dtype).name
        options = {
            "alpha": alpha,
            "beta": beta,
            "n": n,
            "dtype": name,
            "effort": effort,
            "summation": summation,
            "target": target,
            "plan": plan,
        }
        self = super().__new__(cls, matrix, options)
        self._a, self._options = matrix, options
        return self

    @property
    def dtype(self) -> np.dtype[np.floating[Any]]:
        """The type that the kernel computes in."""
        dtype: np.dtype[np.floating[Any]] = np.dtype(self._options["dtype"])
        return dtype

    @cached_property
    def T(self) -> FsSpmdm:
        """The operator for Aᵀ with the same options, compiled on first use."""
        return self._variant(self._a.transposed())

    def matvec(self, x: ArrayLike) -> NDArray[Any]:
        """alpha·A·x, under the name that SciPy's solvers call."""
        return self.execute(x)

    def rmatvec(self, x: ArrayLike) -> NDArray[Any]:
        """alpha·Aᵀ·x, under the name that SciPy's solvers call."""
        return self.T.execute(x)

    matmat = matvec
    rmatmat = rmatvec

    def aslinearoperator(self) -> LinearOperator[Any]:
        """A SciPy `LinearOperator`, for sums and products of operators. SciPy's solvers also take `self` directly."""
        from scipy.sparse.linalg import LinearOperator

        return LinearOperator(
            self.shape, self.matvec, rmatvec=self.rmatvec, matmat=self.matmat, dtype=self.dtype, rmatmat=self.rmatmat
        )

    def __rmatmul__(self, b: ArrayLike, /) -> NDArray[Any]:
        array = to_array(b)
        if array.ndim > 2 or array.shape[-1:] != self.shape[:1]:
            raise ShapeError(f"b has shape {array.shape}, but must have shape (M,) or (N, M) with M = {self.shape[0]}")
        return self.T.execute(array.T).T

    def __reduce__(self) -> tuple[partial[Self], tuple[Matrix]]:
        # Machine code is never stored: the machine that loads the pickle compiles its own.
        return partial(type(self), **self._options), (self._a,)

    def __repr__(self) -> str:
        return f"<{self.shape[0]}×{self.shape[1]} FsSpmdm of dtype {self.dtype} with {self.nnz} stored entries>"

    def _variant(self, a: Matrix, **changes: str) -> FsSpmdm:
        options: dict[str, Any] = {**self._options, "plan": None, **changes}
        return FsSpmdm(a, **options)

    @cached_property
    def _double(self) -> FsSpmdm:
        return self._variant(self._a, dtype="float64")

    def _execute_converted(self, b: ArrayLike, out: NDArray[Any] | None, parallel: bool) -> NDArray[Any]:
        """What `execute` calls with arguments that it cannot use in place: refuses them, or goes through copies."""
        if isinstance(b, Traced):
            if out is not None:
                refuse("execute with out=", "write op @ x")
            product: NDArray[Any] = OPERATIONS[np.matmul](self, b)
            return product
        array, (m, k) = to_array(b), self.shape
        if not isinstance(b, np.ndarray):
            return self.execute(array, out, parallel=parallel)
        if array.ndim > 2 or array.shape[:1] != (k,):
            raise ShapeError(f"b has shape {array.shape}, but must have shape ({k},) or ({k}, N)")
        dtype = np.result_type(self.dtype, array.dtype)
        if out is not None:
            check_out(out, (m, *array.shape[1:]), dtype)
            dtype = np.result_type(dtype, out.dtype)
        # Where long double is double, this gives the name that the native half knows.
        dtype = np.dtype(dtype.str)
        if np.finfo(dtype).dtype != self.dtype:
            return self._double.execute(array, out, parallel=parallel)
        array = np.array(array, dtype, order="C")
        if out is None:
            return self.execute(array, parallel=parallel)
        out[...] = self.execute(array, np.array(out, dtype, order="C"), parallel=parallel)
        return out
