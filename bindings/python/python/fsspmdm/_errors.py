"""The exceptions and the warning. Each exception is also the built-in one that NumPy would raise."""

import inspect
import warnings

_has_warned_of_fallback = False


class Error(Exception):
    """The base of this package's exceptions. A refused call leaves `out` untouched."""


class ArgumentError(Error, ValueError):
    """An option, an entry of A or an array cannot be used."""


class ShapeError(ArgumentError):
    """An array has the wrong shape."""


class OverlapError(ArgumentError):
    """`out` shares memory with an input, or with itself."""


class FormatError(Error, ValueError):
    """A Matrix Market or wisdom file is malformed, ambiguous or too large."""


class TraceError(Error, TypeError):
    """A function that was given to `fuse` does something that a kernel cannot."""


class DTypeError(Error, TypeError):
    """An array has a type that cannot be used without loss."""


class FallbackWarning(RuntimeWarning):
    """No code could be generated, so the slower portable kernel runs. It is given once in a process."""


def warn_of_fallback(why: str) -> None:
    global _has_warned_of_fallback
    if _has_warned_of_fallback:
        return
    _has_warned_of_fallback = True
    # The warning names the first line outside this package.
    frame, level = inspect.currentframe(), 1
    while frame is not None and frame.f_globals.get("__package__") == __package__:
        frame, level = frame.f_back, level + 1
    warnings.warn(f"fsspmdm runs its slower portable kernel: {why}", FallbackWarning, stacklevel=level)
