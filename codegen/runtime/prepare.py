"""Everything about a call that depends only on layouts and options, done once."""

import functools
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from typing import Any

from codegen.backends import cuda
from codegen.backends.base import Backend, HostBackend
from codegen.backends.cpu import CpuBackend
from codegen.backends.locks import importing
from codegen.frameworks.library import Layout, Operand
from codegen.ir.names import unknown_choice
from codegen.ir.op import Op
from codegen.ir.program import Program
from codegen.ir.scalar import Numbers
from codegen.ir.view import View
from codegen.ops.shared.call import plan_call
from codegen.ops.shared.open_program import with_values
from codegen.ops.shared.operands import Sharing, sharing_among, sharing_of
from codegen.runtime import crossing
from codegen.runtime.device_program import DeviceProgram
from codegen.runtime.host_program import run_on_host
from codegen.runtime.native import path as native
from codegen.runtime.options import Options, Particulars, unpacked

BACKENDS = ("cuda", "cpu", "ascend-model")
_MAX_PLACEMENTS = 32

# Runs a program, given the addresses of the result and of each input.
Runner = Callable[[list[int], Numbers], None]
# For each input whose span meets the destination's: its slot, then their distance.
Placement = tuple[int, ...]


class PreparedCall:
    def __init__(
        self,
        op: Op,
        layouts: Sequence[Layout | None],
        backend: Any,
        particulars: Options | Particulars,
    ) -> None:
        """`layouts` gives the destination, or None for a new one, then each array."""
        self._op = op
        self._shell, self._options = unpacked(op, particulars)
        names = op.named_arrays(self._shell)
        self._written = 0 if op.has_result else len(self._shell[0])
        self._out, self._inputs = describe(op, layouts, names, self._written)
        self._operands = [self._out, *self._inputs] if self._out else self._inputs
        if not self._operands and not op.has_result:
            return
        if not self._operands:
            raise ValueError(
                f"{op.name} got no array in {', '.join(op.input_names)}; pass at"
                " least one"
            )
        self._backend = choose_backend(backend, self._operands[0].device)
        self._runners: dict[Placement, Runner] = {}
        if not op.has_result:
            self.plan()  # its errors come before those about overlap
        elif self._out is None:
            result, program = self.plan()
            self._allocate = self._inputs[0].library.allocator(result, self._inputs[0])
            if other_streams := self._other_streams():
                self._allocate = self._checking(self._allocate, other_streams)
            self._fill_new = self._runner(result, program)
        else:
            self._note_write = self._out.library.note_write
            self._meeting = [
                (slot, *_distances_that_meet(x.view, self._out.view))
                for slot, x in enumerate(self._inputs, start=1)
            ]

    def run(
        self, arrays: Sequence[Any], out: Any, addresses: list[int], numbers: Numbers
    ) -> Any:
        if out is None:
            out, addresses[0] = self._allocate(arrays[0])
            self._fill_new(addresses, numbers)
            return out
        start = addresses[0]
        placement: Placement = ()
        for slot, nearest, furthest in self._meeting:
            if nearest <= addresses[slot] - start <= furthest:
                placement += (slot, addresses[slot] - start)
        (self._runners.get(placement) or self._add_runner(placement))(
            addresses, numbers
        )
        self._note_write(out)
        return out

    def write(
        self, arrays: Sequence[Any], _: None, addresses: list[int], numbers: Numbers
    ) -> None:
        """`run`, for an op that has a list of destinations and no result."""
        if not arrays:
            return
        placed = [
            replace(x.view, offset=address)
            for x, address in zip(self._inputs, addresses[1:], strict=True)
        ]
        sharing = sharing_among(self._op.input_names[0], placed, self._written)
        placement = tuple(each.value for each in sharing)
        runner = self._runners.get(placement) or self._remember(placement, sharing)
        runner(addresses, numbers)
        for array, operand in zip(arrays[: self._written], self._inputs, strict=False):
            operand.library.note_write(array)

    def plan(self, sharing: Sequence[Sharing] = ()) -> tuple[View, Program]:
        out = self._out and self._out.view
        views = self._op.with_arrays(self._shell, (x.view for x in self._inputs))
        with importing:  # a target's strategies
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
        return self._remember(placement, sharing)

    def _remember(self, placement: Placement, sharing: Sequence[Sharing]) -> Runner:
        runner = self._runner(*self.plan(sharing))
        if len(self._runners) >= _MAX_PLACEMENTS:
            self._runners.clear()
        self._runners[placement] = runner
        return runner

    def _runner(self, result: View, program: Program) -> Runner:
        backend, views = self._backend, [result, *(x.view for x in self._inputs)]
        library, _, device, _ = self._operands[0]
        if isinstance(backend, HostBackend):

            def on_host(addresses: list[int], numbers: Numbers) -> None:
                run_on_host(backend, with_values(program, numbers), views, addresses)

            if device is None:
                return on_host
            stream = library.stream_getter(device)
            return functools.partial(
                crossing.run_from_device,
                on_host,
                device,
                stream,
                views,
                1 + self._written,
            )
        assert isinstance(backend, cuda.CudaBackend)
        on_device = DeviceProgram(backend, program, views)
        run = on_device.run
        if device is None:
            return functools.partial(
                crossing.run_from_host, run, backend, views, 1 + self._written
            )
        stream, scratch = library.stream_getter(device), functools.partial(
            library.scratch, device
        )
        if streams := self._other_streams():
            return functools.partial(
                crossing.run_among_streams, run, backend, stream, streams, scratch
            )
        if backend is cuda.backend_for(device):
            native.open_to(library, backend)
        return on_device.on_current_stream(stream, scratch)

    def _other_streams(self) -> list[Callable[[], int]]:
        library, _, device, _ = self._operands[0]
        others = {x.library for x in self._operands} - {library}
        return [] if device is None else [x.stream_getter(device) for x in others]

    def _checking(
        self, allocate: Callable[[Any], Any], others: list[Callable[[], int]]
    ) -> Callable[[Any], Any]:
        """Allocating inside another library's capture could end it with a raw error."""
        library, _, device, _ = self._operands[0]
        assert device is not None
        own = library.stream_getter(device)

        def checked(first: Any) -> Any:
            crossing.streams_to_order(own(), others)
            return allocate(first)

        return checked


