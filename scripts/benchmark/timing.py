"""How a call is timed."""

import statistics
import time
from collections.abc import Callable
from typing import Any

import torch

Call = Callable[[], Any]

BATCHES = 5
BATCH_SECONDS = 0.01


def timed(call: Call, repeats: int = 1) -> tuple[float, Any]:
    """Seconds for each of some back-to-back calls, the wait included, and a result."""
    start = time.perf_counter()
    for _ in range(repeats):
        result = call()
    if hasattr(result, "block_until_ready"):
        result.block_until_ready()
    torch.cuda.synchronize()
    return (time.perf_counter() - start) / repeats, result


def seconds_per_call(call: Call) -> float:
    """The median over batches."""
    timed(call, 2)
    repeats = max(1, min(2000, round(BATCH_SECONDS / timed(call, 2)[0])))
    return statistics.median(timed(call, repeats)[0] for _ in range(BATCHES))


def free_memory() -> None:
    """Free a workload's memory, and pause: freeing gigabytes slows what follows."""
    held = torch.cuda.memory_reserved()
    torch.cuda.empty_cache()
    time.sleep(held / 2e10)
