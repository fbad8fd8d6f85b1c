"""Lines of pixels with a few channels, rearranged in registers."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from enum import StrEnum
from typing import Annotated, NamedTuple

from codegen.ir import dtypes
from codegen.ir.case import Case
from codegen.ir.matrix import Matrix
from codegen.ir.view import View
from codegen.ir.wire import Count, Divisor, Offset
from codegen.layout.arithmetic import alignment, ceil_div
from codegen.layout.axes import (
    SECTOR_BYTES,
    UNIT_AXIS,
    Axis,
    Pairing,
    count,
    dst_steps,
    merge,
    src_steps,
)
from codegen.targets.case_layouts import flipped, padded
from codegen.targets.cuda.copy import base, costs
from codegen.targets.cuda.copy.costs import (
    Offer,
    Prices,
    Work,
    in_warps,
    per_lot,
)
from codegen.targets.cuda.copy.scaled import FactorGrid, ScalableSpec, factor_grid
from codegen.targets.cuda.launch import (
    Axes,
    CudaProgram,
    axis_fields,
    launch,
)
from codegen.targets.cuda.scaling import with_factors

MAX_CHANNELS = 8
MAX_GROUP_BYTES = 192  # for each thread; 256 threads then fill 48 KB of shared memory

NO_AXIS = -1
# What the ends of a row count as, since they stay half written and are not prefetched.
UNFETCHED_SPLITS = 28
CHANNELS_PRICES = Prices(step=58, item=20, axis=10, fragment=139, pace=99, start=2281)


class Form(StrEnum):
    PICK = "pick"  # both sides are interleaved
    SPLIT = "split"  # from interleaved channels to planes
    MERGE = "merge"  # and back


class ChannelsParams(NamedTuple):
    groups: Annotated[Count, "in all lines"]
    line_groups: Divisor
    line_pixels: Count
    plane_stride: Annotated[Offset, "of the side that has planes"]
    span: base.SrcSpan
    axes: Annotated[Axes, "from line to line, innermost first"]


class ScaledChannelsParams(NamedTuple):
    copy: ChannelsParams
    factors: FactorGrid


@dataclass(frozen=True, kw_only=True)
class ChannelsSpec(ScalableSpec):
    """`vec_size` is the pixels in a thread's group."""

    strategy = "channels"
    template = "cuda/copy_channels.j2"
    record = ChannelsParams
    scaled_record = ScaledChannelsParams

    tiling_key: int = 6
    form: Form
    channels: int
    pixel_step: int  # in items of the source
    channel_step: int  # likewise; 0 when the source has planes

    @property
    def headers(self) -> tuple[str, ...]:  # type: ignore[override]
        return (*super().headers, "exchange.h")

    @property
    def name(self) -> str:
        steps = f"p{self.pixel_step}_c{self.channel_step}".replace("-", "m")
        pattern = f"{self.form}{self.channels}" + (
            "" if self.form == Form.MERGE else f"_{steps}"
        )
        return f"copy_channels_{pattern}_{self.items}_{self.shape_suffix}"

    @property
    def group(self) -> str:
        return f"copy_channels_{self.items}"

    @property
    def src_step(self) -> int:
        return self.pixel_step * self.source.itemsize

    @property
    def dst_step(self) -> int:
        return self.dtype.itemsize * (1 if self.form == Form.SPLIT else self.channels)

    @property
    def src_planes(self) -> int:
        return self.channels if self.form == Form.MERGE else 1

    @property
    def dst_planes(self) -> int:
        return self.channels if self.form == Form.SPLIT else 1

    @property
    def src_bytes(self) -> int:
        """What a thread loads for one group."""
        return self.src_planes * self.vec_size * abs(self.src_step)

    @property
    def dst_bytes(self) -> int:
        """What a thread stores in one piece."""
        return self.vec_size * self.dst_step

    @property
    def pixel_items(self) -> int:
        """From a source pixel's lowest channel to its highest."""
        return (self.channels - 1) * abs(self.channel_step) + 1

    @property
    def origin(self) -> int:
        """Where in a group's source the first channel of its first pixel lies."""
        pixels_before = (self.vec_size - 1) * max(-self.pixel_step, 0)
        return pixels_before + (self.channels - 1) * max(-self.channel_step, 0)

    @property
    def per_thread(self) -> int:
        return 2 if max(self.src_bytes, self.dst_bytes) <= 32 else 1

    @property
    def min_blocks(self) -> int:  # type: ignore[override]
        """Left to itself, the compiler spills a few registers of these to fit five."""
        return 4 if self.scales and self.per_thread == 2 else 0

    def unscaled_cases(self) -> Iterator[Case]:
        group, short = self.vec_size, 17 if self.channels == 1 else 3
        for label, lines, pixels, pad, skews in (
            ("aligned", (3,), 5 * group, 16, (0, 0)),
            ("one long line", (), 256 * self.per_thread * group + 37, 3, (1, 3)),
            ("short odd lines", (19,), short * group - 1, 3, (3, 1)),
            ("whole groups, misaligned", (2, 3), 9 * group, 1, (5, 0)),
        ):
            dst, src = self._views(lines, pixels, pad, skews)
            yield base.copy_case(label, dst, flipped(src, 0) if lines else src)

    def _views(
        self, lines: Sequence[int], pixels: int, pad: int, skews: tuple[int, int]
    ) -> tuple[View, View]:
        shape, swap = (*lines, pixels, self.channels), (*range(len(lines)), -1, -2)
        planes = (*lines, self.channels, pixels)
        if self.form == Form.SPLIT:
            dst = padded(planes, self.dtype, pad, skews[0]).select(swap)
        else:
            dst = padded((*lines, pixels * self.channels), self.dtype, pad, skews[0])
            inner = (self.dst_step, self.dtype.itemsize)
            dst = replace(dst, shape=shape, strides=(*dst.strides[:-1], *inner))
        if self.form == Form.MERGE:
            return dst, padded(planes, self.source, 16 + pad, skews[1]).select(swap)
        src = padded(
            (*lines, pixels * abs(self.pixel_step)), self.source, pad, skews[1]
        )
        inner = (self.src_step, self.channel_step * self.source.itemsize)
        return dst, replace(src, shape=shape, strides=(*src.strides[:-1], *inner))


