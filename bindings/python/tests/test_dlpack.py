"""Other libraries' arrays."""

from typing import Any

import numpy as np
import pytest
from common import A, Foreign, K, M, assert_same, numbers, peak_bytes
from fsspmdm import ArgumentError, DTypeError, FsSpmdm, OverlapError, fuse, gemm

needs_writing = pytest.mark.skipif(
    not np.from_dlpack(np.ones(1)).flags.writeable, reason="this NumPy only reads DLPack"
)


def test_they_serve_as_a_and_b() -> None:
    op, b, c = FsSpmdm(Foreign(A)), numbers(2, K, 5), numbers(5, M, dtype=int)
    assert_same(op @ Foreign(b), A @ b)
    assert_same(Foreign(c) @ op, c @ A)


@needs_writing
@pytest.mark.parametrize("call", [FsSpmdm(A).execute, fuse(lambda x: A @ x), lambda b, out: gemm(A, b, out)])
def test_nothing_is_copied(call: Any) -> None:
    b, out = Foreign(numbers(2, K, 5000)), Foreign(np.zeros((2, M, 5000)))
    assert call(b, out=out) is out
    assert_same(out.array, A @ b.array)
    assert peak_bytes(lambda: call(b, out=out)) < 20_000


class OnAnotherDevice:
    def __dlpack__(self, **_: object) -> object:
        raise BufferError("it is on a GPU")


@needs_writing
def test_refusals_name_the_cause() -> None:
    op, c = FsSpmdm(A), numbers(M, 2)
    with pytest.raises(OverlapError):
        op.execute(Foreign(c[:K]), out=Foreign(c))
    with pytest.raises(DTypeError, match="b cannot be shared .* on a GPU"):
        op.execute(OnAnotherDevice())
    c.flags.writeable = False
    with pytest.raises(ArgumentError, match="read-only"):
        op.execute(numbers(K, 2), out=Foreign(c))
