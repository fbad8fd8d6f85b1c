"""Calls whose shapes never repeat must not hold on to host or device memory."""

import gc
import os
import sys
from pathlib import Path

import numpy as np
import pytest

import codegen
from codegen.runtime import direct

PLANS = 60
WARM_UP = 200  # turns, which meet every kernel


def held(device):
    """Python's objects, resident bytes, open files and device bytes."""
    gc.collect()
    pages = int(Path("/proc/self/statm").read_text().split()[1])
    pool = None if device.xp is np else device.xp.get_default_memory_pool()
    return np.array(
        [
            sys.getallocatedblocks(),
            pages * os.sysconf("SC_PAGE_SIZE"),
            len(os.listdir("/proc/self/fd")),
            pool.used_bytes() if pool else 0,
        ]
    )


def test_calls_with_changing_shapes(device, backend, monkeypatch):
    """100,000 of them on a GPU. The CPU shim is slow, so it gets fewer."""
    direct.forget_plans()
    monkeypatch.setattr(direct, "MAX_PLANS", PLANS)
    turns = 12_500 if backend == "cuda" else 400
    memory = device.put(np.zeros(4 * (WARM_UP + turns), np.float32))
    rows, bad = (device.put(np.array([[1], [last]])) for last in (0, 99))
    ones, on = device.put(np.ones(2, np.float32)), {"backend": backend}

    def eight_calls(turn):
        # A step that no earlier turn had makes each plan new, and each runs twice.
        x, is_rare = memory[:: turn + 1][: 2 + turn % 3], turn % 25 == 0
        waits = {"bounds": "raise" if is_rare else "drop", **on}
        for _ in range(2):
            codegen.tile(x, [turn % 7 + 1], **on)
            codegen.copy(x, x[::-1], **on)
            codegen.gather_nd(x, rows, **waits)
            codegen.scatter_nd_add(x, rows, ones, deterministic=is_rare, out=x, **waits)
        if is_rare:
            with pytest.raises(IndexError):
                codegen.gather_nd(x, bad, **on)

    for turn in range(WARM_UP):
        eight_calls(turn)
    before = held(device)
    for turn in range(WARM_UP, WARM_UP + turns):
        eight_calls(turn)
    objects, resident_bytes, files, device_bytes = held(device) - before
    assert objects < 4 * turns  # fewer than one for each plan
    assert resident_bytes < 32 << 20
    assert files < 8
    assert device_bytes <= 0