def specs(matrix: Matrix) -> Iterator[ChannelsSpec]:
    """The common patterns. Others, and 64-bit offsets, are emitted on demand."""
    reverse, every_other = ("pick", 1, -1, 0), ("pick", 1, 2, 0)
    swap_rgb, drop_alpha = ("pick", 3, 3, -1), ("pick", 3, 4, 1)
    planar = [p for c in (2, 3, 4) for p in (("split", c, c, 1), ("merge", c, 1, 0))]
    moves = [(None, dtypes.OF_SIZE[size]) for size in (1, 2, 4)]
    for rank in matrix.top_ranks:
        for src, dst in [*moves, *matrix.casts]:
            patterns = [reverse, every_other, *planar]
            patterns += [swap_rgb, drop_alpha] if (src or dst).itemsize == 1 else []
            for form, channels, pixel_step, channel_step in patterns:
                spec = ChannelsSpec(
                    rank=rank,
                    dtype=dst,
                    cast_from=src,
                    vec_size=16 // min(dst.itemsize, (src or dst).itemsize),
                    form=Form(form),
                    channels=channels,
                    pixel_step=pixel_step,
                    channel_step=channel_step,
                )
                if _fits_registers(spec):
                    yield spec


class Reading(NamedTuple):
    """One way to see a pairing as lines of pixels."""

    form: Form
    pixel_axis: int
    channel_axis: int

    def channels(self, pairing: Pairing) -> Axis:
        has_axis = self.channel_axis != NO_AXIS
        return pairing.axes[self.channel_axis] if has_axis else UNIT_AXIS

    def lines(self, pairing: Pairing) -> tuple[Axis, ...]:
        axes, taken = pairing.axes, [self.pixel_axis, self.channel_axis]
        return merge([axes[n] for n in range(len(axes)) if n not in taken])


def _readings(pairing: Pairing) -> list[Reading]:
    axes = pairing.axes
    readings: list[Reading] = []
    if len(axes) > 1 and axes[1].dst == axes[0].extent * axes[0].dst:
        readings += [Reading(Form.PICK, 1, 0), Reading(Form.MERGE, 1, 0)]
    for number in range(1, len(axes)):
        if abs(axes[number].src) == pairing.src_size:
            readings.append(Reading(Form.SPLIT, 0, number))
    return [*readings, Reading(Form.PICK, 0, NO_AXIS)]


def _pattern(pairing: Pairing, reading: Reading) -> ChannelsSpec:
    pixels, channels = pairing.axes[reading.pixel_axis], reading.channels(pairing)
    size = pairing.src_size
    return ChannelsSpec(
        rank=1,
        dtype=base.kernel_dtype(pairing, pairing.dst_size),
        vec_size=16 // min(size, pairing.dst_size),
        cast_from=base.cast_source(pairing),
        form=reading.form,
        channels=channels.extent,
        pixel_step=pixels.src // size,
        channel_step=0 if reading.form == Form.MERGE else channels.src // size,
    )


