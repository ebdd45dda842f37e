"""What a fused function gets in place of an array: a value that records what is done to it, with NumPy's shapes."""

from __future__ import annotations

import sys
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import groupby
from operator import itemgetter
from typing import Any, NoReturn, TypeAlias

import numpy as np
from numpy.typing import NDArray

from ._errors import ShapeError, TraceError

# An operation's name, the earlier steps that it reads, and whatever else it needs.
Step: TypeAlias = tuple[str, Sequence[int], Any]

# NumPy's functions that can be traced, each with what stands in for it. `_operations` fills this.
OPERATIONS: dict[object, Callable[..., Any]] = {}


def refuse(operation: str, advice: str = "") -> NoReturn:
    raise TraceError(f"{operation} cannot be fused" + (f": {advice}" if advice else ""))


@dataclass
class Recording:
    """The steps of one run of a function."""

    steps: list[Step] = field(default_factory=list)
    # A type that holds every array so far.
    dtype: np.dtype[Any] = field(default_factory=lambda: np.dtype(np.float32))

    def add(self, operation: str, sources: Sequence[int] = (), detail: object = None) -> int:
        self.steps.append((operation, sources, detail))
        return len(self.steps) - 1

    def gather(self, places: Sequence[tuple[int, int]], fallback: int) -> int:
        """The step with these rows, each given as a step and a row. For no rows, it reads `fallback`."""
        runs = [self.add("pick", [step], [row for _, row in run]) for step, run in groupby(places, itemgetter(0))]
        if not runs:
            return self.add("pick", [fallback], [])
        return runs[0] if len(runs) == 1 else self.add("concatenate", runs)


class Columns:
    """The number of columns in a shape. It is unknown, because one trace serves every number."""

    def _refuse(self, *_: object) -> NoReturn:
        refuse("using the number of columns", "it differs between calls; np.zeros_like and its kin need no shape")

    __index__ = __float__ = __bool__ = __lt__ = __le__ = __gt__ = __ge__ = __array__ = _refuse
    __add__ = __radd__ = __sub__ = __rsub__ = __mul__ = __rmul__ = __pow__ = __mod__ = _refuse
    __truediv__ = __rtruediv__ = __floordiv__ = __rfloordiv__ = _refuse

    def __eq__(self, other: object) -> bool:
        if other is not self:
            self._refuse()
        return True

    def __repr__(self) -> str:
        return "n"


COLUMNS = Columns()


@dataclass
class Memory:
    """What an array and its views share. An assignment through any of them changes it for all."""

    step: int
    rows: int
    is_argument: bool = False
    # If it holds a comparison's 0 and 1: the comparison's name and its two sides.
    comparison: tuple[str, int, int] | None = None
    # The rows assigned since `step`, each with the step and the row that it holds now. A new step for each assignment
    # would make a loop over the rows quadratic.
    assigned: dict[int, tuple[int, int]] = field(default_factory=dict)


