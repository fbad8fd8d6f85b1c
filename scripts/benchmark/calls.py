"""Calls of the sizes that models have, beside PyTorch eager."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import torch

import codegen
from scripts.benchmark.contest import Contest, Entry, shape_of
from scripts.benchmark.report import OURS
from scripts.benchmark.timing import MOST_CALLS, Call, seconds_in_graphs

_HEADS, _TABLE = (2, 128, 16, 64), (8000, 256)  # 1 MB, and rows of 1 KB


class Pair(NamedTuple):
    what: str
    ours: Call
    theirs: Call
    reset: Call = lambda: None


def entries() -> Iterator[Entry]:
    for group, pairs in (("Host", _host_pairs()), ("Gradient", _gradient_pairs())):
        for name, make in pairs.items():
            yield Entry(name, group, partial(_contest, make))
    for quarters in (1, 4, 16, 64):
        for name, make in _graph_pairs(quarters).items():
            yield Entry(f"{name}-{quarters / 4:g}MB", "Graph", partial(_replayed, make))


def _host_pairs() -> dict[str, Callable[[], Pair]]:
    """About 1 MB each, so that the host's work decides the time."""
    return {
        "permute": lambda: _dense(torch.randn(_HEADS).transpose(1, 2)),
        "transpose": lambda: _dense(torch.randn(512, 512).T),
        "copy": lambda: _copy(torch.randn(_HEADS).transpose(1, 2)),
        "fill": lambda: _fill(torch.randn(_HEADS)),
        "tile": lambda: _tile(torch.randn(64, 256), (4, 4)),
        "gather": lambda: _gather(torch.randn(_TABLE), 1024),
        "checked-gather": lambda: _gather(torch.randn(_TABLE), 1024, "raise"),
        "scatter": lambda: _scatter(torch.randn(300, 64), 1024),
        "new-permute": lambda: _never_twice(_TABLE, lambda x, n: _dense(x[:n].T)),
        "new-gather": lambda: _never_twice(_TABLE, _gather),
        "new-scatter": lambda: _never_twice((300, 64), _scatter),
    }


def _gradient_pairs() -> dict[str, Callable[[], Pair]]:
    def permute(x: Any) -> Pair:
        return _dense(x.transpose(1, 2))

    gather = partial(_gather, rows=1024)
    return {
        "permute-forward": lambda: permute(_leaf(_HEADS)),
        "permute-both-ways": lambda: _both_ways(_leaf(_HEADS), permute),
        "gather-forward": lambda: gather(_leaf(_TABLE)),
        "gather-both-ways": lambda: _both_ways(_leaf(_TABLE), gather),
    }


def _graph_pairs(n: int) -> dict[str, Callable[[], Pair]]:
    """Each moves about `n` quarters of a megabyte."""
    narrow = partial(torch.randn, dtype=torch.bfloat16)
    return {
        "heads": lambda: _dense(narrow(n, 128, 16, 64).transpose(1, 2)),
        "nhwc": lambda: _dense(narrow(n, 64, 46, 46).movedim(1, -1)),
        "transpose": lambda: _dense(narrow(128 * n, 1024).T),
        "crop": lambda: _dense(narrow(n, 3, 210, 210)[:, :, 5:206, 5:206]),
        "embedding": lambda: _gather(narrow(32000, 1024), 128 * n),
        "points": lambda: _gather(torch.randn(2**20), 16384 * n),
        "messages": lambda: _scatter(torch.randn(20000, 64), 1024 * n),
        "histogram": lambda: _scatter(torch.randn(1000), 16384 * n),
    }


def _contest(make: Callable[[], Pair]) -> Contest:
    what, ours, theirs, reset = make()
    expected = theirs().clone()

    def check(_: str, result: Any) -> None:
        torch.testing.assert_close(result, expected, rtol=1e-4, atol=1e-3)

    return Contest(what, {OURS: lambda: ours, "torch": lambda: theirs}, check, reset)


def _replayed(make: Callable[[], Pair]) -> Contest:
    return replace(_contest(make), timer=seconds_in_graphs)


def _leaf(shape: tuple[int, ...]) -> Any:
    return torch.randn(shape, requires_grad=True)


def _dense(x: Any) -> Pair:
    return Pair(shape_of(x), partial(codegen.contiguous, x), x.contiguous)


def _copy(src: Any) -> Pair:
    dst = src.new_zeros(src.shape)
    ours = partial(codegen.copy, dst, src)
    return Pair(shape_of(src), ours, partial(dst.copy_, src), dst.zero_)


def _fill(dst: Any) -> Pair:
    ours = partial(codegen.copy, dst, 2.5)
    return Pair(shape_of(dst), ours, partial(dst.fill_, 2.5), dst.zero_)


def _tile(x: Any, reps: tuple[int, ...]) -> Pair:
    ours = partial(codegen.tile, x, reps)
    return Pair(f"{shape_of(x)} by {reps}", ours, partial(x.repeat, reps))


def _gather(table: Any, rows: int, bounds: Any = "defer") -> Pair:
    flat = torch.randint(len(table), (rows,))
    ours = partial(codegen.gather_nd, table, flat[:, None], bounds=bounds)
    theirs = partial(table.index_select, 0, flat)
    return Pair(f"{rows} rows of {shape_of(table)}", ours, theirs)


def _scatter(x: Any, rows: int) -> Pair:
    flat, updates = torch.randint(len(x), (rows,)), torch.randn(rows, *x.shape[1:])
    options = {"bounds": "defer", "out": x.zero_()}
    ours = partial(codegen.scatter_nd_add, x, flat[:, None], updates, **options)
    theirs = partial(x.index_add_, 0, flat, updates)
    return Pair(f"{rows} rows into {shape_of(x)}", ours, theirs, x.zero_)


def _never_twice(shape: tuple[int, ...], pair_of: Callable[[Any, int], Pair]) -> Pair:
    """Each call has a size that no earlier one of its library had."""
    x = torch.randn(shape)
    first, *rest = (pair_of(x, 256 + n) for n in range(MOST_CALLS))
    ours = (pair.ours for pair in (first, *rest))
    theirs = (pair.theirs for pair in (first, first, *rest))  # once more, for the check
    what = f"{first.what}, then one more each call"
    return Pair(what, lambda: next(ours)(), lambda: next(theirs)(), first.reset)


def _both_ways(leaf: Any, pair_of: Callable[[Any], Pair]) -> Pair:
    what, ours, theirs, _ = pair_of(leaf)
    seed = torch.randn_like(theirs())

    def gradient(forward: Call) -> Any:
        return torch.autograd.grad(forward(), leaf, seed)[0]

    return Pair(what, partial(gradient, ours), partial(gradient, theirs))
