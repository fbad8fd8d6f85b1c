"""CUDA streams, whichever library they belong to."""

from codegen.backends import cuda


def order_streams(backend: cuda.CudaBackend, first: int, then: int) -> None:
    """Make `then` wait for what is queued on `first` so far."""
    event = backend.cuda.Event(disable_timing=True)
    backend.cuda.runtime.eventRecord(event.ptr, first)
    backend.cuda.runtime.streamWaitEvent(then, event.ptr)
