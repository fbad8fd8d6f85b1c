"""Launches of the general kernels, whose threads walk several views of one shape."""

import math
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

from codegen.ir.program import Program
from codegen.ir.view import View
from codegen.targets.ascend.launch import launch_threads
from codegen.targets.ascend.spec import count_bits, kernel_rank
from codegen.targets.ascend.target import AscendTarget
from codegen.targets.ascend.tiling.hardware import whole_blocks
from codegen.targets.ascend.walk_specs import WalkSpec


class WalkAxis(NamedTuple):
    extent: int
    steps: tuple[int, ...]  # in bytes, for each view


def axes_of(views: Sequence[View]) -> list[WalkAxis]:
    """Innermost first."""
    steps = zip(*(view.steps for view in views), strict=True)
    return list(map(WalkAxis, views[0].shape, steps))[::-1]


def by_step(axes: Sequence[WalkAxis]) -> list[WalkAxis]:
    """Merged, in the memory order of the last view that each axis steps through."""

    def last_step(axis: WalkAxis) -> int:
        return next((abs(step) for step in reversed(axis.steps) if step), 0)

    return merged(sorted(axes, key=last_step))


def merged(axes: Sequence[WalkAxis]) -> list[WalkAxis]:
    """Drop axes of extent 1, and join neighbours that all views walk as one."""
    kept: list[WalkAxis] = []
    for axis in axes:
        if axis.extent == 1:
            continue
        if kept and axis.steps == tuple(s * kept[-1].extent for s in kept[-1].steps):
            kept[-1] = WalkAxis(kept[-1].extent * axis.extent, kept[-1].steps)
        else:
            kept.append(axis)
    return kept


def count_of(axes: Sequence[WalkAxis]) -> int:
    return math.prod(axis.extent for axis in axes)


def launch_walk(
    program: Program[AscendTarget],
    kernel: Callable[..., WalkSpec],
    buffers: Sequence[View],
    axes: Sequence[WalkAxis],
    numbers: Mapping[str, Any],
    why: str,
) -> None:
    """`buffers` are whole arrays. Unless `numbers` has `items`, each step is one."""
    # An axis of stride 0 may be longer than its array's span.
    sizes = (size for view in buffers for size in (view.span.nbytes, *view.shape))
    spec = kernel(
        rank=kernel_rank(program.target, max(len(axes), numbers.get("depth", 0))),
        offset_bits=count_bits(program.target, max(count_of(axes), *sizes)),
    )
    fields = {
        "items": count_of(axes),
        "rank": len(axes),
        "extent": tuple(axis.extent for axis in axes),
        **{
            f"{name}Step": tuple(axis.steps[number] for axis in axes)
            for number, name in enumerate(spec.walked)
        },
        **numbers,
    }
    pointers = tuple(view.pointer for view in buffers)
    table = {"axes": (1, whole_blocks(spec.table_bytes))}
    launch_threads(program, spec, pointers, fields, fields["items"], why, table)
