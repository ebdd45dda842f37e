"""The few compiled kernels of a fused function, and which of them a call runs on."""

from collections.abc import Callable, Hashable
from typing import NamedTuple, TypeVar

from ._native import Kernel, Route

MOST_KERNELS = 8
MOST_ROUTES = 64
# Roughly what a kernel gets through on a layout that is not its own.
COPIED_BYTES_PER_SECOND = 2e9
# All calls below this run from the nearest caches, and are tuned alike.
SMALL_BYTES = 1 << 17

Key = TypeVar("Key")
Value = TypeVar("Value")


class Layout(NamedTuple):
    """What a kernel is fastest on."""

    # Calls with equal graphs can run on each other's kernels.
    graph: Hashable
    n: int
    # For each matrix: whether it is column-major, and its leading dimension.
    storages: tuple[tuple[bool, int], ...]
    # Calls within a factor of eight in bytes share one.
    size_class: int


def size_class(size: int) -> int:
    return max(size, SMALL_BYTES).bit_length() // 3


def keep(recent: dict[Key, Value], key: Key, value: Value, most: int) -> Value | None:
    """Makes an entry the newest. Returns the oldest if it had to go."""
    recent.pop(key, None)
    recent[key] = value
    return recent.pop(next(iter(recent))) if len(recent) > most else None


class Kernels:
    """A new layout borrows a kernel until it has run for as long as creating one takes.

    Then a program whose layouts never repeat compiles once, and none spends much more on compiling than on running.
    """

    def __init__(self) -> None:
        self.own: dict[Layout, Kernel] = {}
        self.routes: dict[Layout, Route] = {}

    def route(self, layout: Layout, size: int, create: Callable[[], Kernel]) -> Route:
        route = self.routes.get(layout)
        if route is None and layout not in self.own:
            route = self.borrow(layout, size)
        if route is None or route.is_expired:
            kernel = self.own.get(layout) or create()
            dropped = keep(self.own, layout, kernel, MOST_KERNELS)
            for other in [other for other, known in self.routes.items() if known.kernel is dropped]:
                self.routes.pop(other).expire()
            route = Route(kernel, None)
        forgotten = keep(self.routes, layout, route, MOST_ROUTES)
        if forgotten is not None:
            forgotten.expire()
        return route

    def borrow(self, layout: Layout, size: int) -> Route | None:
        """`None` if there is no kernel to borrow, or this one call would pay for its own."""
        lenders = [other for other in reversed(self.own) if other.graph == layout.graph]
        if not lenders:
            return None
        matching = [other for other in lenders if (other.n, other.storages) == (layout.n, layout.storages)]
        kernel = self.own[(matching or lenders)[0]]
        seconds = kernel.report.create_seconds
        if not matching and size > seconds * COPIED_BYTES_PER_SECOND:
            return None
        return Route(kernel, seconds)
