"""Operators made of others. No product is formed, and nothing is compiled until the result is used."""

from collections.abc import Iterable

import numpy as np

from ._convert import to_count
from ._native import Matrix
from ._operator import COMPOSED, TUNING, FsSpmdm, Operand, as_operator, composed, joined, scaled_alpha


def identity(n: int) -> FsSpmdm:
    """The n×n identity. It takes on the precision of whatever it is combined with."""
    return FsSpmdm._uncompiled(Matrix.identity(to_count("n", n)), np.dtype(bool), TUNING | COMPOSED)


def kron(first: Operand, *others: Operand) -> FsSpmdm:
    """The Kronecker product of operators or matrices, numbered as by `np.kron`, and applied one at a time."""
    result = as_operator(first)
    for other in map(as_operator, others):
        alpha = scaled_alpha(result._options["alpha"], other._options["alpha"])
        result = composed(result._a.kron(other._a), [result, other], alpha)
    return result


def vstack(blocks: Iterable[Operand]) -> FsSpmdm:
    """Operators or matrices, one above the other."""
    return joined("vstack", list(blocks))


def hstack(blocks: Iterable[Operand]) -> FsSpmdm:
    """Operators or matrices, from left to right."""
    return joined("hstack", list(blocks))


def block_diag(blocks: Iterable[Operand]) -> FsSpmdm:
    """Operators or matrices along the diagonal, with zeros elsewhere."""
    return joined("block_diag", list(blocks))
