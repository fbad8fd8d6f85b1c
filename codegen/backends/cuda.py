"""One GPU: its properties, its loaded kernels, and copies to and from it."""

import contextlib
import ctypes
from collections.abc import MutableMapping, Sequence
from typing import Any

from codegen.backends import driver, nvrtc
from codegen.backends.base import Backend, MissingToolError
from codegen.backends.images import images_of
from codegen.backends.loaded import kernel_table
from codegen.ir.spec import Spec
from codegen.ir.steps import FAULT_RECORD_BYTES
from codegen.ir.target import Target
from codegen.targets.cuda.target import CudaTarget

_backends: dict[tuple[int, int | None], "CudaBackend"] = {}


def device_count() -> int:
    """Raises MissingToolError unless there is at least one GPU to use."""
    runtime = nvrtc.cupy_module().cuda.runtime
    try:
        count: int = runtime.getDeviceCount()
    except runtime.CUDARuntimeError as error:
        raise MissingToolError(
            f"no usable GPU ({error}); backend='cpu' runs the same kernels without one"
        ) from None
    return count


def backend_for(
    device: int | None = None, ptx_arch: int | None = None
) -> "CudaBackend":
    """The backend of a device, by default the current one.

    With `ptx_arch` it runs the code paths of that older architecture.
    """
    if device is None:
        device_count()
        device = nvrtc.cupy_module().cuda.runtime.getDevice()
    if (device, ptx_arch) not in _backends:
        # No lock, which a forked child could find taken. Of two that race, one is kept.
        _backends.setdefault((device, ptx_arch), CudaBackend(device, ptx_arch))
    return _backends[device, ptx_arch]


def backends_in_use() -> list["CudaBackend"]:
    return list(_backends.values())


class CudaBackend(Backend):
    ran_on = "gpu"
    compiled_with = "nvrtc"

    def __init__(self, device: int, ptx_arch: int | None) -> None:
        self.cuda: Any = nvrtc.cupy_module().cuda
        self.device = device
        self.ptx_arch = ptx_arch
        self._functions: MutableMapping[Spec, int] = kernel_table()
        self.host_records: list[int] = []
        self._libraries: dict[bytes, int] = {}  # by image
        # The primary context outlives any that a caller makes.
        with driver.in_primary_context(device), driver.outside_capture():
            properties = self.cuda.runtime.getDeviceProperties(device)
            self.name: str = properties["name"].decode()
            self.arch: int = 10 * properties["major"] + properties["minor"]
            self._target = CudaTarget(
                arch=self.arch,
                multiprocessors=properties["multiProcessorCount"],
                l2_bytes=properties["l2CacheSize"],
                shared_bytes=properties["sharedMemPerMultiprocessor"],
            )
            if self.arch < nvrtc.OLDEST_ARCH:
                raise MissingToolError(
                    f"{self.name} is sm_{self.arch};"
                    f" use a GPU of sm_{nvrtc.OLDEST_ARCH} or later"
                )
            # It lives as long as the process, since captured graphs hold its address.
            self.deferred_record: int = self.cuda.runtime.malloc(FAULT_RECORD_BYTES)
            aside = self.cuda.Stream(non_blocking=True)
            self.clear(self.deferred_record, FAULT_RECORD_BYTES, aside.ptr)
            aside.synchronize()
            del aside

    @property
    def target(self) -> Target:
        return self._target

    def current(self) -> contextlib.AbstractContextManager[None]:
        """Be on this device for a while. A context that the thread has there stays."""
        if driver.context_device() == self.device:
            return contextlib.nullcontext()
        return driver.in_primary_context(self.device)

    def load(self, specs: Sequence[Spec]) -> None:
        if all(spec in self._functions for spec in specs):
            return
        # Compiling can set off Python's collector, and so free a dead CUDA graph.
        with self.current(), driver.outside_capture():
            image = images_of(specs, self.arch, self.ptx_arch)
            if image not in self._libraries:
                self._libraries[image] = driver.load_library(image)
            for spec in specs:
                kernel = driver.kernel_in(self._libraries[image], spec.name)
                if spec.has_pool:
                    most = self._target.pool_bytes
                    driver.allow_shared_bytes(kernel, self.device, most)
                self._functions.setdefault(spec, kernel)

    def take_host_record(self) -> int:
        """A clear fault record that kernels write directly, for a call that waits.

        Put it in `host_records` once no kernel can still write to it.
        """
        try:
            record = self.host_records.pop()
        except IndexError:
            with driver.in_primary_context(self.device), driver.outside_capture():
                record = driver.mapped_host_memory(FAULT_RECORD_BYTES)
        ctypes.memset(record, 0, FAULT_RECORD_BYTES)
        return record

    def function(self, spec: Spec) -> int:
        self.load([spec])
        return self._functions[spec]

    def clear(self, address: int, size: int, stream: int) -> None:
        self.cuda.runtime.memsetAsync(address, 0, size, stream)

    def transfer(self, to: int, source: int, size: int, stream: int) -> None:
        """Copy between host and device, either way, and wait for it."""
        runtime = self.cuda.runtime
        if size:
            runtime.memcpyAsync(to, source, size, runtime.memcpyDefault, stream)
        runtime.streamSynchronize(stream)

    def read(self, address: int, size: int, stream: int) -> bytes:
        buffer = ctypes.create_string_buffer(size)
        self.transfer(ctypes.addressof(buffer), address, size, stream)
        return buffer.raw
