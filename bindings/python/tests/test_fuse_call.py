"""Calls of a fused function: layouts, batches, `out`, and which kernel runs."""

import os
import pickle
import re
import signal
import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import fsspmdm
import numpy as np
import pytest
from common import A, Array, K, M, assert_same, numbers
from fsspmdm import ArgumentError, DTypeError, Fused, OverlapError, ShapeError, _kernels, fuse
from fsspmdm._native import Route

# The second of two like calls takes the native half's shortcut.
TWICE = range(2)


def relax(u: Any, weights: Any, dt: Any = 0.5) -> Any:
    return u - dt * (A.T @ (weights * (A @ u)))


@fuse(effort="estimate")
def decorated(u: Any) -> Any:
    """Applies A."""
    return A @ u


def quick(function: Callable[..., Any]) -> Fused:
    return fuse(function, effort="estimate")


def unaligned(x: Array) -> Array:
    return np.zeros(x.nbytes + 1, np.uint8)[1:].view(x.dtype).reshape(x.shape)


# Each makes an array of the same shape. The flag says that kernels take it where it lies.
LAYOUTS: list[tuple[Callable[[Array], Array], bool]] = [
    (np.zeros_like, True),
    (lambda x: np.zeros_like(x.swapaxes(-1, -2), order="C").swapaxes(-1, -2), True),
    (lambda x: np.zeros((*x.shape[:-1], x.shape[-1] + 3))[..., 2:-1], True),
    (lambda x: np.zeros((*x.shape[:-2], 2 * x.shape[-2], x.shape[-1]))[..., ::2, :], True),
    (lambda x: np.moveaxis(np.zeros_like(np.moveaxis(x, -2, 0), order="C"), 0, -2), True),
    (lambda x: np.zeros_like(x, order="F"), False),
    (lambda x: np.zeros_like(x)[::-1], False),
    (lambda x: np.zeros_like(x)[..., ::-1], False),
    (lambda x: np.zeros((*x.shape, 2))[..., 0], False),
    (lambda x: np.zeros_like(x, ">f8"), False),
    (unaligned, False),
]


def stored(x: Array, layout: Callable[[Array], Array]) -> Array:
    result = layout(x)
    result[...] = x
    return result


def count_unseen_calls(monkeypatch: pytest.MonkeyPatch) -> list[object]:
    calls: list[object] = []
    original = Fused._call_unseen

    def counted(*arguments: Any) -> Any:
        calls.append(arguments)
        return original(*arguments)

    monkeypatch.setattr(Fused, "_call_unseen", counted)
    return calls


@pytest.mark.parametrize("batch", [(), (5,), (2, 3)])
@pytest.mark.parametrize(("layout", "is_in_place"), LAYOUTS)
def test_layouts(batch: tuple[int, ...], layout: Any, is_in_place: bool, monkeypatch: pytest.MonkeyPatch) -> None:
    fused, unseen = quick(relax), count_unseen_calls(monkeypatch)
    for shift in TWICE:
        plain, weights = numbers(*batch, K, 11) + shift, numbers(*batch, M, 11)
        u, out, expected = stored(plain, layout), layout(plain), relax(plain, weights)
        assert_same(fused(u, stored(weights, layout)), expected)
        assert fused(plain, weights, out=out) is out
        assert fused(u, weights, out=u) is u
        np.testing.assert_array_equal([out, u], [expected, expected])
    if is_in_place:
        assert len(unseen) <= 3


@pytest.mark.parametrize(
    ("first", "second"),
    [((4,), ()), ((), (4,)), ((1,), (4,)), ((2, 1), (3,)), ((2, 3), (3,)), ((1, 1), ()), ((0,), ())],
)
@pytest.mark.parametrize("n", [0, 1, 9])
def test_leading_axes_broadcast(first: tuple[int, ...], second: tuple[int, ...], n: int) -> None:
    fused, u, weights = quick(relax), numbers(*first, K, n), numbers(*second, M, n)
    for _ in TWICE:
        assert_same(fused(u, weights), relax(u, weights))


def test_numbers_and_keywords_change_without_a_new_trace() -> None:
    traces = []

    def function(u: Any, *, a: Any, b: Any) -> Any:
        traces.append(u)
        return a * u + b

    fused, u = quick(function), numbers(K, 8)
    for a, b in [(1.0, 2.0), (3.0, 4.0), (5, True)]:
        assert_same(fused(u, a=a, b=b), a * u + b)
        assert_same(fused(u[:, 1:], a=a, b=b), a * u[:, 1:] + b)
    assert len(traces) == 1
    for a in (6.0, 7.0):
        assert_same(fused(u, b=a, a=2.0), 2 * u + a)
        assert_same(fused(u, a=np.array(a), b=u), a * u + u)
        assert_same(fused(u=u.tolist(), a=a, b=1), a * u + 1)


