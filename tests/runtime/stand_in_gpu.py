"""A GPU for the Python path, on a machine that has none. Its memory is the host's."""

import contextlib
import ctypes
from collections import OrderedDict
from types import SimpleNamespace

import numpy as np

from codegen.backends import cuda
from codegen.backends.base import Region
from codegen.backends.cpu import CpuBackend
from codegen.frameworks.numpy_arrays import NumPy, aligned_bytes
from codegen.ir.steps import FAULT_RECORD_BYTES
from codegen.runtime import convert, crossing, deferred, direct, prepare, shortcut
from codegen.runtime.readers import READERS
from codegen.targets.cuda.target import CudaTarget
from tests.host.library import Enqueued

STREAM = 1
MOST_ARGUMENT_BYTES = 4096  # before CUDA 12.1
_ALL_MEMORY = [Region(0, 1 << 62, True)]


class Arrays(NumPy):
    """Takes NumPy's arrays for those of a library on device 0."""

    def describe(self, layout, name):
        return super().describe(layout, name)._replace(device=0)

    def stream_getter(self, device):
        return lambda: STREAM

    def scratch(self, device, size):
        memory = aligned_bytes(size)
        memory[:] = 0xA5
        return memory, memory.ctypes.data

    def upload(self, device, array):
        return array


class Gpu(cuda.CudaBackend):
    """Runs on the CPU shim what it finds in the bytes that the driver would read."""

    def __init__(self):
        self.device, self._target = 0, CudaTarget()
        self.specs, self.launches = [], []
        self._records = np.zeros((2, FAULT_RECORD_BYTES), np.uint8)
        self.deferred_record = self._records[0].ctypes.data
        self.host_records = [self._records[1].ctypes.data]  # enough if it comes back
        runtime = SimpleNamespace(getDevice=int, deviceSynchronize=lambda: None)
        driver = SimpleNamespace(launchKernel=self._launch)
        self.cuda = SimpleNamespace(runtime=runtime, driver=driver)

    def current(self):
        return contextlib.nullcontext()

    def function(self, spec):
        self.specs.append(spec)
        return len(self.specs)

    def clear(self, address, size, stream):
        ctypes.memset(address, 0, size)

    def transfer(self, to, source, size, stream):
        ctypes.memmove(to, source, size)

    def _launch(self, function, blocks, _y, _z, threads, *rest):
        *_, pool, stream, _arguments, extra = rest
        _, start, _, size, _ = (ctypes.c_void_p * 5).from_address(extra)
        data = ctypes.string_at(start, ctypes.c_size_t.from_address(size).value)
        spec = self.specs[function - 1]
        split = 8 * len(spec.buffers)
        assert len(data) == split + spec.params.itemsize <= MOST_ARGUMENT_BYTES
        assert (threads, stream) == (spec.threads, STREAM) and blocks > 0
        addresses = np.frombuffer(data[:split], np.uint64).tolist()
        launch = Enqueued(spec, blocks, threads, pool, addresses, data[split:], stream)
        self.launches.append(launch)
        CpuBackend().launch(launch.as_launch(), addresses, _ALL_MEMORY)


def install(monkeypatch, holds_arrays):
    """With `holds_arrays`, every NumPy array counts as being on that GPU."""
    gpu, library = Gpu(), Arrays()
    monkeypatch.setattr(cuda, "backend_for", lambda device=None: gpu)
    monkeypatch.setattr(cuda, "backends_in_use", lambda: [gpu])
    for module in (convert, crossing, deferred):
        monkeypatch.setattr(module, "cupy_library", lambda: library)
    monkeypatch.setattr(direct, "_plans", OrderedDict())
    monkeypatch.setattr(shortcut, "call", None)
    monkeypatch.setattr(prepare.native, "open_to", lambda *_: None)
    if holds_arrays:
        monkeypatch.setitem(READERS, np.ndarray, library.read)
    return gpu
