"""The operator that users see."""

# The results here are operators of this class and plain arrays, which SciPy's stubs spell in other ways.
# mypy: disable-error-code="override, assignment, misc, overload-overlap"

from __future__ import annotations

from collections.abc import Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any, Literal, Self, TypeAlias, TypeVar, cast, overload

import numpy as np
from numpy.typing import DTypeLike

from . import _entries
from ._convert import (
    Array,
    Dense,
    Language,
    MatrixLike,
    Sparse,
    check_out,
    computed_type,
    is_number,
    is_sparse,
    packed,
    to_array,
    to_count,
    to_integer,
    to_matrix,
    to_number,
    to_style,
    view_of_out,
)
from ._errors import ArgumentError, DTypeError, ShapeError
from ._native import Handle, Matrix, Wisdom
from ._traced import OPERATIONS, Traced, refuse

if TYPE_CHECKING:
    from scipy.sparse import csr_array
    from scipy.sparse.linalg import LinearOperator
else:
    try:
        # Some of SciPy's functions make anything else dense, or apply it one column at a time.
        from scipy.sparse.linalg import LinearOperator
    except ImportError:

        class LinearOperator:
            def __init__(self, dtype: np.dtype[Any], shape: tuple[int, int]) -> None:
                self.dtype, self.shape = dtype, shape


Entries = TypeVar("Entries")

DTYPES = ("float32", "float64", "complex64", "complex128")
# The options of an operator that is made of others, but for those that it takes from them.
COMPOSED: dict[str, Any] = {"alpha": 1.0, "beta": 0.0, "plan": None, "updatable": False}
TUNING: dict[str, Any] = {"n": None, "effort": "measure", "summation": None, "target": None, "wisdom": None}


