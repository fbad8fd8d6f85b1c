"""Calls that cross between host and device, or between libraries' streams."""

import functools
from collections.abc import Callable, Sequence
from typing import Any

from codegen.backends import cuda
from codegen.frameworks.cupy_arrays import cupy_library
from codegen.frameworks.numpy_arrays import aligned_bytes
from codegen.frameworks.streams import is_capturing, order_streams, refuse_in_capture
from codegen.ir.scalar import Numbers
from codegen.ir.view import ALIGNMENT, View
from codegen.runtime.device_program import Allocate
from codegen.runtime.host_program import array_at

DeviceRun = Callable[[list[int], int, Allocate, int, Numbers], None]


def run_from_host(
    run: DeviceRun,
    backend: cuda.CudaBackend,
    views: Sequence[View],
    destinations: int,
    addresses: list[int],
    numbers: Numbers,
) -> None:
    """Run on the GPU for host arrays, which keep their strides and alignment there."""
    library = cupy_library()
    allocate = functools.partial(library.scratch, backend.device)
    with backend.current():
        stream = library.stream_getter(backend.device)()
        refuse_in_capture(stream, "a call on host arrays", "move them to the GPU first")
        twins = [_twin(view, allocate) for view in views]
        for view, address, (_, twin) in zip(views, addresses, twins, strict=True):
            _transfer(backend, view, twin, address, stream)
        run([twin for _, twin in twins], stream, allocate, 0, numbers)
        for slot, view in enumerate(views[:destinations]):
            _owner, returned = _twin(view, _on_host)
            _transfer(backend, view, returned, twins[slot][1], stream)
            _copy_items(view, addresses[slot], returned)


def _copy_items(view: View, to: int, source: int) -> None:
    """On the host. Another thread or array may own the bytes between them."""
    if view.size:
        items = f"V{view.dtype.itemsize}"
        array_at(to, view, items)[...] = array_at(source, view, items)


def run_from_device(
    run: Callable[[list[int], Numbers], None],
    device: int,
    own_stream: Callable[[], int],
    views: Sequence[View],
    destinations: int,
    addresses: list[int],
    numbers: Numbers,
) -> None:
    """Run on a host backend for device arrays."""
    refuse_in_capture(own_stream(), "a backend on the host", "leave backend out")
    backend = cuda.backend_for(device)
    twins = [_twin(view, _on_host) for view in views]
    with backend.current():
        backend.cuda.runtime.deviceSynchronize()
        for view, address, (_, twin) in zip(views, addresses, twins, strict=True):
            _transfer(backend, view, twin, address, 0)
        run([twin for _, twin in twins], numbers)
        for slot, view in enumerate(views[:destinations]):
            # Afresh, as an earlier destination may lie between its items.
            _owner, merged = _twin(view, _on_host)
            _transfer(backend, view, merged, addresses[slot], 0)
            _copy_items(view, merged, twins[slot][1])
            _transfer(backend, view, addresses[slot], merged, 0)


def run_among_streams(
    run: DeviceRun,
    backend: cuda.CudaBackend,
    own_stream: Callable[[], int],
    other_streams: Sequence[Callable[[], int]],
    allocate: Allocate,
    addresses: list[int],
    numbers: Numbers,
) -> None:
    """Run after what other libraries have queued, and before what they queue next."""
    stream = own_stream()
    others = streams_to_order(stream, other_streams)
    with backend.current():
        for other in others:
            order_streams(other, stream)
        run(addresses, stream, allocate, 0, numbers)
        for other in others:
            order_streams(stream, other)


def streams_to_order(own: int, other_streams: Sequence[Callable[[], int]]) -> set[int]:
    """The other streams, but for those that a graph being captured cannot wait for."""
    others = {current() for current in other_streams} - {own}
    captured = set(filter(is_capturing, others))
    if is_capturing(own):
        return captured
    if captured:
        raise RuntimeError(
            "a CUDA graph is capturing the stream of one array's library, but this call"
            " runs on that of its destination or first array; convert the arrays to the"
            " capturing library with from_dlpack before the capture"
        )
    return others


def _on_host(size: int) -> tuple[Any, int]:
    memory = aligned_bytes(size)
    return memory, memory.ctypes.data


def _twin(view: View, allocate: Allocate) -> tuple[Any, int]:
    """Memory for the view, aligned alike: its owner, and the first item's address."""
    begin, end = view.span
    base = begin - begin % ALIGNMENT
    owner, address = allocate(max(end - base, 1))
    return owner, address + view.offset - base


def _transfer(
    backend: cuda.CudaBackend, view: View, to: int, source: int, stream: int
) -> None:
    begin, end = (edge - view.offset for edge in view.span)
    backend.transfer(to + begin, source + begin, end - begin, stream)
