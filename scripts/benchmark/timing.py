"""The one timer."""

import statistics
import time
from collections.abc import Callable, Collection, Mapping
from typing import Any

import torch

Call = Callable[[], Any]

BATCHES = 5
BATCH_SECONDS = 0.01
MOST_IN_BATCH = 500
# With the first call, those that size the batches, and the one before each.
MOST_CALLS = 5 + BATCHES * (1 + MOST_IN_BATCH)
CALLS_IN_GRAPH = 20


def timed(call: Call, repeats: int = 1) -> tuple[float, Any]:
    """Seconds for each of some back-to-back calls, the wait included, and a result."""
    torch.cuda.synchronize()
    start = time.perf_counter()
    for _ in range(repeats):
        result = call()
    if hasattr(result, "block_until_ready"):
        result.block_until_ready()
    torch.cuda.synchronize()
    return (time.perf_counter() - start) / repeats, result


def median_batches(
    batch: Callable[[str], float], names: Collection[str]
) -> dict[str, float]:
    """Each one's median batch. They take turns, so that drift reaches them all.

    They go to and fro, since JAX is the last, and whoever follows it is 1% slower.
    """
    orders = [list(names)[:: -1 if number % 2 else 1] for number in range(BATCHES)]
    rounds = [{name: batch(name) for name in order} for order in orders]
    return {name: statistics.median(turn[name] for turn in rounds) for name in names}


def seconds_in_turns(calls: Mapping[str, Call]) -> dict[str, float]:
    repeats = {name: _batch_size(call) for name, call in calls.items()}

    def batch(name: str) -> float:
        # After the host thread has slept, as in JAX's wait, a call takes 0.2 ms more.
        timed(calls[name])
        return timed(calls[name], repeats[name])[0]

    return median_batches(batch, calls)


def seconds_per_call(call: Call) -> float:
    return seconds_in_turns({"": call})[""]


def _batch_size(call: Call) -> int:
    timed(call, 2)
    return max(1, min(MOST_IN_BATCH, round(BATCH_SECONDS / timed(call, 2)[0])))


def seconds_in_graphs(calls: Mapping[str, Call]) -> dict[str, float]:
    """The GPU's time alone."""
    replays = seconds_in_turns({name: _captured(call) for name, call in calls.items()})
    return {name: seconds / CALLS_IN_GRAPH for name, seconds in replays.items()}


def _captured(call: Call) -> Call:
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        for _ in range(CALLS_IN_GRAPH):
            call()
    replay: Call = graph.replay
    return replay


def free_memory() -> None:
    """Free a contest's memory, and pause: freeing gigabytes slows what follows."""
    held = torch.cuda.memory_reserved()
    torch.cuda.empty_cache()
    time.sleep(held / 2e10)
