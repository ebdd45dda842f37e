"""One run of a function on traced values, and the graph that it leaves."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from ._errors import ShapeError, TraceError
from ._operations import define_all
from ._traced import Recording, Step, Traced

define_all()


class Parameter(NamedTuple):
    """All that a trace may depend on in an argument."""

    # `None` for a number.
    rows: int | None
    # `float` for Python's numbers, which have no say in the precision.
    type: type[Any]


class Result(NamedTuple):
    step: int
    # (rows,), or () for a single row of shape (n,).
    rows: tuple[int, ...]
    dtype: np.dtype[Any]


@dataclass(eq=False)
class Trace:
    steps: list[Step]
    results: list[Result]
    # Whether the function returns a sequence, even of one result.
    returns_tuple: bool
    # What the kernel computes in.
    dtype: np.dtype[Any]


def trace(function: Callable[..., Any], parameters: Sequence[Parameter], keywords: Sequence[str]) -> Trace:
    """Runs the function. The last parameters are passed under the keywords. Each is the step of its own index."""
    recording, values = Recording(), []
    for index, (rows, kind) in enumerate(parameters):
        if rows is None:
            value = Traced.new(recording, recording.add("number", (), index), 1, 0, False, kind(1))
        else:
            value = Traced.new(recording, recording.add("argument", (), (index, rows)), rows, 2, True, kind(1))
        value.memory.is_argument = True
        values.append(value)
    positional = len(values) - len(keywords)
    returned = function(*values[:positional], **dict(zip(keywords, values[positional:], strict=True)))

    returns_tuple, results = isinstance(returned, tuple | list), []
    for value in returned if returns_tuple else [returned]:
        if not isinstance(value, Traced) or not value.has_columns:
            raise TraceError(f"the function returns {value!r}, but each result must be computed from an array argument")
        if value.rows == 0:
            raise ShapeError("the function returns a value with no rows")
        results.append(Result(values[0].lift(value).step(), value.shape[:-1], value.dtype))
    if not results:
        raise TraceError("the function returns no results")
    return Trace(recording.steps, results, returns_tuple, recording.dtype)
