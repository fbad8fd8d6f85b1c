"""Runs one case in guarded, poisoned memory and compares every byte."""

import contextlib
import functools
import zlib
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from codegen.backends.base import Backend, HostBackend, KernelTrap
from codegen.backends.cuda import CudaBackend
from codegen.frameworks.numpy_arrays import aligned_bytes
from codegen.ir.case import Case
from codegen.ir.op import Op
from codegen.ir.program import Program
from codegen.ir.target import Primitive, Target
from codegen.ir.view import ALIGNMENT, View
from codegen.ops.registry import find_op, is_built_in
from codegen.ops.shared.call import plan_call
from codegen.ops.shared.operands import Sharing
from codegen.runtime.deferred import HOST_RECORD
from codegen.runtime.device_program import DeviceProgram
from codegen.runtime.faults import Fault
from codegen.runtime.host_program import run_on_host
from codegen.verify.reports import is_right_report
from codegen.verify.sparse import spread_out
from codegen.verify.values import draw

GUARD_BYTES = 256


def poisoned_bytes(size: int, random: np.random.Generator) -> NDArray[np.uint8]:
    memory = aligned_bytes(size)
    memory[:] = np.frombuffer(random.bytes(size), np.uint8)
    return memory


def _scratch(size: int) -> NDArray[np.uint8]:
    """Fresh memory may hold zeros or the last run's values, which hide a stray read."""
    return poisoned_bytes(size, np.random.default_rng(size))


class Buffer:
    """A view laid over random bytes, with guards of them on both sides."""

    def __init__(self, view: View, guard: int, random: np.random.Generator) -> None:
        begin, _ = view.span
        self.view = replace(
            view, offset=view.offset - begin + begin % ALIGNMENT + guard
        )
        self.bytes = poisoned_bytes(max(self.view.span[1] + guard, 1), random)

    def items(self, memory: NDArray[np.uint8], raw: bool = False) -> NDArray[Any]:
        view = self.view
        dtype = np.dtype(f"V{view.dtype.itemsize}") if raw else view.dtype.numpy
        return np.ndarray(view.shape, dtype, memory, view.offset, view.strides)

    def laid_out(self, layout: View) -> contextlib.AbstractContextManager[int]:
        """Have the items at `layout`'s strides for a while; gives their address."""
        if layout.strides == self.view.strides:
            return contextlib.nullcontext(self.bytes.ctypes.data + self.view.offset)
        return spread_out(self.items(self.bytes, raw=True), layout)


def plan_case(case: Case, target: Target, op: Op | None = None) -> tuple[View, Program]:
    """`op` is by default the one that has the case's name."""
    op = op or find_op(case.op)
    sharing = [
        Sharing.SAME_VIEW if view is case.out else Sharing.NONE
        for view in arrays_of(case, op)
    ]
    return plan_call(op, inputs_of(case, op), case.options, target, case.out, sharing)


def arrays_of(case: Case, op: Op) -> list[View]:
    """In the order of their slots."""
    return list(op.named_arrays(inputs_of(case, op)).values())


def inputs_of(case: Case, op: Op) -> tuple[Any, ...]:
    """Optional inputs at the end may be left out."""
    given = tuple(case.inputs)
    absent = op.declared_inputs[len(given) :]
    inputs = given + (None,) * len(absent) if all(x.optional for x in absent) else given
    if len(inputs) != len(op.inputs):
        raise TypeError(
            f"case {case.label!r} has {len(given)} inputs; give a tuple of"
            f" {', '.join(op.input_names) or 'none'}"
        )
    return inputs


