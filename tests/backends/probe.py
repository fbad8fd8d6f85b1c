"""Runs a few lines of CUDA as a kernel, on arrays of uint64 named `out` and `in`."""

import hashlib
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from codegen.ir import dtypes
from codegen.ir.program import Program
from codegen.ir.spec import Spec
from codegen.ir.struct import Field, Struct
from codegen.ir.view import View
from codegen.runtime.device_program import DeviceProgram
from codegen.runtime.host_program import run_on_host

THREADS = 96


@dataclass(frozen=True, kw_only=True)
class Probe(Spec):
    """`body` sees `t` in its block, `n` in the grid, `get(at)` and `put(at, value)`."""

    strategy = "probe"
    template = Path(__file__).with_name("probe.j2")
    buffers = ("out", "in")
    headers = ("axes.h", "pool.h")
    threads = THREADS
    params = Struct("ProbeParams", (Field("unused", dtypes.UINT32),))

    op: str = "probe"
    tiling_key: int = 0
    rank: int = 1
    dtype: dtypes.DType = dtypes.UINT64
    body: str

    @property
    def name(self):
        return "probe_" + hashlib.sha256(self.body.encode()).hexdigest()[:12]

    def cases(self):
        return ()


def run(device, body, values=(0,), blocks=1, out_items=None):
    """Returns `out`: zeros at first, and by default an item for each thread."""
    out = device.put(np.zeros(out_items or blocks * THREADS, np.uint64))
    arrays = out, device.put(np.array(values, np.uint64))
    views = [
        replace(View.dense(array.shape, dtypes.UINT64), slot=slot)
        for slot, array in enumerate(arrays)
    ]
    program = Program(device.backend.target, operands=2)
    program.launch(Probe(body=body), blocks, *(v.pointer for v in views), unused=0)
    if device.xp is np:
        run_on_host(device.backend, program, views, [a.ctypes.data for a in arrays])
    else:
        on_device = DeviceProgram(device.backend, program, views)
        on_device.run([a.data.ptr for a in arrays], 0, None)
    return device.get(out)
