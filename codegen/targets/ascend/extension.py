"""pad and roll, as a few strided copies and fills."""

import itertools
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

from codegen.ir.program import Program
from codegen.ir.regions import Extension, PadMode
from codegen.ir.view import View
from codegen.layout.arithmetic import ceil_div
from codegen.targets.ascend.copy import plan_copy
from codegen.targets.ascend.target import AscendTarget

# The runs of several axes multiply. Past this many copies, the other axes wait for
# another pass, through scratch memory.
_MOST_COPIES_IN_A_PASS = 32


class _Run(NamedTuple):
    """Neighbours along one axis of the result, which step evenly through x."""

    begin: int  # in the result
    length: int
    first: int  # in x
    step: int  # 1, -1, or 0 for one item repeated
    repeats: int = 1
    period: int = 0  # from one repeat to the next, in the result

    def within(self, extent: int) -> "_Run":
        """The part that lies on an axis of this extent. It may have no length."""
        begin, end = max(self.begin, 0), min(self.begin + self.length, extent)
        first = self.first + (begin - self.begin) * self.step
        return _Run(begin, max(end - begin, 0), first, self.step)


def plan_extension(
    program: Program[AscendTarget], out: View, x: View, extension: Extension
) -> None:
    if out.size == 0:
        return
    if extension.mode == PadMode.CONSTANT:
        _pad_with_constant(program, out, x, extension)
        return
    runs, copies = _whole_axes(x), 1
    for axis, start in enumerate(extension.starts):
        own = _runs(x.shape[axis], start, out.shape[axis], extension.mode)
        if copies * len(own) > _MOST_COPIES_IN_A_PASS:
            extended = program.scratch(out.shape[:axis] + x.shape[axis:], x.dtype)
            _copy_runs(program, extended, x, runs)
            x, runs, copies = extended, _whole_axes(extended), 1
        runs[axis] = own
        copies *= len(own)
    _copy_runs(program, out, x, runs)


def _pad_with_constant(
    program: Program[AscendTarget], out: View, x: View, extension: Extension
) -> None:
    """Each axis takes a slab off both ends of the result, and x fills what is left."""
    for axis, start in enumerate(extension.starts):
        core = _Run(start, x.shape[axis], 0, 1).within(out.shape[axis])
        end, outer = core.begin + core.length, (slice(None),) * axis
        program.fill(out[*outer, : core.begin], extension.value)
        program.fill(out[*outer, end:], extension.value)
        out = out[*outer, core.begin : end]
        x = x[*outer, core.first : core.first + core.length]
    plan_copy(program, out, x)


def _whole_axes(x: View) -> list[list[_Run]]:
    return [[_Run(0, extent, 0, 1)] for extent in x.shape]


def _runs(extent: int, start: int, length: int, mode: PadMode) -> list[_Run]:
    """At most four, which cover an axis of the result however wide its pads are."""
    core, end = _Run(start, extent, 0, 1), start + extent
    if mode == PadMode.EDGE:
        edges = _Run(0, start, 0, 0), core, _Run(end, length - end, extent - 1, 0)
        found = [run.within(length) for run in edges]
    else:
        cycle = [core]
        if mode == PadMode.SYMMETRIC:
            cycle.append(_Run(end, extent, extent - 1, -1))
        elif mode == PadMode.REFLECT and extent > 2:
            cycle.append(_Run(end, extent - 2, extent - 2, -1))
        period = sum(run.length for run in cycle)
        found = [part for run in cycle for part in _repeated(run, period, length)]
    return [run for run in found if run.length]


def _repeated(run: _Run, period: int, length: int) -> Iterator[_Run]:
    """All its whole repeats on the axis as one run, then those that an end cuts."""
    first = ceil_div(-run.begin, period)
    last = (length - run.length - run.begin) // period
    if first <= last:
        begin, repeats = run.begin + first * period, last - first + 1
        yield run._replace(begin=begin, repeats=repeats, period=period)
    for cut in sorted({first - 1, last + 1}):
        yield run._replace(begin=run.begin + cut * period).within(length)


def _copy_runs(
    program: Program[AscendTarget], out: View, x: View, runs: Sequence[Sequence[_Run]]
) -> None:
    """A copy for each choice of one run on every axis."""
    for choice in itertools.product(*runs):
        shape, dst_strides, src_strides = [], [], []
        to, start = out.offset, x.offset
        for run, dst, src in zip(choice, out.strides, x.strides, strict=True):
            shape += [run.repeats, run.length]
            dst_strides += [run.period * dst, dst]
            src_strides += [0, run.step * src]
            to += run.begin * dst
            start += run.first * src
        plan_copy(
            program,
            replace(out.with_axes(shape, dst_strides), offset=to),
            replace(x.with_axes(shape, src_strides), offset=start),
        )
