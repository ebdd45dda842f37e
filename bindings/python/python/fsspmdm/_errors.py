"""The exceptions. Each is also the built-in one that NumPy would raise."""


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
