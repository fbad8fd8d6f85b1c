"""A pairing in the units that kernels count: bytes for a DMA, words otherwise."""

from dataclasses import replace

from codegen.ir import dtypes
from codegen.ir.view import View
from codegen.layout.arithmetic import alignment
from codegen.layout.axes import Axis, Pairing, dst_steps, numbered_axes, src_steps

WIDEST_WORD = 8


def in_bytes(pairing: Pairing) -> Pairing:
    """For a plain move. Axis 0 is the longest contiguous row, even of one byte."""
    items = pairing.axes[0].extent if pairing.has_contiguous_rows else 1
    outer = pairing.axes[1:] if pairing.has_contiguous_rows else pairing.axes
    axes = (Axis(items * pairing.dst_size, 1, 1), *outer)
    return replace(pairing, dst_type=dtypes.UINT8, src_type=dtypes.UINT8, axes=axes)


def in_widest_words(rows: Pairing) -> Pairing:
    """From a pairing `in_bytes`."""
    row, outer = rows.axes[0], rows.axes[1:]
    edges = [row.extent, rows.src.offset, rows.dst.offset]
    size = alignment([*edges, *src_steps(outer), *dst_steps(outer)], WIDEST_WORD)
    word, axes = dtypes.OF_SIZE[size], (Axis(row.extent // size, size, size), *outer)
    return replace(rows, dst_type=word, src_type=word, axes=axes).simplified()


def item_axes(pairing: Pairing) -> tuple[Axis, ...]:
    """Its axes, with strides in items instead of bytes."""
    return tuple(
        Axis(axis.extent, axis.src // pairing.src_size, axis.dst // pairing.dst_size)
        for axis in pairing.axes
    )


def reach(pairing: Pairing) -> int:
    """How many items apart two on one side can be."""
    src = pairing.src_span.nbytes // pairing.src_size
    return max(src, pairing.dst_span.nbytes // pairing.dst_size) - 1


def is_dense(view: View) -> bool:
    """Whether the items lie side by side in C order."""
    line = Axis(view.size, 0, view.dtype.itemsize)
    return view.size <= 1 or numbered_axes(view) == (line,)
