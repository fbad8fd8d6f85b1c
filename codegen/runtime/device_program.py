"""A program made ready for a GPU, so that a run costs little but its launches."""

import ctypes
import struct
import threading
from collections.abc import Callable, Sequence
from typing import Any

from codegen.backends.cuda import CudaBackend
from codegen.frameworks.streams import refuse_in_capture
from codegen.ir.program import Program
from codegen.ir.scalar import Numbers, holds_scalar, with_numbers
from codegen.ir.steps import FAULT_RECORD_BYTES, AwaitBounds, Launch
from codegen.ir.struct import Field, Struct
from codegen.ir.view import View
from codegen.runtime import faults

# From a size to memory that is safe on the call's stream: its owner and its address.
Allocate = Callable[[int], tuple[Any, int]]
# It takes the addresses, the stream, and the bytes of the fields that hold scalars.
Step = Callable[[list[int], int, Sequence[bytes]], None]

_MAX_ARGUMENT_BYTES = 32764
_ADDRESS = struct.Struct("<Q")
_threads = threading.local()


def _start_thread() -> None:
    """The driver reads arguments with the GIL released, so each thread has its own."""
    arguments = ctypes.create_string_buffer(8 + _MAX_ARGUMENT_BYTES)
    size = ctypes.addressof(arguments)
    # 1, 2 and 0 are CU_LAUNCH_PARAM_BUFFER_POINTER, _BUFFER_SIZE and _END.
    _threads.extra = (ctypes.c_void_p * 5)(1, size + 8, 2, size, 0)
    _threads.buffers = memoryview(arguments).cast("B"), ctypes.addressof(_threads.extra)