def run_case(
    case: Case,
    result: View,
    program: Program,
    backends: Sequence[Backend],
    guard: int = GUARD_BYTES,
    op: Op | None = None,
    layouts: Sequence[View] = (),
) -> str | None:
    """What went wrong on the first backend that fails, or None.

    With `layouts`, the program finds the result's and each input's items there instead,
    in sparse memory on the host.
    """
    op = op or find_op(case.op)
    declared, options = inputs_of(case, op), op.checked_options(case.options)
    if op.needs_destination:
        options = {"shape": result.shape, "dtype": result.dtype, **options}
    # From here on, its inputs are the arrays in the order of their slots.
    case = replace(case, inputs=tuple(arrays_of(case, op)), options=options)
    random = np.random.default_rng(zlib.crc32(case.label.encode()))
    inputs = [Buffer(view, guard, random) for view in case.inputs]
    with np.errstate(all="ignore"):
        for number, buffer in enumerate(inputs):
            if (values := draw(case, number, random)) is not None:
                buffer.items(buffer.bytes)[...] = values.astype(buffer.view.dtype.numpy)
        arrays = op.with_arrays(declared, (b.items(b.bytes) for b in inputs))
        reference = op.reference(*arrays, **options)
    if op.has_result:
        in_place = [
            b for b, view in zip(inputs, case.inputs, strict=True) if view is case.out
        ]
        out = in_place[0] if in_place else Buffer(result, guard, random)
        expected = {out: np.asarray(reference)}
    else:
        out, expected = Buffer(result, guard, random), dict(
            zip(inputs, reference, strict=False)
        )
    buffers = [out, *inputs]
    before = {buffer: buffer.bytes.copy() for buffer in buffers}
    wanted = {buffer: buffer.bytes.copy() for buffer in expected}
    raises = case.bad_index and case.options.get("bounds") == "raise"
    may_differ = raises and case.out is None  # a new result is never returned
    is_exact_cast = result.dtype.kind == "float" and _casts_all(case, op, declared)
    any_nan = _scales(op, declared) or _may_change_nans(
        case, [b.view for b in expected]
    )
    for buffer, values in expected.items():
        view = buffer.view
        if values.shape != view.shape or values.dtype != view.dtype.numpy:
            return (
                f"the reference gives {values.dtype} {values.shape},"
                f" not {view.dtype} {view.shape}"
            )
        if any_nan and is_exact_cast:
            values, any_nan = _with_canonical_nans(values), False
        if not raises:
            buffer.items(wanted[buffer])[...] = values

    for backend in backends:
        for buffer, content in before.items():
            buffer.bytes[:] = content
        problems = []
        try:
            views = [result, *case.inputs]
            reported = _execute(backend, program, views, layouts or views, buffers)
            if bool(reported) != case.bad_index:
                problems.append(
                    "a valid index was reported"
                    if reported
                    else "a bad index went unreported"
                )
            elif reported and not is_right_report(reported, op, arrays, options):
                problems.append(f"the wrong index was reported: {reported}")
        except KernelTrap as trap:
            problems.append(f"trap in {trap}")
        for buffer in () if may_differ else wanted:
            if difference := _compare(case, buffer, wanted[buffer], any_nan):
                problems.append(difference)
        if any(
            b not in wanted and not np.array_equal(b.bytes, before[b]) for b in inputs
        ):
            problems.append("stray write into an input")
        if problems:
            order = getattr(backend, "thread_order", "forward")
            return "; ".join(problems) + (
                "" if order == "forward" else f" (threads {order})"
            )
    return None


def _execute(
    backend: Backend,
    program: Program,
    views: list[View],
    layouts: Sequence[View],
    buffers: list[Buffer],
) -> IndexError | Fault | None:
    """Run on the buffers, and return any report of a bad index."""
    record = np.zeros_like(HOST_RECORD)
    try:
        if isinstance(backend, HostBackend):
            with contextlib.ExitStack() as moved:
                places = {
                    buffer: moved.enter_context(buffer.laid_out(layout))
                    for buffer, layout in dict(
                        zip(buffers, layouts, strict=True)
                    ).items()
                }
                addresses = [places[buffer] for buffer in buffers]
                run_on_host(backend, program, layouts, addresses, record, _scratch)
        else:
            assert isinstance(backend, CudaBackend) and layouts == views
            _execute_on_gpu(backend, program, views, buffers, record)
    except IndexError as error:
        return error
    return Fault(*record.tolist()[: len(Fault._fields)]) if record.any() else None