def _best_reading(pairing: Pairing) -> Reading | None:
    """The first that a kernel suits, and whose groups are mostly full if any's are."""
    found: Reading | None = None
    for reading in _readings(pairing):
        if reading.channels(pairing).extent > MAX_CHANNELS:
            continue
        spec, pixels = (
            _pattern(pairing, reading),
            pairing.axes[reading.pixel_axis].extent,
        )
        if not _fits_registers(spec):
            continue
        if pixels >= spec.vec_size and 2 * (-pixels % spec.vec_size) <= pixels:
            return reading
        if found is None:
            found = reading
    return found


def _work_of(pairing: Pairing, reading: Reading, spec: ChannelsSpec) -> Work:
    pixels, lines = pairing.axes[reading.pixel_axis], reading.lines(pairing)
    line_groups = ceil_div(pixels.extent, spec.vec_size)
    run_bytes, planes = pixels.extent * spec.dst_step, spec.dst_planes
    groups = per_lot(line_groups, run_bytes * planes)
    stores = spec.dst_bytes * planes // 16
    to_next_plane = reading.channels(pairing).dst if planes > 1 else 0
    edges = [pairing.dst.offset, run_bytes, to_next_plane, *dst_steps(lines)]
    is_ragged = alignment(edges) < 16
    adjoins = len(lines) > 0 and lines[0].dst == run_bytes
    splits = is_ragged or (
        alignment(edges, SECTOR_BYTES) < SECTOR_BYTES and not adjoins
    )
    ends = 2 * UNFETCHED_SPLITS if pairing.splits_sectors else 1  # in fragments
    # Threads that hold many words of one piece leave room for fewer threads.
    excess = max(spec.src_bytes // spec.src_planes - 48, spec.dst_bytes - 80, 0)
    shifted = groups * stores * 2 // 3 + in_warps(groups, line_groups) * planes
    return Work(
        steps=groups,
        items=groups * (spec.src_bytes // 16 + stores) * (1 + excess // 16),
        axes=groups * max(len(lines) - 1, 0),
        fragments=shifted if is_ragged else 0,
        splits=per_lot(ends, run_bytes) if splits else 0,
    )


def _offer_channels(program: CudaProgram, job: base.CopyJob) -> Offer | None:
    pairing, reading = job.items, _best_reading(job.items)
    if reading is None:
        return None
    spec, channels = _pattern(pairing, reading), reading.channels(pairing)
    work, lines = _work_of(pairing, reading, spec), reading.lines(pairing)
    lowest = pairing.src.offset + pairing.src_span.begin
    to_next_plane = channels.src if spec.src_planes > 1 else 0
    is_shifted = alignment([lowest, to_next_plane, *src_steps(lines)]) < 16
    loads = spec.src_bytes // spec.src_planes // 16 + (1 if is_shifted else 0)
    traffic = costs.walk_traffic(
        program.target,
        pairing,
        [channels, pairing.axes[reading.pixel_axis], *lines],
        lane_items=spec.vec_size * spec.channels,
        block_steps=spec.threads * spec.per_thread,
        loads=work.steps * loads,
    )
    return Offer("channels", CHANNELS_PRICES, work, traffic)


def _fits_registers(spec: ChannelsSpec) -> bool:
    widest_step = 1 if spec.form == Form.MERGE else MAX_CHANNELS
    return (
        spec.pixel_items <= abs(spec.pixel_step) <= widest_step
        and (spec.form != Form.MERGE or spec.pixel_step == 1)
        and max(spec.src_bytes, spec.dst_bytes) <= MAX_GROUP_BYTES
    )


def _plan_channels(program: CudaProgram, job: base.CopyJob) -> bool:
    pairing, reading = job.items, _best_reading(job.items)
    if reading is None:
        return False
    pixels, channels = pairing.axes[reading.pixel_axis], reading.channels(pairing)
    pattern, lines = _pattern(pairing, reading), reading.lines(pairing)
    plane_stride = 0
    if reading.form == Form.SPLIT:
        plane_stride = channels.dst
    elif reading.form == Form.MERGE:
        plane_stride = channels.src
    bits = base.copy_width(program, pairing)
    spec = replace(pattern, rank=max(len(lines), 1), offset_bits=bits)
    line_groups = ceil_div(pixels.extent, spec.vec_size)
    params = ChannelsParams(
        groups=line_groups * count(lines),
        line_groups=line_groups,
        line_pixels=pixels.extent,
        plane_stride=plane_stride,
        span=pairing.src_span,
        axes=axis_fields(lines),
    )
    blocks = ceil_div(params.groups, spec.threads * spec.per_thread)
    pointers = [pairing.dst, pairing.src]
    if pairing.factors is None:
        return launch(program, spec, blocks, pointers, params)
    grid = factor_grid(pairing.factors, [pixels, channels], lines)
    scaled = ScaledChannelsParams(params, grid)
    return launch(
        program,
        with_factors(spec, pairing.factors, grid.inner),
        blocks,
        pointers,
        scaled,
    )


base.add_strategy(50, _offer_channels, _plan_channels)
