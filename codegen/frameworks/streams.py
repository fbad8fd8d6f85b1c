"""CUDA streams, whichever library they belong to, and their capture in graphs."""

import functools
from typing import Any


@functools.cache
def _cuda() -> Any:
    from codegen.backends.nvrtc import cupy_module

    return cupy_module().cuda


def order_streams(first: int, then: int) -> None:
    """Make `then` wait for what is queued on `first` so far, on the current device."""
    cuda = _cuda()
    event = cuda.Event(disable_timing=True)
    cuda.runtime.eventRecord(event.ptr, first)
    cuda.runtime.streamWaitEvent(then, event.ptr)


def is_capturing(stream: int) -> bool:
    """The legacy stream, 0 or 1, never is, and asking it can be an error."""
    return stream > 1 and bool(_cuda().runtime.streamIsCapturing(stream))


def refuse_in_capture(stream: int, what: str, remedy: str) -> None:
    if is_capturing(stream):
        raise RuntimeError(
            f"{what} waits for the GPU, so a CUDA graph cannot capture it; {remedy}"
        )
