"""Slices that reach each tiling key, with tails, short blocks and several passes."""

from collections.abc import Iterator
from dataclasses import replace

from numpy import s_

from codegen.ir.case import Case
from codegen.ir.slicing import Masks, Subscript
from codegen.ir.view import View
from codegen.targets.ascend.spec import ROW_ENDS, SMALL_PLATFORM, AscendSpec
from codegen.targets.ascend.tiling.hardware import DEFAULT_PLATFORM, AscendPlatform
from codegen.targets.ascend.tiling.slice_keys import SliceKey

Call = tuple[str, tuple[int, ...], tuple[slice, ...], AscendPlatform]


def slice_cases(spec: AscendSpec) -> Iterator[Case]:
    for label, shape, index, platform in _calls(spec.tiling_key, spec.word_bytes):
        subscript = Subscript(
            begin=tuple(part.start or 0 for part in index),
            end=tuple(part.stop or 0 for part in index),
            strides=tuple(part.step or 1 for part in index),
            masks=Masks(
                begin=sum((part.start is None) << i for i, part in enumerate(index)),
                end=sum((part.stop is None) << i for i, part in enumerate(index)),
            ),
        )
        x = View.dense(shape, spec.dtype, offset=spec.word_bytes)
        yield Case(
            label,
            "strided_slice",
            (x,),
            {"subscript": subscript},
            target=spec.on(platform),
        )


def _calls(key: int, size: int) -> list[Call]:
    small, full = SMALL_PLATFORM, DEFAULT_PLATFORM
    tiny_line = replace(small, cache_line=2 * size)  # keys 302 and 303 need one
    # In so much UB, a tile has the rows of two whole DMAs. One item size will do.
    roomy, tall = replace(full, cores=1, ub_bytes=3 << 19), 2 * 4064
    two_dmas = [("two DMAs a tile", (tall, 9), s_[:, 1:], roomy)] * (size == 8)
    row, long = 64 // size + 5, 15000 // size + 3  # a short burst, and several tiles
    ends = {f"rows of {label}": 96 // size + over for label, over in ROW_ENDS.items()}
    match key:
        case SliceKey.MOVE_ALIGN:
            return [
                ("two axes", (5, 131, row), s_[1:, ::2, 2:], small),
                ("three axes", (47, 7, row), s_[:, 1::2, :-2], small),
                ("four axes", (23, 4, 5, row), s_[1:, 1:, ::2, 2:], small),
                ("passes", (4, 3, 3, 3, 3, row), s_[:, 1:, 1:, 1:, 1:, 2:], small),
                *(
                    (end, (5, 99, 3 * row), s_[1:, 1:, :n], small)
                    for end, n in ends.items()
                ),
            ]
        case SliceKey.MOVE_ALIGN_LAST_DIM:
            return [
                ("pieces of a row", (long,), s_[2:,], small),
                ("long rows", (5, long // 3), s_[1:, 1:], small),
                ("all cores", (4 * long,), s_[3:-2,], full),
            ]
        case SliceKey.MOVE_ALIGN_TWO_DIM:
            return [
                ("tails", (403, row), s_[3::2, 2:], small),
                ("one tile", (5, row), s_[1:, :-2], full),
                *two_dmas,
                *((end, (301, 3 * row), s_[1:, :n], small) for end, n in ends.items()),
            ]
        case SliceKey.NDDMA:
            return [
                ("short rows", (long // 2, 5), s_[1:, 1:4], small),
                ("five axes", (5, 3, 4, 3, 5), s_[1:, 1:, 1:, ::2, 1:4], small),
                ("passes", (5, 3, 3, 3, 3, 3, 3), (s_[1:],) * 7, small),
            ]
        case SliceKey.NDDMA_LAST_DIM:
            return [
                ("one tile", (601,), s_[19::17,], full),
                ("tails", (17 * long,), s_[19::17,], replace(small, cache_line=2048)),
            ]
        case SliceKey.SIMT | SliceKey.SIMT_BIG_SHAPE:
            return [
                ("sparse", (37 * 1601,), s_[40::37,], small),
                ("reversed", (7, 9, 5), s_[::-2, 1:, ::-1], full),
                ("eight axes", (3,) * 8, s_[::-2, 1:] * 4, small),
            ]
        case SliceKey.MOVE_ALIGN_GATHER:
            return [
                ("stepped row", (3 * long,), s_[4::3,], small),
                ("reversed row", (long,), s_[-2::-1,], small),
                ("tables rebuilt", (7, long // 2), s_[:, ::-3], small),
                ("chunks backward", (3, 3701), s_[::-1, ::-3], replace(full, cores=1)),
                ("chunks forward", (3, 2501), s_[1:, 3::2], replace(full, cores=1)),
                ("four axes", (11, 3, 3, 3 * row), s_[::-1, 1:, ::-2, ::-2], small),
            ]
        case SliceKey.MOVE_ALIGN_UB2UB:
            return [
                ("rows", (203, row), s_[::-1, 2:], small),
                ("runs of rows", (47, 4, row), s_[::-1, 1:, 2:], small),
                ("four axes", (13, 3, 5, row), s_[::-1, 1:, ::-2, 2:], small),
                ("long rows", (3, long // 2), s_[::-1, 1:], small),
                *(
                    (end, (301, 3 * row), s_[::-1, :n], small)
                    for end, n in ends.items()
                ),
            ]
        case SliceKey.NDDMA_GATHER:
            return [
                ("one row", (9 * long,), s_[::-17,], tiny_line),
                ("four axes", (23, 3, 5, 170), s_[::-1, 1:, ::-2, ::-17], tiny_line),
            ]
        case _:
            return [
                ("rows", (403, 90), s_[::-1, 3::17], tiny_line),
                ("four axes", (23, 3, 5, 170), s_[::-1, 1:, ::-2, 1::17], tiny_line),
            ]
