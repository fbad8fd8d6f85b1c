"""Lines of pixels with a few channels, rearranged in registers."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Literal

from codegen.ir import dtypes
from codegen.ir.case import Case
from codegen.ir.matrix import Matrix
from codegen.ir.program import Program
from codegen.ir.spec import STANDARD_RANK
from codegen.ir.struct import Field, Struct
from codegen.ir.view import View
from codegen.layout.arithmetic import ceil_div, divisor
from codegen.layout.axes import UNIT_AXIS, Axis, Pairing, count, merge_axes
from codegen.targets.case_layouts import flipped, padded
from codegen.targets.cuda import structs
from codegen.targets.cuda.copy import base

MAX_CHANNELS = 8
MAX_GROUP_BYTES = 192  # for each thread; 256 threads then fill 48 KB of shared memory

# "split" goes from interleaved channels to planes, "merge" back, and "pick" keeps both
# sides interleaved.
Form = Literal["pick", "split", "merge"]


@dataclass(frozen=True, kw_only=True)
class ChannelsSpec(base.CopySpec):
    """`vec_size` is the pixels in a thread's group."""

    strategy = "channels"
    template = "cuda/copy_channels.j2"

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
            "" if self.form == "merge" else f"_{steps}"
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
        return self.dtype.itemsize * (1 if self.form == "split" else self.channels)

    @property
    def src_bytes(self) -> int:
        """What a thread loads for one group."""
        planes = self.channels if self.form == "merge" else 1
        return planes * self.vec_size * abs(self.src_step)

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
    def params(self) -> Struct:
        bits = self.offset_bits
        return self.struct(
            Field("groups", structs.count_type(bits), comment="in all lines"),
            Field("line_groups", structs.divisor_struct(bits)),
            Field("line_pixels", structs.count_type(bits)),
            Field(
                "plane_stride",
                structs.offset_type(bits),
                comment="of the side that has planes",
            ),
            structs.span_field(bits, "src"),
            *structs.axes_fields(
                "", self.rank, bits, "from line to line, innermost first"
            ),
        )

    def cases(self) -> Iterator[Case]:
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
        if self.form == "split":
            dst = padded(planes, self.dtype, pad, skews[0]).select(swap)
        else:
            dst = padded((*lines, pixels * self.channels), self.dtype, pad, skews[0])
            inner = (self.dst_step, self.dtype.itemsize)
            dst = replace(dst, shape=shape, strides=(*dst.strides[:-1], *inner))
        if self.form == "merge":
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
                    form=form,  # type: ignore[arg-type]
                    channels=channels,
                    pixel_step=pixel_step,
                    channel_step=channel_step,
                )
                if _fits(spec):
                    yield spec


@dataclass(frozen=True)
class Lines:
    """A pairing, read as lines of pixels."""

    spec: ChannelsSpec
    pixels: int  # in a line
    plane_stride: int
    outer: tuple[Axis, ...]


def find_lines(pairing: Pairing) -> Lines | None:
    """The first reading that a kernel suits. The innermost axis is dense in `dst`."""
    axes, size = pairing.axes, pairing.src.dtype.itemsize
    readings: list[tuple[Form, int, int | None]] = []  # with the pixel and channel axes
    if len(axes) > 1 and axes[1].dst == axes[0].extent * axes[0].dst:
        readings += [("pick", 1, 0), ("merge", 1, 0)]
    readings += [
        ("split", 0, n) for n in range(1, len(axes)) if abs(axes[n].src) == size
    ]
    readings.append(("pick", 0, None))
    for form, pixel_axis, channel_axis in readings:
        pixels = axes[pixel_axis]
        channels = UNIT_AXIS if channel_axis is None else axes[channel_axis]
        spec = ChannelsSpec(
            rank=STANDARD_RANK,
            vec_size=16 // min(size, pairing.dst.dtype.itemsize),
            form=form,
            channels=channels.extent,
            pixel_step=pixels.src // size,
            channel_step=0 if form == "merge" else channels.src // size,
            **base.item_types(pairing),
        )
        if _fits(spec) and _fills_groups(spec, pixels.extent):
            plane_stride = {"pick": 0, "split": channels.dst, "merge": channels.src}[
                form
            ]
            outer = (
                a for n, a in enumerate(axes) if n not in (pixel_axis, channel_axis)
            )
            return Lines(spec, pixels.extent, plane_stride, merge_axes(outer))
    return None


def _fills_groups(spec: ChannelsSpec, pixels: int) -> bool:
    """Whether a line's last, partial group wastes little. One channel can be packed."""
    groups, spare = ceil_div(pixels, spec.vec_size), -pixels % spec.vec_size
    if spec.channels == 1:
        return not spare or groups >= 16
    return pixels >= spec.vec_size and 2 * spare <= pixels


def _fits(spec: ChannelsSpec) -> bool:
    widest_step = 1 if spec.form == "merge" else MAX_CHANNELS
    return (
        spec.channels <= MAX_CHANNELS
        and spec.pixel_items <= abs(spec.pixel_step) <= widest_step
        and (spec.form != "merge" or spec.pixel_step == 1)
        and max(spec.src_bytes, spec.dst_bytes) <= MAX_GROUP_BYTES
    )


def plan(program: Program, pairing: Pairing, lines: Lines) -> None:
    bits = base.choose_bits(program, pairing)
    rank = base.choose_rank(program, lines.outer)
    spec = replace(lines.spec, rank=rank, offset_bits=bits)
    line_groups = ceil_div(lines.pixels, spec.vec_size)
    groups = line_groups * count(lines.outer)
    program.launch(
        spec,
        ceil_div(groups, spec.threads * spec.per_thread),
        *pairing.pointers,
        groups=groups,
        line_groups=divisor(line_groups, bits),
        line_pixels=lines.pixels,
        plane_stride=lines.plane_stride,
        span=pairing.src_span,
        **structs.axes_values("", lines.outer, bits),
    )
