from collections.abc import Sequence
from os import PathLike
from typing import Any, Self, TypeVar, final, overload

import numpy as np
from numpy.typing import ArrayLike, NDArray
from typing_extensions import disjoint_base

__all__ = [
    "VERSION",
    "Dispatcher",
    "Handle",
    "Kernel",
    "Matrix",
    "Report",
    "Route",
    "aligned_empty",
    "check_options",
    "storage",
]

_Out = TypeVar("_Out", bound=NDArray[Any])

VERSION: str

@final
class Matrix:
    def __new__(
        cls, shape: tuple[int, int], rows: NDArray[np.uintp], columns: NDArray[np.uintp], values: NDArray[np.float64]
    ) -> Self: ...
    @staticmethod
    def read(path: str | PathLike[str]) -> Matrix: ...
    def transposed(self) -> Matrix: ...
    def __getnewargs__(self) -> tuple[tuple[int, int], NDArray[np.uintp], NDArray[np.uintp], NDArray[np.float64]]: ...

@final
class Report:
    @property
    def target(self) -> str: ...
    @property
    def plan(self) -> str: ...
    @property
    def candidates(self) -> list[tuple[str, float | None]]: ...
    @property
    def products(self) -> int: ...
    @property
    def additions(self) -> int: ...
    @property
    def error_bound(self) -> float: ...
    @property
    def create_seconds(self) -> float: ...

@disjoint_base
class Handle:
    def __new__(cls, a: Matrix, options: dict[str, Any]) -> Self: ...
    @overload
    def execute(self, b: ArrayLike, out: None = None, *, parallel: bool = False) -> NDArray[Any]: ...
    @overload
    def execute(self, b: ArrayLike, out: _Out, *, parallel: bool = False) -> _Out: ...
    def __matmul__(self, b: ArrayLike, /) -> NDArray[Any]: ...
    def __rmatmul__(self, b: ArrayLike, /) -> NDArray[Any]: ...
    @property
    def shape(self) -> tuple[int, int]: ...
    @property
    def nnz(self) -> int: ...
    @property
    def report(self) -> Report: ...

def aligned_empty(shape: Sequence[int], dtype: np.dtype[Any]) -> NDArray[Any]: ...
def check_options(options: dict[str, Any]) -> None: ...
def storage(blocks: NDArray[Any], is_written: bool) -> tuple[bool, int] | None: ...

@final
class Kernel:
    def __new__(
        cls,
        steps: Sequence[tuple[str, Sequence[int], object]],
        prelude: Sequence[tuple[str, Sequence[int], object]],
        outputs: Sequence[tuple[int, int | None]],
        dtype: str,
        blocks_and_columns: tuple[int, int],
        storages: Sequence[tuple[bool, int]],
        options: dict[str, Any],
    ) -> Self: ...
    @property
    def report(self) -> Report: ...

@final
class Route:
    def __new__(cls, kernel: Kernel, seconds: float | None) -> Self: ...
    @property
    def kernel(self) -> Kernel: ...
    @property
    def is_expired(self) -> bool: ...
    def expire(self) -> None: ...

@disjoint_base
class Dispatcher:
    def __new__(cls) -> Self: ...
    def __call__(
        self,
        *args: ArrayLike,
        out: NDArray[Any] | tuple[NDArray[Any], ...] | None = None,
        parallel: bool = False,
        **kwargs: ArrayLike,
    ) -> Any: ...
    def _run(
        self,
        route: Route,
        passed: tuple[tuple[Any, ...], dict[str, Any], object],
        returned: object,
        read: dict[int, NDArray[Any]],
        numbers: dict[int, float],
        written: dict[int, NDArray[Any]],
        parallel: bool,
    ) -> None: ...
    @property
    def report(self) -> Report | None: ...
