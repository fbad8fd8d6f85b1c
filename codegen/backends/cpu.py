"""Runs the CUDA text on the host, through the shim in templates/include."""

import ctypes
import functools
import os
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from codegen.backends.base import HostBackend, KernelTrap, Region
from codegen.backends.cxx import build_library, find_compiler
from codegen.backends.includes import with_outside_headers
from codegen.backends.loaded import kernel_table
from codegen.backends.locks import fork_safe_lock, rendering
from codegen.emit.source import render
from codegen.emit.templates import include_dir, template
from codegen.ir.names import unknown_choice
from codegen.ir.spec import Spec
from codegen.ir.steps import Launch
from codegen.ir.target import Target
from codegen.targets.cuda.target import CudaTarget

THREAD_ORDERS = ("forward", "reversed", "shuffled")  # as Order in shim_runtime.h

_RUNTIME = """
#include "stridegen/shim_runtime.h"
using namespace stridegen::shim;
extern "C" const char* run_grid(const Grid* grid) try {
  return Simulator::instance().run(*grid);
} catch (const std::bad_alloc&) {
  return "no memory for the threads' stacks";
}
"""

# UBSan's checks of subscripts, which shim_entries.j2 answers. -Wp takes them past GCC's
# driver, which would link a runtime that not every system has.
_CHECK_SUBSCRIPTS = "-Wp,-fsanitize=bounds-strict,-fsanitize=object-size"

_one_grid_at_a_time = fork_safe_lock()
_entries = kernel_table()


class _Grid(ctypes.Structure):
    _fields_ = (
        ("entry", ctypes.c_void_p),
        ("pointers", ctypes.POINTER(ctypes.c_uint64)),
        ("params", ctypes.c_char_p),
        ("regions", ctypes.POINTER(ctypes.c_uint64)),
        ("region_count", ctypes.c_uint32),
        ("blocks", ctypes.c_uint32),
        ("threads", ctypes.c_uint32),
        ("order", ctypes.c_int32),
        ("pool_bytes", ctypes.c_int32),
    )


@dataclass(frozen=True)
class CpuBackend(HostBackend):
    thread_order: str = "forward"

    ran_on = "cpu"

    def __post_init__(self) -> None:
        if self.thread_order not in THREAD_ORDERS:
            raise ValueError(
                unknown_choice("thread_order", self.thread_order, THREAD_ORDERS)
            )

    @property
    def target(self) -> Target:
        return CudaTarget()

    def load(self, specs: Sequence[Spec]) -> None:
        if all(spec in _entries for spec in specs):
            return
        with rendering:
            entries = template("cuda/shim_entries.j2").render(
                specs=specs, checks_subscripts=_checks_subscripts()
            )
            source = with_outside_headers(render(specs)) + entries
        library = build_library(
            source, [include_dir()], _flags_for(source), _sanitizes()
        )
        for spec in specs:
            _entries[spec] = (
                ctypes.cast(library[f"run_{spec.name}"], ctypes.c_void_p).value or 0
            )

    def launch(
        self, launch: Launch, addresses: Sequence[int], memory: Sequence[Region]
    ) -> None:
        spec = launch.spec
        while (entry := _entries.get(spec)) is None:
            self.load([spec])
        regions = [value for region in memory for value in region]
        grid = _Grid(
            entry,
            (ctypes.c_uint64 * len(addresses))(*addresses),
            spec.params.pack(launch.fields),
            (ctypes.c_uint64 * len(regions))(*regions),
            len(memory),
            launch.blocks,
            spec.threads,
            THREAD_ORDERS.index(self.thread_order),
            launch.pool_bytes,
        )
        run_grid = _run_grid()
        with _one_grid_at_a_time:
            fault = run_grid(ctypes.byref(grid))
        if fault:
            raise KernelTrap(f"{spec.name}: {fault.decode()}")


def _flags_for(source: str) -> list[str]:
    flags = ["-fno-exceptions", "-fvisibility-inlines-hidden"]
    if not _sanitizes():
        return ["-Og", *flags, *[_CHECK_SUBSCRIPTS] * _checks_subscripts()]
    # Sanitized kernels run only their small cases, which takes far less time than
    # compiling them, unless threads work together in shared memory.
    if "__shared__" in source:
        return ["-Og", *flags]
    checks_as_calls = "--param=asan-instrumentation-with-call-threshold=0"
    return ["-O0", *flags, *[checks_as_calls] * (not find_compiler().is_clang)]


def _checks_subscripts() -> bool:
    """A sanitized process has UBSan itself."""
    return not _sanitizes() and not find_compiler().is_clang


def _sanitizes() -> bool:
    """Set in a process that was started with the sanitizer's runtime preloaded."""
    return os.environ.get("CODEGEN_SANITIZE") == "1"


@functools.cache
def _run_grid() -> Any:
    run_grid = build_library(_RUNTIME, [include_dir()], ["-O2"], _sanitizes()).run_grid
    run_grid.restype = ctypes.c_char_p
    return run_grid
