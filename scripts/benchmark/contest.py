"""What every suite is made of: one task, and each library's way to do it."""

from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

import torch

from scripts.benchmark.report import Row
from scripts.benchmark.timing import Call, seconds_in_turns, timed

Runners = Mapping[str, Callable[[], Call]]  # each is set up only if it is to run


@dataclass(frozen=True)
class Contest:
    what: str  # its shapes and dtypes, for the reader
    runners: Runners
    check: Callable[[str, Any], None]  # raises unless that runner's result is right
    reset: Call = lambda: None  # restores what a runner writes in place
    floor_bytes: int | None = None
    timer: Callable[[Mapping[str, Call]], dict[str, float]] = seconds_in_turns


class Entry(NamedTuple):
    """A contest whose arrays are not made yet. They go on the default device."""

    id: str
    group: str
    make: Callable[[], Contest]


def shape_of(x: Any) -> str:
    return f"{str(x.dtype).removeprefix('torch.')} {tuple(x.shape)}"


def check_sum(result: Any, expected: Any, tolerance: float) -> None:
    """For sums, which round in an order that varies."""
    error = float((result.double() - expected).norm() / expected.norm())
    if not error < tolerance:
        raise AssertionError(f"wrong result, relative error {error:.2g}")


def compiled(function: Callable[..., Any], autotune: bool = False) -> Any:
    tuning = ("max_autotune_pointwise", "coordinate_descent_tuning") if autotune else ()
    return torch.compile(function, dynamic=False, options=dict.fromkeys(tuning, True))


def only(contest: Contest, names: Collection[str]) -> Runners:
    return {name: make for name, make in contest.runners.items() if name in names}


def run(entry: Entry, contest: Contest, runners: Runners, bandwidth: float) -> Row:
    """Check each runner's first result, then time those that were right."""
    row = Row(entry.id, entry.group, contest.what)
    if contest.floor_bytes is not None:
        row.floor_us = contest.floor_bytes / bandwidth * 1e6
    torch.compiler.reset()
    right = {}
    for name, make in runners.items():
        contest.reset()
        try:
            call = make()
            seconds, result = timed(call)
            contest.check(name, result)
        except Exception as error:  # a peer may lack the op, or get it wrong
            row.errors[name] = f"{type(error).__name__}: {error}"[:160]
        else:
            right[name], row.first_call_ms[name] = call, seconds * 1e3
    row.us = {name: seconds * 1e6 for name, seconds in contest.timer(right).items()}
    return row
