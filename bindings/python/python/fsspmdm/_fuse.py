"""The fused function that users see."""

from __future__ import annotations

import inspect
import os
import sys
from collections.abc import Callable
from functools import partial, update_wrapper
from math import prod
from threading import RLock
from typing import Any, Literal, Self, TypedDict, Unpack, overload

import numpy as np

from ._convert import Array, Dense, Language, to_style
from ._errors import ArgumentError, DTypeError
from ._kernels import Kernels, Layout, keep, size_class
from ._native import Dispatcher, Kernel, Wisdom, check_options, emit_trace, storage
from ._operands import are_vectors, common_shape, find_updates, to_blocks, to_operand, to_results
from ._trace import Parameter, Trace, trace
from ._traced import Traced, refuse

MOST_TRACES = 32


class Options(TypedDict, total=False):
    effort: Literal["estimate", "measure", "patient"]
    summation: Literal["fast", "plain"] | None
    target: str | None
    plan: str | None
    wisdom: Wisdom | None


class Fused(Dispatcher):
    """A NumPy function, compiled as one kernel by `fuse`. Any number of threads may call it at once.

    Call it with the function's own arguments: arrays of shape (..., rows, n), or numbers. If all arrays are vectors,
    each is one column. `out=` takes an array for each result, which may be exactly one of the arguments. With
    `parallel=True`, a large call is shared among threads.
    """

    __wrapped__: Callable[..., Any]

    def __new__(cls, function: Callable[..., Any], **options: Unpack[Options]) -> Self:
        return super().__new__(cls)

    def __init__(self, function: Callable[..., Any], **options: Unpack[Options]) -> None:
        if not callable(function):
            raise DTypeError(f"fuse takes a function, not a {type(function).__name__}")
        if unknown := options.keys() - Options.__optional_keys__:
            raise ArgumentError(
                f"fuse has no option {min(unknown)!r}; it has effort, summation, target, plan and wisdom"
            )
        update_wrapper(self, function, updated=())
        self._options: dict[str, Any] = {**dict.fromkeys(Options.__optional_keys__), **options}
        check_options(self._options)
        self._names = positional_names(function)
        self._traces: dict[tuple[tuple[Parameter, ...], tuple[str, ...]], Trace] = {}
        self._kernels = Kernels()
        self._locks: dict[int, RLock] = {}

    @property
    def _lock(self) -> RLock:
        """One for each process, since a fork may inherit a lock that another thread holds."""
        return self._locks.setdefault(os.getpid(), RLock())

    def __reduce__(self) -> str | tuple[Any, ...]:
        # A decorated function's name now means this object, so the plain function has no name to be pickled under.
        name = getattr(self, "__qualname__", "")
        found: object = sys.modules.get(self.__module__)
        for part in name.split("."):
            found = getattr(found, part, None)
        return name if found is self else (partial(Fused, **self._options), (self.__wrapped__,))

    def __repr__(self) -> str:
        return f"<fused {getattr(self, '__qualname__', self.__wrapped__)}>"

    def emit(
        self,
        language: Language,
        /,
        *examples: Dense,
        out: object = None,
        name: str = "apply",
        n: int | None = None,
        comment: str = "",
    ) -> str:
        """The source of a function that does a call's work on one row-major block. Its first lines list its parameters.

        `examples` are the arguments of such a call, of which only the rows and dtypes count. A result whose place in
        `out` holds one of them replaces that argument where it lies. The other options are those of `FsSpmdm.emit`.
        """
        style, names = to_style(language, name, n, comment), self._first_names(len(examples))
        traced = self._traced(tuple(to_operand(*named)[1] for named in zip(names, examples, strict=True)), ())
        outs = (None,) * len(traced.results) if out is None else out if isinstance(out, tuple) else (out,)
        if len(outs) != len(traced.results):
            raise ArgumentError(f"the function has {len(traced.results)} results, but out has {len(outs)}")
        outputs = []
        for result, array in zip(traced.results, outs, strict=True):
            replaced = [index for index, example in enumerate(examples) if example is array]
            outputs.append((result.step, replaced[0] if replaced else None))
        names = [name.replace(" ", "_") for name in names]
        return emit_trace(traced.all_steps, outputs, names, traced.dtype.name, self._options, style)

    def _first_names(self, count: int) -> list[str]:
        return [*self._names[:count], *(f"argument {index}" for index in range(len(self._names), count))]

    def _traced(self, parameters: tuple[Parameter, ...], keywords: tuple[str, ...]) -> Trace:
        with self._lock:
            traced = self._traces.get((parameters, keywords)) or trace(self.__wrapped__, parameters, keywords)
            keep(self._traces, (parameters, keywords), traced, MOST_TRACES)
        return traced

    def _call_unseen(self, positional: tuple[Any, ...], keywords: dict[str, Any], out: Any, parallel: bool) -> Any:
        """What a call comes to unless an earlier one like it needed no copies: checks it, and finds it a kernel."""
        values = [*positional, *keywords.values()]
        if any(isinstance(value, Traced) for value in values):
            if out is not None:
                refuse("out= in a call from another fused function")
            return self.__wrapped__(*positional, **keywords)
        names = [*self._first_names(len(positional)), *keywords]
        converted = [to_operand(name, value) for name, value in zip(names, values, strict=True)]
        arrays = {index: value for index, (value, _) in enumerate(converted) if isinstance(value, np.ndarray)}
        numbers = {index: value for index, (value, _) in enumerate(converted) if isinstance(value, float)}
        has_vectors = are_vectors(arrays, names)
        if has_vectors:
            arrays = {index: array[:, None] for index, array in arrays.items()}
        batch, n = common_shape(arrays, names)

        traced = self._traced(tuple(parameter for _, parameter in converted), tuple(keywords))
        results = to_results(out, traced, batch, () if has_vectors else (n,))
        given = results if out is None else out if isinstance(out, tuple) else [out]
        returned = tuple(given) if traced.returns_tuple else given[0]
        if has_vectors:
            results = [array[..., None] for array in results]
        if prod(batch) * n == 0:
            return returned
        updates = (None,) * len(results) if out is None else find_updates(results, arrays, names)

        # Both are keyed by the place among the values and then the results.
        read: dict[int, Array] = {}
        written: dict[int, Array] = {}
        for index, array in arrays.items():
            if index not in updates:
                read[index] = to_blocks(array, batch, traced.dtype, is_read=True, is_written=False)
        for index, (array, update) in enumerate(zip(results, updates, strict=True), len(values)):
            matrix = np.asarray(array if array.ndim == len(batch) + 2 else array[..., None, :])
            written[index] = to_blocks(matrix, batch, traced.dtype, is_read=update is not None, is_written=True)

        matrices = [*read.values(), *written.values()]
        size = sum(blocks.nbytes for blocks in matrices)
        storages: Any = tuple(storage(blocks, False) for blocks in matrices)
        layout = Layout((traced, updates), n, storages, size_class(size))
        outputs = [(result.step, update) for result, update in zip(traced.results, updates, strict=True)]
        shape = (prod(batch), n)
        create = partial(
            Kernel, traced.steps, traced.prelude, outputs, traced.dtype.name, shape, storages, self._options
        )
        with self._lock:
            route = self._kernels.route(layout, size, create)
        self._run(route, (positional, keywords, out), returned, read, numbers, written, parallel)
        for array, blocks in zip(results, written.values(), strict=True):
            if not np.may_share_memory(array, blocks):
                array[...] = blocks.reshape(array.shape)
        return returned