@dataclass(eq=False, repr=False)
class Traced:
    """A value of shape (rows, n) or (n,); or, if only numbers went into it, (rows, 1), (1,) or ()."""

    recording: Recording
    memory: Memory
    # The rows of the memory that this value shows.
    shown: Sequence[int]
    ndim: int
    has_columns: bool
    # A one that NumPy promotes as it would this value: an array, a NumPy scalar or a Python number.
    sample: Any

    @staticmethod
    def new(recording: Recording, step: int, rows: int, ndim: int, has_columns: bool, sample: Any) -> Traced:
        if ndim > 0:
            sample = np.ones(1, np.result_type(sample))
            recording.dtype = np.promote_types(recording.dtype, sample.dtype)
        return Traced(recording, Memory(step, rows), range(rows), ndim, has_columns, sample)

    @property
    def rows(self) -> int:
        return len(self.shown)

    @property
    def shape(self) -> tuple[Any, ...]:
        return (self.rows, COLUMNS if self.has_columns else 1)[2 - self.ndim :]

    @property
    def dtype(self) -> np.dtype[Any]:
        dtype: np.dtype[Any] = np.result_type(self.sample)
        return dtype

    @property
    def is_whole(self) -> bool:
        return self.shown == range(self.memory.rows)

    def step(self) -> int:
        """The step that has this value's entries as they are now."""
        memory = self.memory
        if self.is_whole and not memory.assigned:
            return memory.step
        step = self.recording.gather([memory.assigned.get(row, (memory.step, row)) for row in self.shown], memory.step)
        if self.is_whole:
            memory.step, memory.assigned = step, {}
        return step

    def lift(self, value: object) -> Traced:
        """A value of this recording, from one or from a constant."""
        if isinstance(value, Traced):
            if value.recording is not self.recording:
                refuse("a value that was kept from another trace")
            return value
        array = constant_array(value)
        if array.ndim > 2 or array.shape[-1:] not in [(), (1,)]:
            advice = "a constant is a number or a (rows, 1) column, as from c[:, None]; write a * (A @ x) to scale A"
            refuse(f"an operation entry by entry with a constant of shape {array.shape}", advice)
        step = self.recording.add("constants", (), array.astype(np.float64).ravel().tolist())
        sample = value if np.isscalar(value) else array.dtype.type(1)
        return Traced.new(self.recording, step, array.size, array.ndim, False, sample)

    def copy(self, order: object = None) -> Traced:
        return Traced.new(self.recording, self.step(), self.rows, self.ndim, self.has_columns, self.sample)

    def __copy__(self) -> Traced:
        return self.copy()

    def __deepcopy__(self, _: object) -> Traced:
        return self.copy()

    def __len__(self) -> int:
        if self.ndim < 2:
            refuse(f"len or iteration on a value of shape {self.shape}")
        return self.rows

    def __iter__(self) -> Iterator[Traced]:
        return iter([self[row] for row in range(len(self))])

    def __getitem__(self, key: Any) -> Traced:
        view, is_copied = self._view(key)
        return view.copy() if is_copied else view

    def __setitem__(self, key: Any, value: object) -> None:
        if not isinstance(key, Traced):
            self._view(key)[0].assign(value)
        elif key.dtype == bool and (key.ndim, key.rows) == (self.ndim, self.rows) and self.lift(value).ndim == 0:
            self.assign(OPERATIONS[np.where](key, value, self))
        else:
            refuse("assignment through a computed index, except of a number through a mask", "use np.where")

    def _view(self, key: Any) -> tuple[Traced, bool]:
        """The rows that an index names, and whether NumPy would copy them."""
        parts = list(key) if isinstance(key, tuple) else [key]
        if parts and parts[0] is Ellipsis and sum(part is not None for part in parts[1:]) == self.ndim > 0:
            parts.pop(0)
        if len(parts) == 2 and (parts[1] is Ellipsis or is_everything(parts[1])):
            parts.pop()
        first = parts[0] if len(parts) == 1 else NotImplemented
        shown, ndim, is_copied = self.shown, self.ndim, False
        if isinstance(first, Traced):
            refuse("indexing with a computed value", "use np.where")
        elif first is None and ndim == 1:
            ndim = 2
        elif first is Ellipsis or is_everything(first):
            pass
        elif ndim < 2 or first is None or first is NotImplemented:
            refuse(f"the index {key!r} on a value of shape {self.shape}", "only whole rows can be taken")
        elif isinstance(first, slice):
            shown = shown[first]
        else:
            try:
                picked = np.array(shown, np.intp)[first,]
            except IndexError as error:
                raise ShapeError(f"the index {key!r} does not fit a value of shape {self.shape}: {error}") from None
            if picked.ndim > 1:
                refuse(f"the index {key!r}", "it adds a dimension")
            shown, ndim = picked.ravel().tolist(), picked.ndim + 1
            is_copied = not isinstance(first, int | np.integer)
        return Traced(self.recording, self.memory, shown, ndim, self.has_columns, self.sample), is_copied

    def assign(self, value: object) -> None:
        """`self[...] = value`, which every view of the same memory sees."""
        new, memory = self.lift(value), self.memory
        if memory.is_argument or self.ndim == 0:
            refuse("changing an argument in place", "return the new value, and pass the argument as out=")
        if new.rows not in (1, self.rows) or (new.has_columns and not self.has_columns):
            raise ShapeError(f"a value of shape {new.shape} cannot be assigned to one of shape {self.shape}")
        if not np.can_cast(new.dtype, self.dtype, "same_kind"):
            refuse(f"assigning {new.dtype} to a value of dtype {self.dtype}")
        step = new.step()
        memory.assigned.update((row, (step, index % new.rows)) for index, row in enumerate(self.shown))
        memory.comparison = None

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *inputs: object, **options: Any) -> Any:
        if method != "__call__":
            refuse(f"np.{ufunc.__name__}.{method}")
        (out,) = options.pop("out", [None])[:1]
        result = self.__array_function__(ufunc, (), inputs, options)
        if out is None:
            return result
        if not isinstance(out, Traced):
            refuse(f"np.{ufunc.__name__} into a NumPy array", "start from np.zeros_like(x), or write a = a + b")
        if result.ndim > out.ndim:
            raise ShapeError(f"a result of shape {result.shape} does not fit in place of one of shape {out.shape}")
        out.assign(result)
        return out

    def __array_function__(self, function: Any, types: object, inputs: Sequence[object], options: Any) -> Any:
        if function not in OPERATIONS:
            module = ".linalg" if getattr(function, "__module__", "") == "numpy.linalg" else ""
            refuse(f"np{module}.{function.__name__}")
        return OPERATIONS[function](*inputs, **options)

    def __array__(self, *_: object, **__: object) -> NDArray[Any]:
        # SciPy leaves `A @ x` to x only if x converts to an array of one object. Anyone else would compute with that.
        if sys._getframe(1).f_globals.get("__name__", "").startswith("scipy.sparse._"):
            return np.array(None)
        refuse("conversion to a NumPy array", "join rows with np.stack, and write A @ x for A.dot(x)")

    def __getattr__(self, name: str) -> Any:
        if name == "astype":
            return partial(OPERATIONS[np.ndarray.astype], self)
        if name in ("sum", "mean", "min", "max", "clip", "repeat"):
            return partial(OPERATIONS[getattr(np, name)], self)
        if not name.startswith("_") and hasattr(np.ndarray, name):
            refuse(f"the array attribute .{name}")
        raise AttributeError(f"an array has no attribute {name!r}")

    def _refuse_branch(self) -> NoReturn:
        refuse("a branch on a value (if, while, and, or, not, min, max)", "use np.where, np.minimum or np.maximum")

    def _refuse_number(self, *_: object) -> NoReturn:
        refuse("conversion to a Python number (float, int, round, range, math)", "the value differs between calls")

    __bool__ = _refuse_branch
    __float__ = __int__ = __index__ = __complex__ = __round__ = __trunc__ = _refuse_number

    def __repr__(self) -> str:
        return f"<traced value of shape {self.shape} and dtype {self.dtype}>"