def test_several_results_are_aligned_and_shaped_as_in_numpy() -> None:
    fused, u = quick(lambda u: (A @ u, u[1], u[:1])), numbers(2, K, 5)
    for _ in TWICE:
        results = fused(u)
        outs = tuple(map(np.zeros_like, results))
        assert all(one is other for one, other in zip(fused(u, out=outs), outs, strict=True))
        for result, out, expected in zip(results, outs, (A @ u, u[:, 1], u[:, :1]), strict=True):
            assert_same(result, expected)
            assert_same(out, expected)
            assert result.ctypes.data % 64 == 0


def test_updates_see_the_old_entries() -> None:
    fused = quick(lambda p, q: (q + p[::-1], p - q))
    p, q = np.split(numbers(4, 2 * K, 9), 2, axis=1)
    for out in [(p, q), (q, p), (p[...], q[:]), (q, np.zeros_like(p)), (p, q), (q, p)]:
        expected = (q + p[:, ::-1], p - q)
        fused(p, q, out=out)
        assert_same(np.array(out), np.array(expected))


def test_an_updated_array_may_be_passed_twice() -> None:
    fused, u = quick(lambda old, u: old[::-1] + u), numbers(K, 9)
    for old in [u.copy(), u, u]:
        expected = old[::-1] + u
        assert_same(fused(old, u, out=u), expected)


def test_overlaps_are_refused_after_a_like_call_without_one() -> None:
    fused, memory = quick(lambda u: (u + 1, u * 2)), numbers(4 * K, 8)
    fused(memory[:3], out=(memory[3:6], memory[6:9]))
    fused(memory[:3], out=(memory[:3], memory[6:9]))
    before = memory.copy()
    for first, second in [(1, 6), (3, 5), (3, 3), (0, 0), (0, 2)]:
        with pytest.raises(OverlapError):
            fused(memory[:3], out=(memory[first : first + 3], memory[second : second + 3]))
    with pytest.raises(OverlapError, match="with u, but is not exactly"):
        fused(memory[:3, :3], out=(memory[:3, :3].T, memory[6:9, :3]))
    assert_same(memory, before)


@pytest.mark.parametrize("dtype", [np.float64, np.complex64])
def test_a_wider_out(dtype: type) -> None:
    fused, u = quick(lambda u: u * 2), numbers(K, 4, dtype=np.float32)
    for _ in TWICE:
        assert_same(fused(u, out=np.ones((K, 4), dtype)), (u * 2).astype(dtype))


U, WEIGHTS = numbers(2, K, 4), numbers(2, M, 4)


@pytest.mark.parametrize(
    ("arguments", "error", "words"),
    [
        ((U[0, 0], WEIGHTS), ShapeError, "u has shape (4,)"),
        ((U, WEIGHTS[..., :1]), ShapeError, "columns differ"),
        ((U, numbers(3, M, 4)), ShapeError, "do not broadcast"),
        ((U, [[1.0], []]), ShapeError, "weights is not an array"),
        ((U * 1j, WEIGHTS), DTypeError, "u has dtype complex128"),
        ((U, np.ma.array(WEIGHTS)), DTypeError, "weights is a MaskedArray"),
        ((U, WEIGHTS, "fast"), DTypeError, "dt has dtype"),
        ((U, None), DTypeError, "weights is None"),
        ((U, A[:, :2]), ShapeError, "bind fixed matrices"),
        ((U, WEIGHTS, 10**400), ArgumentError, "dt is too large"),
        ((1.0, 2.0), ArgumentError, "at least one argument"),
    ],
)
def test_refused_arguments(arguments: tuple[Any, ...], error: type[Exception], words: str) -> None:
    fused, out = quick(relax), np.zeros_like(U)
    expected = fused(U, WEIGHTS, 1, out=out).copy()
    with pytest.raises(error, match=re.escape(words)):
        fused(*arguments, out=out)
    assert_same(out, expected)


def read_only(x: Array) -> Array:
    x.flags.writeable = False
    return x


