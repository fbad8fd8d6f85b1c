"""Calls that reach each kernel of segment_reduce, and between them its paths."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from codegen.ir import dtypes
from codegen.ir.case import Case
from codegen.ir.dtypes import Kind
from codegen.ir.view import View
from codegen.targets.ascend.spec import SMALL_PLATFORM, AscendSpec
from codegen.targets.ascend.walk_cases import Picks, indices_into, small_integers

# Among 400 rows, in chunks of 64: segments that are empty, short, exactly one chunk,
# a row short of one, and several chunks with a head and a tail.
_SKEWED = (3, 3, 10, 64, 128, 191, 391, 397)
# The last segment is good, but a search of the offsets does not find it.
_BAD = (0, 70, -1, 130, 401, 399, 20, 300)


def column_cases(spec: AscendSpec) -> Iterator[Case]:
    deep = View.dense((2, 2, 2, 3, 2, 2, 2, 3, 5), dtypes.FLOAT32).transpose()[::-1]
    yield _case(spec, "nine axes", deep, (0, 2, 2, 5), reduce="mean")
    rows = View.dense((400, 3), dtypes.INT16)[:, ::-1]
    for reduce in ("add", "min", "max"):
        yield _case(spec, f"{reduce} of chunks", rows, _SKEWED, reduce=reduce)
    for bounds in ("drop", "clip"):
        yield _case(spec, f"bad offsets, {bounds}", rows, _BAD, bounds=bounds)
    yield _case(spec, "overlaps", rows, (0, 191, 0, 0, 400), bounds="drop")
    table = View.dense((7, 3), dtypes.FLOAT16)
    picks = indices_into((400,), 7, dtypes.INT32)
    weights = View.dense((800,), dtypes.FLOAT32)[::-2]
    yield _case(spec, "weights", table, _SKEWED, picks, weights, bounds="clip")
    picks[1][256:320] = -1  # a whole chunk of padding
    options: dict[str, Any] = {"bounds": "drop", "negative": "skip"}
    for reduce in ("mean", "min"):
        label = f"{reduce} with padding"
        yield _case(spec, label, table, _SKEWED, picks, reduce=reduce, **options)
    yield _case(spec, "no rows", table[:0], (0, 400), picks, bounds="clip")


def check_cases(spec: AscendSpec) -> Iterator[Case]:
    x = View.dense((7, 2), dtypes.INT32)

    def case(
        label: str, offsets: Sequence[int], changes: dict[int, int], **options: Any
    ) -> Case:
        values = np.arange(901) % 14 - 7
        values[list(changes)] = list(changes.values())
        picks = View.dense((1802,), dtypes.INT16)[::-2], values
        bad = label.startswith("bad")
        return _case(spec, label, x, offsets, picks, None, bad, **options)

    yield case("good but outside the segments", (2, 2, 900), {1: 7, 900: -8})
    yield case("good padding", (0, 901), {5: -8}, negative="skip")
    for bounds in ("raise", "defer"):
        yield case(f"bad first index, {bounds}", (2, 5, 900), {2: -8}, bounds=bounds)
        yield case(f"bad last index, {bounds}", (2, 5, 900), {899: 7}, bounds=bounds)
        for offsets in ((-1, 5), (0, 9, 8, 20), (*range(901), 902)):
            label = f"bad offsets up to {offsets[-1]}, {bounds}"
            yield case(label, offsets, {}, bounds=bounds)
    yield _case(spec, "bad with no indices", x, (0, 8), bad=True)


def _case(
    spec: AscendSpec,
    label: str,
    x: View,
    offsets: Sequence[int],
    picks: Picks | None = None,
    weights: View | None = None,
    bad: bool = False,
    **options: Any,
) -> Case:
    values = {1: np.array(offsets)}
    if x.dtype.kind == Kind.FLOAT:
        values[0] = small_integers(x) + 3
    if picks:
        values[2] = picks[1]
    if weights:
        values[3] = small_integers(weights)
    listed = View.dense((2 * len(offsets),), dtypes.INT64)[::-2]
    inputs = (x, listed, picks[0] if picks else None, weights)
    target = spec.on(SMALL_PLATFORM)
    return Case(label, "segment_reduce", inputs, options, None, values, bad, target)