def positional_names(function: Callable[..., Any]) -> list[str]:
    """Names for messages, as far as the function tells them."""
    try:
        parameters = inspect.signature(function).parameters
    except ValueError:
        return []
    if next(iter(parameters), None) == "self":
        raise ArgumentError("fuse takes a method only once it is bound: write self.step = fuse(self.step) in __init__")
    for name in ("out", "parallel"):
        if name in parameters and not isinstance(function, np.ufunc):
            raise ArgumentError(f"the function has a parameter named {name}, which a fused call takes for itself")
    return [name for name, parameter in parameters.items() if parameter.kind <= parameter.POSITIONAL_OR_KEYWORD]


@overload
def fuse(function: Callable[..., Any], /, **options: Unpack[Options]) -> Fused: ...
@overload
def fuse(**options: Unpack[Options]) -> Callable[[Callable[..., Any]], Fused]: ...
def fuse(function: Callable[..., Any] | None = None, /, **options: Unpack[Options]) -> Any:
    """Compiles a NumPy function of fixed matrices and pointwise operations as one kernel. Also a decorator.

    The function sees arrays of shape (rows, n) and must keep their columns apart. It is traced when it is first called
    with such arguments, so the matrices and constants that it uses are read then, and never again.

    The options are `effort`, `summation`, `target`, `plan` and `wisdom`, as for `FsSpmdm`.
    """
    return partial(Fused, **options) if function is None else Fused(function, **options)
