"""Stretches a case's arrays, so that a few items lie at offsets that need 64 bits.

The items, and so the right result, stay the case's own. Only the plan changes.
"""

import math
import zlib
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

from codegen.ir.case import Case
from codegen.ir.op import Op
from codegen.ir.program import Program
from codegen.ir.slicing import Subscript
from codegen.ir.spec import Spec
from codegen.ir.steps import pointers_of
from codegen.ir.target import Primitive, Target
from codegen.ir.view import View
from codegen.ops.shared.reference import index_of
from codegen.verify.case import arrays_of, inputs_of, plan_case

# The bytes to span. The first passes 2^32 even counted in the widest words. The
# second is for engines whose strides are limited.
REACHES = (2**36 + 2**33, 2**32 + 2**29)
_PAGE_BYTES = 4096
_MOST_PIECES = 5000  # of an array; each takes a page


class Stretched(NamedTuple):
    program: Program
    layouts: Sequence[View]  # where the items lie: the result's, then each input's


class _Call(NamedTuple):
    case: Case
    layouts: Sequence[View]
    far_slots: frozenset[int] = frozenset()


def stretchings(
    spec: Spec, case: Case, op: Op, result: View, target: Target
) -> Iterator[Stretched]:
    """Ways to stretch a case that still give the far arrays to `spec`'s kernel."""
    call, seen = _Call(case, [result, *arrays_of(case, op)]), []
    # Kernels of one template start at different turns.
    first = zlib.crc32(f"{spec.name} {case.label}".encode())
    for turn in range(first, first + spec.stretches):
        # Rows that adjoin in the result take paths of their own, so it may stay dense.
        spares_result = turn % 2 and all(x is not case.out for x in call.layouts[1:])
        far = _stretch(spec, call, op, target, turn // 2, 1) if spares_result else None
        far = far or _stretch(spec, call, op, target, turn // 2, 0)
        if far and far.layouts not in seen:
            seen.append(far.layouts)
            yield far


def _stretch(
    spec: Spec, call: _Call, op: Op, target: Target, turn: int, first_slot: int
) -> Stretched | None:
    """Each array that can be, along one axis. Each `turn` tries the next axis first."""
    found, out = None, call.case.out
    for slot, view in list(enumerate(call.layouts))[first_slot:]:
        if slot and view is out:
            continue  # in place, so it is stretched as the result
        for longer in _ways_to_stretch(call, op, slot, turn):
            if program := _plan_reaching(spec, longer, op, target):
                call, found = longer, Stretched(program, longer.layouts)
                break
    return found


def _plan_reaching(spec: Spec, call: _Call, op: Op, target: Target) -> Program | None:
    try:
        _, program = plan_case(call.case, target, op)
    except (NotImplementedError, ValueError):  # an op may refuse a layout
        return None
    launches = (launch for launch in program.launches if launch.spec == spec)
    given = {pointer.slot for launch in launches for pointer in pointers_of(launch)}
    return program if call.far_slots <= given else None


def _ways_to_stretch(call: _Call, op: Op, slot: int, turn: int) -> Iterator[_Call]:
    view = call.layouts[slot]
    axes = [
        axis
        for axis in range(view.rank)
        if view.size and view.steps[axis] and view.shape[axis] <= _MOST_PIECES
    ]
    is_sliced = Primitive.SLICE in op.primitives and "subscript" in call.case.options
    for number in range(len(axes)):
        axis = axes[(turn + number) % len(axes)]
        for reach in REACHES:
            if is_sliced and slot == 1:
                yield from _with_longer_step(call, axis, reach)
            else:
                yield _with_longer_stride(call, op, slot, axis, reach)


def _with_longer_stride(call: _Call, op: Op, slot: int, axis: int, reach: int) -> _Call:
    view = call.layouts[slot]
    # By whole pages, which keeps every alignment.
    growth = (reach // (view.shape[axis] - 1) // _PAGE_BYTES + 1) * _PAGE_BYTES
    strides = list(view.strides)
    strides[axis] += growth if strides[axis] > 0 else -growth
    far = view.with_axes(view.shape, strides)
    case, layouts = call.case, list(call.layouts)
    layouts[slot] = far
    arrays = arrays_of(case, op)
    for number, array in enumerate(arrays):
        if number + 1 == slot or (slot == 0 and array is case.out):
            arrays[number] = layouts[number + 1] = far
    inputs = tuple(op.with_arrays(inputs_of(case, op), arrays))
    case = replace(case, inputs=inputs, out=case.out if slot else far)
    return _Call(case, layouts, call.far_slots | {slot})


def _with_longer_step(call: _Call, axis: int, reach: int) -> Iterator[_Call]:
    """A slice's kernel takes a dense x, so x grows, and the slice skips what is new."""
    x = call.layouts[1]
    begin, end, steps, masks = call.case.options["subscript"]
    is_simple = not (masks.ellipsis or masks.new_axis or masks.shrink_axis)
    if not is_simple or axis >= len(begin):
        return
    taken = range(x.shape[axis])[index_of(call.case.options["subscript"])[axis]]
    if not taken or math.prod(x.shape[: axis + 1]) > _MOST_PIECES:
        return
    factor = reach * x.shape[axis] // (x.nbytes * (x.shape[axis] - 1)) + 1

    def changed(numbers: Sequence[int], number: int) -> tuple[int, ...]:
        return (*numbers[:axis], number, *numbers[axis + 1 :])

    length = (x.shape[axis] - 1) * factor + 1
    stop = taken[-1] * factor + (1 if taken.step > 0 else -1)
    subscript = Subscript(
        changed(begin, taken[0] * factor),
        changed(end, stop if stop >= 0 else -length - 1),
        changed(steps, taken.step * factor),
        masks._replace(begin=masks.begin & ~(1 << axis), end=masks.end & ~(1 << axis)),
    )
    grown = View.dense(changed(x.shape, length), x.dtype, offset=x.offset)
    layout = grown[(*[slice(None)] * axis, slice(None, None, factor))]
    options = {**call.case.options, "subscript": subscript}
    case = replace(call.case, inputs=(grown,), options=options)
    yield _Call(case, [call.layouts[0], layout], call.far_slots | {1})
