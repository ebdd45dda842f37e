"""C = alpha·A·B + beta·C, compiled and tuned for one fixed, usually sparse A.

>>> import fsspmdm
>>> op = fsspmdm.FsSpmdm([[2.0, 0.0], [-1.0, 1.0]])
>>> op @ [1.0, 4.0]
array([2., 3.])
"""

from ._compose import block_diag, hstack, identity, kron, vstack
from ._errors import (
    ArgumentError,
    DTypeError,
    Error,
    FallbackWarning,
    FormatError,
    OverlapError,
    ShapeError,
    TraceError,
)
from ._fuse import Fused, fuse
from ._gemm import gemm
from ._native import VERSION, Report, Wisdom
from ._operator import FsSpmdm

__all__ = [
    "ArgumentError",
    "DTypeError",
    "Error",
    "FallbackWarning",
    "FormatError",
    "FsSpmdm",
    "Fused",
    "OverlapError",
    "Report",
    "ShapeError",
    "TraceError",
    "Wisdom",
    "block_diag",
    "fuse",
    "gemm",
    "hstack",
    "identity",
    "kron",
    "vstack",
]
__version__ = VERSION