def _execute_on_gpu(
    backend: CudaBackend,
    program: Program,
    views: list[View],
    buffers: list[Buffer],
    record: NDArray[Any],
) -> None:
    transfer = functools.partial(backend.transfer, stream=0)

    # Not from a pool, whose rounded sizes would hide an overrun from compute-sanitizer.
    def upload(array: NDArray[Any]) -> Any:
        memory = backend.cuda.Memory(array.nbytes)
        transfer(memory.ptr, array.ctypes.data, array.nbytes)
        return memory

    def allocate(size: int) -> tuple[Any, int]:
        memory = upload(_scratch(size))
        return memory, memory.ptr

    on_host = {buffer: buffer.bytes for buffer in buffers} | {None: record}
    on_device = {key: upload(array) for key, array in on_host.items()}
    addresses = [on_device[b].ptr + b.view.offset for b in buffers]
    try:
        try:
            DeviceProgram(backend, program, views).run(
                addresses, 0, allocate, on_device[None].ptr
            )
        finally:
            for key, array in on_host.items():
                transfer(array.ctypes.data, on_device[key].ptr, array.nbytes)
    except (
        backend.cuda.runtime.CUDARuntimeError,
        backend.cuda.driver.CUDADriverError,
    ) as error:
        raise KernelTrap(f"the GPU: {error}") from None


def _compare(
    case: Case, out: Buffer, wanted: NDArray[np.uint8], any_nan: bool
) -> str | None:
    if np.array_equal(out.bytes, wanted):
        return None
    got, right = out.items(out.bytes), out.items(wanted)
    wrong = np.asarray(out.items(out.bytes, raw=True) != out.items(wanted, raw=True))
    if any_nan:
        wrong = wrong & ~_alike(
            got, right, ignore_zero_sign=case.options.get("reduce") == "mul"
        )
    if wrong.any():
        at = tuple(int(n) for n in np.argwhere(wrong)[0])
        return (
            f"first wrong element {list(at)}: got {got[at]}, expected {right[at]}"
            f" ({wrong.sum()} of {wrong.size} wrong)"
        )
    patched = wanted.copy()
    out.items(patched, raw=True)[...] = out.items(out.bytes, raw=True)
    stray = np.flatnonzero(patched != out.bytes)
    if stray.size:
        distance = stray[0] - out.view.offset
        return f"stray write {distance} bytes from the destination's first element"
    return None


def _may_change_nans(case: Case, written: Sequence[View]) -> bool:
    """Whether values are computed, which may change a NaN's payload."""
    inexact = ("float", "complex", "float8")
    results = {view.dtype for view in written if view.dtype.kind in inexact}
    sources = {view.dtype for view in case.inputs if view.dtype.kind in inexact}
    reduces = case.options.get("reduce", "set") != "set"
    return bool(results) and (len(results | sources) > 1 or reduces)


def _scales(op: Op, given: Sequence[Any]) -> bool:
    pairs = zip(op.declared_inputs, given, strict=True)
    return any(declared.is_factor and value is not None for declared, value in pairs)


def _casts_all(case: Case, op: Op, given: Sequence[Any]) -> bool:
    """Whether our cast is the last thing that each item of the result went through."""
    if _scales(op, given):
        return is_built_in(op) and "reduce" not in case.options
    return (
        is_built_in(op)
        and op.has_exact_options
        and all(x is None for x in given[1:])
        and len(case.inputs) == 1
        and Primitive.COPY in op.primitives
    )


def _with_canonical_nans(values: NDArray[Any]) -> NDArray[Any]:
    """A cast gives the NaN with a clear sign and every other bit set."""
    bits = values.view(f"i{values.itemsize}")
    with np.errstate(invalid="ignore"):
        canonical = np.where(np.isnan(values), np.iinfo(bits.dtype).max, bits)
    return np.asarray(canonical.view(values.dtype))


def _alike(
    got: NDArray[Any], right: NDArray[Any], ignore_zero_sign: bool
) -> NDArray[np.bool_]:
    if np.iscomplexobj(got):
        # In a complex product the sign of a zero part depends on the order.
        alike = [
            _alike(a, b, False) | (ignore_zero_sign & (a == b))
            for a, b in ((got.real, right.real), (got.imag, right.imag))
        ]
        return np.asarray(alike[0] & alike[1])
    with np.errstate(invalid="ignore"):
        same = (got == right) & (np.signbit(got) == np.signbit(right))
        return np.asarray(same | (np.isnan(got) & np.isnan(right)))
