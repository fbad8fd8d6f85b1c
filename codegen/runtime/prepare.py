"""Everything about a call that depends only on layouts and options, done once."""

import functools
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import Any

from codegen.backends import cuda
from codegen.backends.base import Backend, HostBackend
from codegen.backends.cpu import CpuBackend
from codegen.frameworks.library import Layout, Operand
from codegen.ir.names import unknown_choice
from codegen.ir.op import Op
from codegen.ir.program import Program
from codegen.ir.view import View
from codegen.ops.shared.call import plan_call
from codegen.ops.shared.operands import Sharing, sharing_of
from codegen.runtime import crossing
from codegen.runtime.device_program import DeviceProgram
from codegen.runtime.host_program import run_on_host

BACKENDS = ("cuda", "cpu", "ascend-model")
_MAX_PLACEMENTS = 32

# Runs a program, given the addresses of the result and of each input.
Runner = Callable[[list[int]], None]
# For each input whose span meets the destination's: its slot, then their distance.
Placement = tuple[int, ...]


class PreparedCall:
    def __init__(
        self,
        op: Op,
        layouts: Sequence[Layout | None],
        backend: Any,
        options: Mapping[str, Any],
    ) -> None:
        """`layouts` gives the destination, or None for a new one, then each input."""
        self._op = op
        self._out, self._inputs = describe(self._op, layouts)
        self._operands = [self._out, *self._inputs] if self._out else self._inputs
        self._backend = choose_backend(backend, self._operands[0].device)
        self._options = options
        self._runners: dict[Placement, Runner] = {}
        if self._out is None:
            result, program = self.plan()
            self._allocate = self._inputs[0].library.allocator(result, self._inputs[0])
            self._fill_new = self._runner(result, program)
        else:
            self._note_write = self._out.library.note_write
            self._meeting = [
                (slot, *_distances_that_meet(x.view, self._out.view))
                for slot, x in enumerate(self._inputs, start=1)
            ]

    def run(self, arrays: Sequence[Any], out: Any, addresses: list[int]) -> Any:
        if out is None:
            out, addresses[0] = self._allocate(arrays[0])
            self._fill_new(addresses)
            return out
        start = addresses[0]
        placement: Placement = ()
        for slot, nearest, furthest in self._meeting:
            if nearest <= addresses[slot] - start <= furthest:
                placement += (slot, addresses[slot] - start)
        (self._runners.get(placement) or self._add_runner(placement))(addresses)
        self._note_write(out)
        return out

    def plan(self, sharing: Sequence[Sharing] = ()) -> tuple[View, Program]:
        out = self._out and self._out.view
        views = [operand.view for operand in self._inputs]
        return plan_call(
            self._op, views, self._options, self._backend.target, out, sharing
        )

    def _add_runner(self, placement: Placement) -> Runner:
        out = self._operands[0].view
        distances = dict(zip(placement[::2], placement[1::2], strict=True))
        sharing = [
            (
                sharing_of(x.view, out, distances[slot])
                if slot in distances
                else Sharing.NONE
            )
            for slot, x in enumerate(self._inputs, start=1)
        ]
        runner = self._runner(*self.plan(sharing))
        if len(self._runners) >= _MAX_PLACEMENTS:
            self._runners.clear()
        self._runners[placement] = runner
        return runner

    def _runner(self, result: View, program: Program) -> Runner:
        backend, views = self._backend, [result, *(x.view for x in self._inputs)]
        library, _, device, _ = self._operands[0]
        if isinstance(backend, HostBackend):
            on_host = functools.partial(run_on_host, backend, program, views)
            if device is None:
                return on_host
            return functools.partial(crossing.run_from_device, on_host, device, views)
        assert isinstance(backend, cuda.CudaBackend)
        on_device = DeviceProgram(backend, program, views)
        run = on_device.run
        if device is None:
            return functools.partial(crossing.run_from_host, run, backend, views)
        stream, scratch = library.stream_getter(device), functools.partial(
            library.scratch, device
        )
        others = {x.library for x in self._operands} - {library}
        if others:
            streams = [other.stream_getter(device) for other in others]
            return functools.partial(
                crossing.run_among_streams, run, backend, stream, streams, scratch
            )
        return on_device.on_current_stream(stream, scratch)


def describe(
    op: Op, layouts: Sequence[Layout | None]
) -> tuple[Operand | None, list[Operand]]:
    """The destination, if there is one, and the inputs. They must share a device."""
    named = {
        name: layout[0].describe(layout, name)
        for name, layout in zip((op.destination, *op.input_names), layouts, strict=True)
        if layout
    }
    if len({operand.device for operand in named.values()}) > 1:
        places = ", ".join(
            f"{name} is on {'the host' if x.device is None else f'cuda:{x.device}'}"
            for name, x in named.items()
        )
        raise ValueError(f"{places}; move the arrays to one device")
    out = named.pop(op.destination, None)
    if out and not out.writable:
        raise ValueError(f"{op.destination} is read-only; pass a writable array")
    return out, list(named.values())


def choose_backend(backend: Any, device: int | None) -> Backend:
    if isinstance(backend, Backend):
        return backend
    if backend == "cuda" or (backend is None and device is not None):
        return cuda.backend_for(device)
    if backend in ("cpu", None):
        return CpuBackend()
    if backend == "ascend-model":
        from codegen.backends.ascend_model import AscendModel

        return AscendModel()
    if backend == "gpu":  # the nearest spelling would be the wrong advice
        raise ValueError("backend is 'gpu'; use 'cuda'")
    raise ValueError(unknown_choice("backend", backend, BACKENDS))


def _distances_that_meet(view: View, out: View) -> tuple[int, int]:
    """The least and most distance between first items at which the spans meet."""
    if not view.size or not out.size:
        return 1, 0
    (low, high), (out_low, out_high) = (replace(v, offset=0).span for v in (view, out))
    return out_low - high + 1, out_high - low - 1