class DeviceProgram:
    def __init__(
        self, backend: CudaBackend, program: Program, views: Sequence[View]
    ) -> None:
        self._backend = backend
        self._device = backend.device
        self._current_device = backend.cuda.runtime.getDevice
        self._scratch_bytes = tuple(program.scratch_bytes)
        # Addresses are those of first items, and pointers count from aligned bases.
        self._first_items = [view.offset for view in views]
        self._first_items += [0] * (len(program.scratch_bytes) + 1)
        self._awaits = program.waits
        self._open_fields: list[tuple[Struct, Field, Any]] = []
        self._launches = program.launches
        self._steps = [self._prepare(step) for step in program.steps]
        self._is_plain = not (self._awaits or self._scratch_bytes or self._open_fields)

    def run(
        self,
        addresses: list[int],
        stream: int,
        allocate: Allocate,
        record: int = 0,
        numbers: Numbers | None = None,
    ) -> None:
        """`addresses` gives the result, then each input; this appends to it."""
        if self._current_device() != self._device or not hasattr(_threads, "buffers"):
            # A new thread has no context until it selects a device.
            with self._backend.current():
                if not hasattr(_threads, "buffers"):
                    _start_thread()
                return self.run(addresses, stream, allocate, record, numbers)
        record = record or self._backend.deferred_record
        if self._is_plain:
            addresses.append(record)
            for step in self._steps:
                step(addresses, stream, ())
        else:
            # First, so that a number that does not fit changes nothing.
            packed = [
                params.pack_field(field, with_numbers(value, numbers or {}))
                for params, field, value in self._open_fields
            ]
            self._run_with_memory(addresses, stream, allocate, record, packed)

    def on_current_stream(
        self, current_stream: Callable[[], int], allocate: Allocate
    ) -> Callable[[list[int], Numbers], None]:
        """`run` for a library's stream, cut to the bone where there is one launch."""

        def run(addresses: list[int], numbers: Numbers) -> None:
            self.run(addresses, current_stream(), allocate, 0, numbers)

        if not (self._is_plain and len(self._steps) == 1):
            return run
        (launch,), record = self._launches, self._backend.deferred_record
        function, pack, size, pointers, params = self._packing(launch)
        blocks, threads, pool = launch.blocks, launch.spec.threads, launch.pool_bytes
        device, current_device = self._device, self._current_device
        launch_kernel = self._backend.cuda.driver.launchKernel
        # The usual pointers are two arrays, then perhaps indices and the record.
        is_usual = len(pointers) == 2 or (len(pointers), pointers[-1]) == (4, (-1, 0))
        if not is_usual or self._inner_pointers(launch):
            return run
        (a, past_a), (b, past_b), (c, past_c) = *pointers[:2], pointers[-2]
        has_indices = len(pointers) == 4

        def run_one(addresses: list[int], numbers: Numbers) -> None:
            buffers = getattr(_threads, "buffers", None)
            if buffers is None or current_device() != device:
                return run(addresses, numbers)
            arguments, extra = buffers
            dst, src = addresses[a] + past_a, addresses[b] + past_b
            if has_indices:
                indices = addresses[c] + past_c
                pack(arguments, 0, size, dst, src, indices, record, params)
            else:
                pack(arguments, 0, size, dst, src, params)
            stream = current_stream()
            launch_kernel(function, blocks, 1, 1, threads, 1, 1, pool, stream, 0, extra)

        # Checking indices alone has the record as its destination.
        return run if min(a, b, c) < 0 else run_one

    def _run_with_memory(
        self,
        addresses: list[int],
        stream: int,
        allocate: Allocate,
        record: int,
        packed: Sequence[bytes],
    ) -> None:
        backend = self._backend
        if self._awaits:
            refuse_in_capture(stream, "bounds='raise'", "pass bounds='defer'")
        # All memory comes first, so that running out of it changes nothing.
        scratch = [allocate(size) for size in self._scratch_bytes]
        addresses += (address for _, address in scratch)
        addresses.append(backend.take_host_record() if self._awaits else record)
        try:
            for step in self._steps:
                step(addresses, stream, packed)
        except IndexError:
            backend.host_records.append(addresses[-1])
            raise
        if self._awaits:
            backend.host_records.append(addresses[-1])

    def _prepare(self, step: Launch | AwaitBounds) -> Step:
        if isinstance(step, Launch):
            return self._launcher(step)
        return _awaiter(self._backend, step, self._first_items)

    def _packing(
        self, launch: Launch
    ) -> tuple[int, Callable[..., None], int, list[tuple[int, int]], bytes]:
        """The function; what packs its arguments; their size, pointers and struct."""
        fixed = {k: v for k, v in launch.fields.items() if not holds_scalar(v)}
        params = launch.spec.params.pack(fixed, blank=launch.fields.keys() - fixed)
        pointers = [
            (p.slot, p.offset - self._first_items[p.slot]) for p in launch.pointers
        ]
        layout = struct.Struct(f"<Q{len(pointers)}Q{len(params)}s")
        function = self._backend.function(launch.spec)
        return function, layout.pack_into, layout.size - 8, pointers, params

    def _inner_pointers(self, launch: Launch) -> list[tuple[int, int, int]]:
        """Of the struct: each one's place among the arguments, its slot and offset."""
        start = 8 + 8 * len(launch.pointers)
        return [
            (start + at, p.slot, p.offset - self._first_items[p.slot])
            for at, p in launch.spec.params.pointers_in(launch.fields)
        ]

    def _launcher(self, launch: Launch) -> Step:
        function, pack, size, pointers, params = self._packing(launch)
        blocks, threads, pool = launch.blocks, launch.spec.threads, launch.pool_bytes
        launch_kernel = self._backend.cuda.driver.launchKernel
        layout, patches = launch.spec.params, []
        inner_pointers = self._inner_pointers(launch)
        for field, offset in zip(layout.fields, layout.offsets, strict=False):
            if holds_scalar(value := launch.fields[field.name]):
                # The struct follows the size and the pointers.
                start = 8 + 8 * len(pointers) + offset
                patches.append((start, len(self._open_fields)))
                self._open_fields.append((layout, field, value))

        def run(addresses: list[int], stream: int, packed: Sequence[bytes]) -> None:
            arguments, extra = _threads.buffers
            values = [addresses[slot] + past for slot, past in pointers]
            pack(arguments, 0, size, *values, params)
            for start, number in patches:
                arguments[start : start + len(packed[number])] = packed[number]
            for start, slot, past in inner_pointers:
                _ADDRESS.pack_into(arguments, start, addresses[slot] + past)
            launch_kernel(function, blocks, 1, 1, threads, 1, 1, pool, stream, 0, extra)

        return run


def _awaiter(
    backend: CudaBackend, step: AwaitBounds, first_items: Sequence[int]
) -> Step:
    def run(addresses: list[int], stream: int, _: Sequence[bytes]) -> None:
        if fault := faults.parse(
            backend.read(addresses[-1], FAULT_RECORD_BYTES, stream)
        ):
            slot = faults.array_at_fault(fault, step).slot
            base = addresses[slot] - first_items[slot]
            raise faults.raised_error(
                fault, step, base, lambda at, size: backend.read(at, size, stream)
            )

    return run
