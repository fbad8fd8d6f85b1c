"""Checks and times one workload with each runner."""

import contextlib
from collections.abc import Iterator, Sequence
from typing import Any

import torch

from scripts.benchmark.floor import floor_bytes
from scripts.benchmark.jobs import Job, Spec, check, expected_result, make_job
from scripts.benchmark.runners import RUNNERS, as_tensor, with_stridegen, with_torch
from scripts.benchmark.summary import OURS, Row
from scripts.benchmark.timing import seconds_per_call, timed


def race(spec: Spec, runners: Sequence[str], bandwidth: float) -> Row:
    job = make_job(spec)
    expected = expected_result(job)
    original = job.x.clone() if job.writes_x else None
    row: Row = {
        "id": spec["id"],
        "op": job.op,
        "us": {},
        "first_call_ms": {},
        "errors": {},
    }
    row["floor_us"] = floor_bytes(job, expected) / bandwidth * 1e6

    def restore() -> None:
        if original is not None:
            job.x.copy_(original)
        torch.cuda.synchronize()

    for name in runners:
        restore()
        try:
            call = RUNNERS[name](job)
            seconds, result = timed(call)
            row["first_call_ms"][name] = seconds * 1e3
            check(job, as_tensor(job, name, result), expected)
            del result
            row["us"][name] = seconds_per_call(call) * 1e6
        except Exception as error:  # a peer may lack the op, or get it wrong
            row["errors"][name] = f"{type(error).__name__}: {error}"[:160]
    if OURS in row["us"]:
        row["extra_bytes"] = _extra_bytes(job)
        if job.indices is not None:
            row["raise_us"] = (
                seconds_per_call(with_stridegen(job, bounds="raise")) * 1e6
            )
        if job.op == "scatter_nd_add":
            restore()
            row["deterministic_us"] = _race_deterministic(job, expected)
    return row


def _extra_bytes(job: Job) -> int:
    """The most device memory that a call holds besides its result."""
    torch.cuda.reset_peak_memory_stats()
    result = with_stridegen(job)()
    extra = torch.cuda.max_memory_allocated() - torch.cuda.memory_allocated()
    del result
    return int(extra)


def _race_deterministic(job: Job, expected: Any) -> dict[str, float]:
    ours = with_stridegen(job, deterministic=True)
    check(job, ours(), expected)
    times = {OURS: seconds_per_call(ours) * 1e6}
    with _deterministic_torch():
        times["torch"] = seconds_per_call(with_torch(job)) * 1e6
    return times


@contextlib.contextmanager
def _deterministic_torch() -> Iterator[None]:
    torch.use_deterministic_algorithms(True)
    try:
        yield
    finally:
        torch.use_deterministic_algorithms(False)