class FsSpmdm(Handle, LinearOperator):
    """C = alpha·A·B + beta·C, compiled for one A. Any number of threads may use it at once.

    It is a SciPy `LinearOperator`. Sums, products, multiples and powers of operators are compiled on first use.

    Args:
        a: A NumPy or SciPy matrix, another operator, or the path of a Matrix Market file. It is copied.
        alpha: Scales A·B. It may be complex, and so may A and beta.
        beta: Scales what `out` holds in `execute`. With 0, `out` is never read.
        n: The number of columns of B to tune for. Every other number works too. By default, each class of
            widths is tuned on its first use.
        dtype: float32, float64, complex64 or complex128. The default is A's, or float64 for integers.
        effort: How hard to look for the fastest kernel. Results are the same at every level.
        summation: "plain" sums each row in column order; "fast", the default, uses A's structure.
        target: The instruction set, such as "avx2". The default is the best that this machine has.
        plan: A `report.plan` to compile without timing anything.
        wisdom: Where to look for a plan before timing, and to record what timing chooses.
        updatable: Allows `update`. Summation is then plain.
    """

    shape: tuple[int, int]
    dtype: np.dtype[Any]
    nnz: int
    # What A counts as when types are promoted. It is narrower than `dtype` for booleans and small integers.
    _own_type: np.dtype[Any]
    _options: dict[str, Any]
    # Whether it is the `T` or `H` of another operator, whose values it follows.
    _is_view = False

    # Makes NumPy leave `array @ op` to `__rmatmul__`.
    __array_ufunc__ = None
    ndim = 2

    def __new__(
        cls,
        a: MatrixLike | FsSpmdm,
        *,
        alpha: complex = 1.0,
        beta: complex = 0.0,
        n: int | None = None,
        dtype: DTypeLike | None = None,
        effort: Literal["estimate", "measure", "patient"] = "measure",
        summation: Literal["fast", "plain"] | None = None,
        target: str | None = None,
        plan: str | None = None,
        wisdom: Wisdom | None = None,
        updatable: bool = False,
    ) -> Self:
        options: dict[str, Any] = {
            "alpha": to_number("alpha", alpha),
            "beta": to_number("beta", beta),
            "n": None if n is None else to_count("n", n),
            "effort": effort,
            "summation": summation,
            "target": target,
            "plan": plan,
            "wisdom": wisdom,
            "updatable": bool(updatable),
        }
        if isinstance(a, FsSpmdm):
            matrix, own_type = a._a, a._own_type
            options["alpha"] = scaled_alpha(a._options["alpha"], options["alpha"])
        else:
            matrix, own_type = to_matrix(a)
        if dtype is not None:
            own_type = chosen_type(dtype, np.result_type(own_type, options["alpha"], options["beta"]))
        if updatable and len(matrix.factors()) > 1:
            raise ArgumentError("a product of operators cannot be updatable, since it has no one pattern")
        self = cls._uncompiled(matrix, own_type, options)
        # Compiling now refuses what cannot be compiled where the user can see why.
        _ = self.report
        return self

    def __init__(self, *_: object, **__: object) -> None:
        """Keeps the arguments of `__new__` from SciPy's `__init__`."""

    @classmethod
    def _uncompiled(cls, a: Matrix, own_type: np.dtype[Any], options: dict[str, Any]) -> Self:
        if isinstance(options["alpha"], complex) or isinstance(options["beta"], complex):
            own_type = np.result_type(computed_type(own_type), np.complex64)
        dtype, least = computed_type(own_type), computed_type(own_type, np.float32)
        self = Handle.__new__(
            cls, a, options, np.finfo(dtype).dtype.name, (np.finfo(least).dtype.name, least.kind == "c")
        )
        LinearOperator.__init__(self, dtype, a.shape)  # type: ignore[call-arg]
        self.nnz, self._own_type, self._options = a.nnz, own_type, options
        return self

    @cached_property
    def T(self) -> FsSpmdm:
        """The operator for alpha·Aᵀ with the same options, compiled on first use."""
        return self._view(self._a.transposed(), self._options["alpha"])

    @cached_property
    def H(self) -> FsSpmdm:
        """The conjugate transpose of alpha·A with the same options, compiled on first use."""
        return self._view(self._a.adjoint(), self._options["alpha"].conjugate()) if self.dtype.kind == "c" else self.T

    def _view(self, a: Matrix, alpha: complex) -> FsSpmdm:
        view = FsSpmdm._uncompiled(a, self._own_type, {**self._options, "alpha": alpha, "plan": None})
        view._is_view = True
        return view

    def transpose(self) -> FsSpmdm:
        """`self.T`."""
        return self.T

    def adjoint(self) -> FsSpmdm:
        """`self.H`."""
        return self.H

    def conj(self) -> FsSpmdm:
        """The complex conjugate of alpha·A."""
        return self.H.T if self.dtype.kind == "c" else self

    def copy(self) -> Self:
        """An operator with the same options and values, which are updated apart from these."""
        return self._uncompiled(self._a, self._own_type, self._options)

    def rmatvec(self, x: Dense) -> Array:
        """`self.H @ x`, under the name that SciPy's solvers call."""
        return self.H.execute(x)

    # SciPy's names.
    matvec = matmat = _matvec = _matmat = Handle.execute
    rmatmat = _rmatvec = _rmatmat = rmatvec
    _transpose, _adjoint, conjugate = transpose, adjoint, conj

    def aslinearoperator(self) -> Self:
        """The operator itself, which is a SciPy `LinearOperator`."""
        return self

    def diagonal(self, k: int = 0) -> Array:
        """The entries (i, i + k) of alpha·A. For a product or Kronecker product of operators, it needs SciPy."""
        return self._with_alpha(_entries.diagonal(self._a, to_integer("k", k)))

    def trace(self, offset: int = 0) -> Any:
        """The sum of a diagonal."""
        return self.diagonal(offset).sum()

    def toarray(self) -> Array:
        """alpha·A, multiplied out. For a product or Kronecker product of operators, it needs SciPy."""
        return self._with_alpha(_entries.to_dense(self._a))

    def tocsr(self) -> csr_array[Any, Any]:
        """alpha·A, multiplied out as a SciPy sparse array."""
        return self._with_alpha(_entries.to_csr(self._a))

    def _with_alpha(self, entries: Entries) -> Entries:
        alpha = self._options["alpha"]
        scaled: Any = entries if alpha == 1 else alpha * entries
        return cast(Entries, scaled.astype(self.dtype, copy=False))

    def emit(self, language: Language, *, name: str = "apply", n: int | None = None, comment: str = "") -> str:
        """The source of a function with the bits of `execute`: in C, `void name(n, b, ldb, c, ldc)`.

        With `n`, C and Rust are fastest on that many columns with no gaps. The operator must be real.
        """
        if self.dtype.kind == "c":
            raise DTypeError(f"the operator has dtype {self.dtype}, but an emitted kernel is real")
        return self._emit(to_style(language, name, n, comment))

    def update(self, values: Dense | Sparse) -> None:
        """Replaces A's values without compiling, here and in `T` and `H`. The operator must be `updatable`.

        `values` is a matrix that is zero wherever A stores nothing, or one value for each stored entry: row by row,
        each in column order, as in the `data` of a canonical CSR matrix.
        """
        if not self._options["updatable"]:
            raise ArgumentError("only an operator that was created with updatable=True takes new values")
        if self._is_view:
            raise ArgumentError("this operator is the transpose of another, and follows it: update that one")
        self._spread(self._pattern.values(values))

    @cached_property
    def _pattern(self) -> _entries.Pattern:
        return _entries.Pattern(self._a)

    def _spread(self, values: Array) -> None:
        self._replace_values(values.view(np.float64), self._is_view)
        if "T" in vars(self):
            self.T._spread(values[self._pattern.by_column])
        if "H" in vars(self) and self.dtype.kind == "c":
            self.H._spread(values[self._pattern.by_column].conj())

    @overload
    def dot(self, x: complex | FsSpmdm | Sparse) -> FsSpmdm: ...
    @overload
    def dot(self, x: Dense) -> Array: ...
    def dot(self, x: Any) -> Any:
        """`self @ x`, or `x * self` for a number."""
        return self._scaled(x) if is_number(x) else self @ x

    # As for any `LinearOperator`.
    __mul__ = __call__ = dot

    @overload
    def __rmul__(self, x: complex) -> FsSpmdm: ...
    @overload
    def __rmul__(self, x: Dense) -> Array: ...
    def __rmul__(self, x: Any) -> Any:
        return self._scaled(x) if is_number(x) else self.__rmatmul__(x)

    def __truediv__(self, x: complex) -> FsSpmdm:
        if not is_number(x):
            raise DTypeError(f"an operator can be divided only by a number, not by a {type(x).__name__}")
        return self._scaled(1 / to_number("the divisor", x))

    def __neg__(self) -> FsSpmdm:
        return self._scaled(-1)

    def _scaled(self, scale: object) -> FsSpmdm:
        alpha = scaled_alpha(self._options["alpha"], to_number("the scale", scale))
        return composed(self._a, [self], alpha)

    def __add__(self, other: Operand) -> FsSpmdm:
        result: FsSpmdm = super().__add__(cast(Any, other)) if is_foreign(other) else joined("sum", [self, other])
        return result

    def __radd__(self, other: Operand) -> FsSpmdm:
        # Python's `sum` starts with 0.
        return self._scaled(1) if isinstance(other, int) and other == 0 else self + other

    def __sub__(self, other: Operand) -> FsSpmdm:
        subtracted = cast(FsSpmdm, other) if is_foreign(other) else as_operator(other)
        return self + -subtracted

    def __rsub__(self, other: Operand) -> FsSpmdm:
        return -self + other

    def __pow__(self, exponent: int) -> FsSpmdm:
        exponent = to_count("the exponent", exponent)
        if self.shape[0] != self.shape[1]:
            raise ShapeError(f"an operator of shape {self.shape} has no powers, since it is not square")
        if exponent < 2:
            return self._scaled(1) if exponent == 1 else composed(Matrix.identity(self.shape[0]), [self])
        half = self ** (exponent // 2)
        return product(half, product(half, self) if exponent % 2 else half)

    def _times(self, other: Any) -> Any:
        """`self @ other`, for anything but a NumPy array."""
        if isinstance(other, FsSpmdm) or is_sparse(other):
            return product(self, as_operator(other))
        if isinstance(other, LinearOperator):
            return LinearOperator.dot(self, other)
        return self._execute_converted(other, None, None, False)

    @overload
    def __rmatmul__(self, b: Sparse, /) -> FsSpmdm: ...
    @overload
    def __rmatmul__(self, b: Dense, /) -> Array: ...
    def __rmatmul__(self, b: Any, /) -> Any:
        if not isinstance(b, np.ndarray):
            if isinstance(b, FsSpmdm) or is_sparse(b):
                return product(as_operator(b), self)
            b = to_array("b", b)
        if b.shape[-1:] != self.shape[:1]:
            raise ShapeError(f"b has shape {b.shape}, but its last axis must have length {self.shape[0]}")
        return self.T.execute(b, axis=-1)

    def __reduce__(self) -> tuple[Any, ...]:
        # Machine code is never stored: the machine that loads the pickle compiles its own.
        return self._uncompiled, (self._a, self._own_type, self._options)

    def __repr__(self) -> str:
        return f"<{self.shape[0]}×{self.shape[1]} FsSpmdm of dtype {self.dtype} with {self.nnz} stored entries>"

    def _execute_converted(self, b: Any, out: Any, axis: Any, parallel: bool) -> Any:
        """What `execute` calls with arguments that it cannot use in place: refuses them, or takes views or copies."""
        if isinstance(b, Traced):
            if out is not None or axis not in (None, 0, -2):
                refuse("execute with out= or along the columns", "write op @ x")
            return OPERATIONS[np.matmul](self, b)
        array, target = to_array("b", b), None if out is None else view_of_out(out)
        axis = None if axis is None else to_integer("axis", axis)
        if axis is not None and not -array.ndim <= axis < array.ndim:
            raise ShapeError(f"axis is {axis}, but b has shape {array.shape}")
        result = None if array is b and target is out else self._in_place(array, target, axis, parallel)
        if result is None:
            result = self._execute_on_copies(array, target, axis, parallel)
        return result if out is None else out

    def _execute_on_copies(self, b: Array, out: Array | None, axis: int | None, parallel: bool) -> Array:
        (m, k), place = self.shape, max(b.ndim - 2, 0) if axis is None else axis % b.ndim
        if b.shape[place : place + 1] != (k,):
            if axis is None:
                raise ShapeError(f"b has shape {b.shape}, but must have shape ({k},), ({k}, N) or (..., {k}, N)")
            raise ShapeError(f"b has shape {b.shape}, but its axis {axis} must have length {k}")
        dtype = computed_type(self._own_type if b.dtype.kind in "fc" else self.dtype, b.dtype)
        if out is not None:
            check_out(out, (*b.shape[:place], m, *b.shape[place + 1 :]), dtype)
            dtype = computed_type(dtype, out.dtype)
        # Copy no more than is in the way: B's type, then its strides, then `out`.
        b = b.astype(dtype, copy=False)
        result = self._in_place(b, out, axis, parallel)
        if result is None:
            b = packed(b, dtype)
            result = self._in_place(b, out, axis, parallel)
        if result is None:
            assert out is not None
            result = out
            out[...] = self._in_place(b, np.array(out, dtype, order="C"), axis, parallel)
        return result


Operand: TypeAlias = FsSpmdm | MatrixLike


def chosen_type(asked: Any, needed: np.dtype[Any]) -> np.dtype[Any]:
    try:
        name = np.dtype(asked).name
    except TypeError:
        name = repr(asked)
    if name not in DTYPES:
        raise ArgumentError(f"dtype is {name}, but must be float32 or float64, or complex64 or complex128")
    if needed.kind == "c" and not name.startswith("complex"):
        raise DTypeError(f"dtype is {name}, but must be complex64 or complex128, since A, alpha or beta is complex")
    dtype: np.dtype[Any] = np.dtype(name)
    return dtype


def scaled_alpha(alpha: complex, scale: complex) -> complex:
    if alpha * scale == 0 and alpha != 0 and scale != 0:
        raise ArgumentError(f"the scale {scale} times the operator's alpha, {alpha}, rounds to zero")
    return alpha * scale


def is_foreign(value: object) -> bool:
    """Whether it is a `LinearOperator` with no entries to compile."""
    return isinstance(value, LinearOperator) and not isinstance(value, FsSpmdm)


def as_operator(a: Operand) -> FsSpmdm:
    if isinstance(a, FsSpmdm):
        return a
    if isinstance(a, Traced):
        refuse("combining an operator with a computed value", "write op @ x")
    if is_number(a):
        raise DTypeError(f"{a!r} is a number, but must be a matrix: write {a!r} * fsspmdm.identity(n)")
    return FsSpmdm._uncompiled(*to_matrix(a), TUNING | COMPOSED)


def composed(a: Matrix, parts: Sequence[FsSpmdm], alpha: complex = 1.0) -> FsSpmdm:
    """An operator with the promoted type of its parts, and each tuning option of the first that sets it."""
    options = TUNING | COMPOSED | {"alpha": alpha}
    for part in reversed(parts):
        options |= {name: part._options[name] for name in TUNING if part._options[name] != TUNING[name]}
    return FsSpmdm._uncompiled(a, np.result_type(*{part._own_type for part in parts}), options)


def product(left: FsSpmdm, right: FsSpmdm) -> FsSpmdm:
    if left.shape[1] != right.shape[0]:
        raise ShapeError(f"operators of shapes {left.shape} and {right.shape} cannot be multiplied")
    alpha = scaled_alpha(left._options["alpha"], right._options["alpha"])
    return composed(left._a @ right._a, [left, right], alpha)


def joined(how: Literal["vstack", "hstack", "block_diag", "sum"], operands: Sequence[Operand]) -> FsSpmdm:
    parts = [as_operator(operand) for operand in operands]
    shared_axes = {"vstack": [1], "hstack": [0], "block_diag": [], "sum": [0, 1]}[how]
    for part in parts:
        if any(part.shape[axis] != parts[0].shape[axis] for axis in shared_axes):
            raise ShapeError(f"operators of shapes {parts[0].shape} and {part.shape} have no {how}")
    matrices = [part._a if part._options["alpha"] == 1 else part._a.scaled(part._options["alpha"]) for part in parts]
    return composed(Matrix.joined(how, matrices), parts)