def describe(
    op: Op,
    layouts: Sequence[Layout | None],
    names: Iterable[str] | None = None,
    written: int = 0,
) -> tuple[Operand | None, list[Operand]]:
    """The destination, if there is one, and the inputs. They must share a device.

    `names` are those of the arrays, if they are not one for each input. The first
    `written` of those are destinations too.
    """
    names = op.input_names if names is None else names
    named = {
        name: layout[0].describe(layout, name)
        for name, layout in zip((op.destination, *names), layouts, strict=True)
        if layout
    }
    if len({operand.device for operand in named.values()}) > 1:
        # Of a long list, the first array on each device is enough.
        firsts = {x.device: name for name, x in reversed(named.items())}.values()
        places = ", ".join(
            f"{name} is on {'the host' if x.device is None else f'cuda:{x.device}'}"
            for name, x in named.items()
            if "[" not in name or name in firsts
        )
        raise ValueError(f"{places}; move the arrays to one device")
    out = named.pop(op.destination, None)
    for name, array in [(op.destination, out), *list(named.items())[:written]]:
        if array and not array.writable:
            raise ValueError(f"{name} is read-only; pass a writable array")
    return out, list(named.values())


def choose_backend(backend: Any, device: int | None) -> Backend:
    if isinstance(backend, Backend):
        return backend
    if backend == "cuda" or (backend is None and device is not None):
        return cuda.backend_for(device)
    if backend in ("cpu", None):
        return CpuBackend()
    if backend == "ascend-model":
        with importing:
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