def is_everything(index: object) -> bool:
    return isinstance(index, slice) and index == slice(None)


def constant_array(value: object) -> NDArray[Any]:
    if isinstance(value, np.matrix | np.ma.MaskedArray) or hasattr(value, "nnz"):
        refuse(f"this operation with a {type(value).__name__}", "apply a NumPy array or sparse matrix as A @ x")
    array = np.asarray(value)
    if not np.can_cast(array.dtype, np.float64):
        refuse(f"a constant of dtype {array.dtype}", "it must be real and fit in float64")
    return array


def is_python_number(value: object) -> bool:
    """Whether NumPy lets the other operand decide the precision."""
    return type(value.sample if isinstance(value, Traced) else value) in (bool, int, float)


def define_operator(name: str, ufunc: np.ufunc, has_variants: bool) -> None:
    def forward(*inputs: Any) -> Any:
        traced = inputs[0] if isinstance(inputs[0], Traced) else inputs[1]
        if not all(map(is_python_number, inputs)):
            return traced.__array_function__(ufunc, (), inputs, {})
        # Among Python's numbers an operator gives a Python number, and counts True as 1.
        if name not in ("and", "or", "xor"):
            inputs = tuple(replace(x, sample=1.0) if isinstance(x, Traced) else float(x) for x in inputs)
        result = traced.__array_function__(ufunc, (), inputs, {})
        result.sample = True if result.dtype == bool else 1.0
        return result

    def reflected(self: Traced, other: object) -> Any:
        return forward(other, self)

    def in_place(self: Traced, other: object) -> Any:
        if self.ndim == 0:
            return forward(self, other)
        return self.__array_ufunc__(ufunc, "__call__", self, other, out=(self,))

    setattr(Traced, f"__{name}__", forward)
    if has_variants:
        setattr(Traced, f"__r{name}__", reflected)
        setattr(Traced, f"__i{name}__", in_place)


BINARY: dict[str, np.ufunc] = {
    "add": np.add,
    "sub": np.subtract,
    "mul": np.multiply,
    "truediv": np.divide,
    "floordiv": np.floor_divide,
    "mod": np.remainder,
    "pow": np.power,
    "matmul": np.matmul,
    "and": np.bitwise_and,
    "or": np.bitwise_or,
    "xor": np.bitwise_xor,
}
OTHERS: dict[str, np.ufunc] = {
    "neg": np.negative,
    "pos": np.positive,
    "abs": np.absolute,
    "invert": np.invert,
    "lt": np.less,
    "le": np.less_equal,
    "gt": np.greater,
    "ge": np.greater_equal,
    "eq": np.equal,
    "ne": np.not_equal,
}
for _name, _ufunc in (BINARY | OTHERS).items():
    define_operator(_name, _ufunc, _name in BINARY)