@pytest.mark.parametrize(
    ("out", "error", "words"),
    [
        (np.zeros((K, 4)), ShapeError, "must have shape (2, 3, 4)"),
        (np.zeros_like(U, np.float32), DTypeError, "float32"),
        (read_only(np.zeros_like(U)), ArgumentError, "read-only"),
        (np.lib.stride_tricks.as_strided(np.zeros(12), U.shape, (0, 32, 8)), OverlapError, "overlap"),
        ([np.zeros_like(U)], DTypeError, "out is a list"),
        ((), ArgumentError, "out has 0"),
        ((np.zeros_like(U), np.zeros_like(U)), ArgumentError, "out has 2"),
    ],
)
def test_refused_outs(out: Any, error: type[Exception], words: str) -> None:
    fused = quick(relax)
    fused(U, WEIGHTS, out=fused(U, WEIGHTS))
    with pytest.raises(error, match=re.escape(words)):
        fused(U, WEIGHTS, out=out)
    assert not np.any(out)


def test_refused_functions_and_options() -> None:
    anything: Any = fuse
    with pytest.raises(DTypeError, match="takes a function"):
        anything(A)
    with pytest.raises(ArgumentError, match="no option 'alpha'"):
        anything(relax, alpha=2)
    with pytest.raises(ArgumentError, match="hard"):
        anything(relax, effort="hard")
    with pytest.raises(ArgumentError, match="parameter named out"):
        fuse(lambda u, out: u + out)
    with pytest.raises(ArgumentError, match="once it is bound"):
        fuse(lambda self, u: u)


def test_options_and_the_report() -> None:
    tuned = fuse(relax)
    assert tuned.report is None
    expected, report = tuned(U, WEIGHTS), tuned.report
    assert report is not None
    for fused in [fuse(relax, plan=report.plan), fuse(relax, target="portable", summation="plain")]:
        assert_same(fused(U, WEIGHTS), expected)
    assert fused.report is not None and fused.report.target == "portable"


def test_pickles() -> None:
    assert pickle.loads(pickle.dumps(decorated)) is decorated
    assert decorated.__doc__ == "Applies A."
    loaded = pickle.loads(pickle.dumps(fuse(relax, target="portable")))
    assert_same(loaded(U, WEIGHTS), relax(U, WEIGHTS))
    assert isinstance(loaded, fsspmdm.Fused) and loaded.report is not None and loaded.report.target == "portable"


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_a_fork_while_another_thread_traces() -> None:
    is_tracing, has_forked = threading.Event(), threading.Event()

    def slow(u: Any) -> Any:
        if not is_tracing.is_set():
            is_tracing.set()
            has_forked.wait()
        return u + 1

    fused = quick(slow)
    with ThreadPoolExecutor(1) as pool:
        first = pool.submit(fused, U)
        is_tracing.wait()
        if (child := os.fork()) == 0:
            status = 1
            try:
                signal.alarm(20)
                status = int(not np.array_equal(fused(U), U + 1))
            finally:
                os._exit(status)
        has_forked.set()
    assert os.waitpid(child, 0)[1] == 0
    assert_same(first.result(), U + 1)


def test_threads_and_parallel_calls() -> None:
    fused = quick(relax)

    def work(index: int) -> None:
        u, weights = numbers(K, 20_000 + index % 5) + index, numbers(M, 20_000 + index % 5)
        assert_same(fused(u, weights, index, parallel=index % 2 == 0), relax(u, weights, index))

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(work, range(40)))


def test_a_new_layout_borrows_a_kernel_until_its_time_is_spent(monkeypatch: pytest.MonkeyPatch) -> None:
    allowance = 1e6
    monkeypatch.setattr(_kernels, "Route", lambda kernel, seconds: Route(kernel, seconds and allowance))
    fused = quick(lambda u: A @ u)

    def kernels_after(n: int) -> int:
        assert_same(fused(numbers(K, n)), A @ numbers(K, n))
        return len(fused._kernels.own)

    assert [kernels_after(n) for n in (8, 9, 9, 10, 8)] == [1] * 5
    allowance = 0.0
    assert [kernels_after(n) for n in (300, 300, 300, 8)] == [1, 2, 2, 2]
    monkeypatch.setattr(_kernels, "COPIED_BYTES_PER_SECOND", 0)
    assert kernels_after(12) == 3
    assert max(kernels_after(n) for n in [*range(20, 100), 8, 9]) == _kernels.MOST_KERNELS


def test_vectors_are_one_column() -> None:
    fused, u = fuse(lambda u, dt: (u + dt * (A.T @ (A @ u)), u.sum(axis=0))), numbers(K)
    for _ in range(2):
        new, total = fused(u, 0.5)
        assert_same(new, u + 0.5 * (A.T @ (A @ u)))
        assert_same(total, np.array(u.sum()))
        out = (u.copy(), np.zeros(()))
        assert fused(out[0], 0.5, out=out)[0] is out[0]
        assert_same(out[0], new)
