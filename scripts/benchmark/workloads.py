"""Workloads as contests: large single calls, beside five peers and the floor."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import partial
from typing import Any

import torch

from scripts.benchmark.contest import Contest, Entry, Runners
from scripts.benchmark.floor import floor_bytes
from scripts.benchmark.report import OURS
from scripts.benchmark.runners import RUNNERS, as_tensor, with_stridegen, with_torch
from scripts.benchmark.timing import Call, seconds_in_graphs
from scripts.benchmark.workload import (
    Spec,
    Workload,
    check,
    described,
    expected_result,
    make_workload,
)

_GROUPS = {"gather_nd": "Gather", "scatter_nd_add": "Scatter"}


def entries(specs: Iterable[Spec]) -> Iterator[Entry]:
    for spec in specs:
        group = _GROUPS.get(spec["op"], "Layout")
        yield Entry(spec["id"], group, partial(_among_peers, spec))


def graph_entries(specs: Iterable[Spec]) -> Iterator[Entry]:
    """For calls too short to hide their host time."""
    for spec in specs:
        yield Entry(spec["id"], "Layout, in a graph", partial(_in_graphs, spec))


def mode_entries(specs: Iterable[Spec]) -> Iterator[Entry]:
    """What waiting for the bounds check costs, and the deterministic scatter."""
    for spec in specs:
        if spec["op"] in _GROUPS:
            yield Entry(
                f"{spec['id']}-raise", '`bounds="raise"`', partial(_checked, spec)
            )
        if spec["op"] == "scatter_nd_add":
            yield Entry(
                f"{spec['id']}-deterministic",
                "Deterministic",
                partial(_deterministic, spec),
            )


def _among_peers(spec: Spec) -> Contest:
    work = make_workload(spec)
    return _contest(work, {name: partial(run, work) for name, run in RUNNERS.items()})


def _in_graphs(spec: Spec) -> Contest:
    work = make_workload(spec)
    runners = {name: partial(RUNNERS[name], work) for name in (OURS, "torch")}
    return replace(_contest(work, runners), floor_bytes=None, timer=seconds_in_graphs)


def _checked(spec: Spec) -> Contest:
    work = make_workload(spec)
    ours = partial(with_stridegen, work, bounds="raise")
    return _contest(work, {OURS: ours, "torch": partial(with_torch, work)})


def _deterministic(spec: Spec) -> Contest:
    work = make_workload(spec)
    ours = partial(with_stridegen, work, deterministic=True)
    theirs = partial(_in_deterministic_mode, with_torch(work))
    return replace(
        _contest(work, {OURS: ours, "torch": lambda: theirs}), floor_bytes=None
    )


def _in_deterministic_mode(call: Call) -> Any:
    torch.use_deterministic_algorithms(True)
    try:
        return call()
    finally:
        torch.use_deterministic_algorithms(False)


def _contest(work: Workload, runners: Runners) -> Contest:
    expected = expected_result(work)
    original = work.x.clone() if work.writes_x else None
    return Contest(
        described(work.spec),
        runners,
        lambda name, result: check(work, as_tensor(work, name, result), expected),
        lambda: None if original is None else work.x.copy_(original),
        floor_bytes(work, expected),
    )
