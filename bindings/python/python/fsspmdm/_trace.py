"""One run of a function on traced values, and the graph that it leaves."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from ._composites import define_composites
from ._errors import ShapeError, TraceError
from ._operations import define_all
from ._traced import Recording, Step, Traced

define_all()
define_composites()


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
    # Unless it is empty, its last step turns the call's numbers into those of `steps`.
    prelude: list[Step]
    # The same work in one list, for source text.
    all_steps: list[Step]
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
    steps, prelude = split_off_numbers(recording.steps) if recording.dtype == np.float32 else (recording.steps, [])
    return Trace(steps, prelude, recording.steps, results, returns_tuple, recording.dtype)


def split_off_numbers(steps: list[Step]) -> tuple[list[Step], list[Step]]:
    """The steps on arrays, and a prelude with the arithmetic among numbers, to be run in float64 as Python does.

    In float32, little would be left of a difference such as `end - start`. Both lists keep each step's index.
    """
    on_numbers, read_by_arrays = set[int](), set[int]()
    for index, (operation, sources, detail) in enumerate(steps):
        if operation == "constants":
            is_number = len(detail) == 1
        else:
            is_number = operation not in ("argument", "product", "pick", "concatenate") and on_numbers >= set(sources)
        if is_number:
            on_numbers.add(index)
        else:
            read_by_arrays.update(on_numbers.intersection(sources))
    passed = sorted(index for index in read_by_arrays if steps[index][0] != "constants")
    if all(steps[index][0] == "number" for index in passed):
        return steps, []

    unused: Step = ("constants", (), [0.0])
    prelude = [step if index in on_numbers else unused for index, step in enumerate(steps)]
    only_in_prelude = on_numbers - read_by_arrays
    on_arrays = [unused if index in only_in_prelude else step for index, step in enumerate(steps)]
    for index in passed:
        on_arrays[index] = ("number", (), index)
    return on_arrays, [*prelude, ("concatenate", passed, None)]
