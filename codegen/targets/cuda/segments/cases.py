"""Verification cases for the kernels that reduce segments."""

import itertools
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from codegen.ir import dtypes
from codegen.ir.case import Case
from codegen.ir.dtypes import DType
from codegen.ir.view import View
from codegen.targets.case_indices import draw_indices, edge_floats
from codegen.targets.case_layouts import dense, flipped, padded, stepped


def segments_case(
    label: str,
    x: View,
    offsets: NDArray[Any],
    indices: NDArray[Any] | None = None,
    weights: DType | None = None,
    out: View | None = None,
    **options: str,
) -> Case:
    """Its items and weights are small integers, so that sums are exact in any order."""
    random = np.random.default_rng([*x.shape, len(offsets)])
    values = {0: random.integers(-8, 9, x.shape), 1: offsets}
    if indices is not None:
        values[len(values)] = indices
    if weights is not None:
        entries = x.shape[0] if indices is None else len(indices)
        values[len(values)] = random.integers(-3, 4, entries).astype(weights.numpy)
    lists = [
        stepped(numbers.shape, dtypes.as_dtype(numbers.dtype), step)
        for numbers, step in zip([*values.values()][1:], (-1, 2, 3), strict=False)
    ]
    inputs = (
        x,
        lists[0],
        None if indices is None else lists[1],
        None if weights is None else lists[-1],
    )
    options = {"reduce": "add", "bounds": "defer", **options}
    return Case(label, "segment_reduce", inputs, options, out, values)


def offsets_of(
    lengths: Sequence[int], first: int = 0, dtype: str = "int64"
) -> NDArray[Any]:
    return np.cumsum([first, *lengths]).astype(dtype)


def walking_cases(dtype: DType, vec: int, words: int, rank: int) -> Iterator[Case]:
    is_float = dtype.kind == "float"
    signed = dtype if is_float else dtypes.as_dtype(f"int{8 * dtype.itemsize}")
    is_lone = vec == 1 and words == 1  # it takes only rows of one item

    def rows(count: int, width: int, of: DType = dtype) -> View:
        # An odd width is aligned to no wider word.
        return dense((count, 1 if is_lone else (width | 1) * vec), of, vec)

    lengths = [3, 0, 0, 1, 40, 2, 0, 700, 1, 1, *[0] * 30, 9, 5, 0]
    offsets = offsets_of(lengths, 2, "int16")
    picks = draw_indices([770], [23], dtypes.INT32)[:, 0]
    weights = dtype if is_float else None
    yield segments_case("bags", rows(23, 13), offsets, picks, weights)
    x = flipped(rows(23, 3), 0)
    mean = "mean" if is_float else "add"
    yield segments_case("padded bags", x, offsets, picks, reduce=mean, negative="skip")
    x = rows(40, 65 * words)
    yield segments_case(
        "wide rows", x, offsets_of([7, 0, 30], 1, "uint8"), reduce="max"
    )

    # Each share takes several windows.
    lengths = [5000, *[0] * 4000, *[1, 2] * 900, 3000]
    yield segments_case("windows", rows(10700, 2), offsets_of(lengths, 0, "uint32"))

    for of, reduce in itertools.product(dict.fromkeys((signed, dtype)), ("min", "max")):
        x, offsets = rows(120, 3, of), offsets_of([0, 1, 2, 3] * 20)
        case = segments_case(f"{reduce} of {of}", x, offsets, reduce=reduce)
        items = np.random.default_rng(0).choice(_extremes(of), x.shape)
        yield replace(case, values={**case.values, 0: items})
    if is_float:
        case = segments_case("a sum of -0.0", rows(3, 3), offsets_of([1, 2]))
        yield replace(case, values={**case.values, 0: np.array(-0.0)})

    # Segments that overlap, and are cut between shares.
    offsets = np.array([-1, 4, 90, 30, 2500, 2**40, 2600, 2610, 0, 3700, 5001, 5000])
    picks = draw_indices([5000], [23], dtypes.INT64, bad=True)[:, 0]
    for bounds, weights in (("defer", dtypes.FLOAT32), ("clip", dtypes.FLOAT64)):
        label, weights = f"bad offsets, {bounds}", weights if is_float else None
        case = segments_case(label, rows(23, 9), offsets, picks, weights, bounds=bounds)
        yield replace(case, bad_index=bounds == "defer")

    if dtype == dtypes.FLOAT32:  # the dtype has nothing to do with them
        yield from _bad_number_cases(rows(7, 3))
        if vec > 1:
            yield from sorted_scatter_cases(5 * vec)

    if rank > 1 and not is_lone:
        x = flipped(padded((50, 2, 3, 3 * vec), dtype, vec), 1)
        out = flipped(padded((3, 2, 3, 3 * vec), dtype, 2 * vec), 0, 2)
        yield segments_case("planes", x, offsets_of([20, 0, 30]), out=out)


def _extremes(dtype: DType) -> NDArray[Any]:
    """With the lowest and the highest NaN of each sign."""
    if dtype.is_integer:
        limits = np.iinfo(dtype.numpy)
        ends = [limits.min, limits.min + 1, limits.max // 2, limits.max - 1, limits.max]
        return np.array([*ends, limits.max // 2 + 1, 0, 1, 2], dtype.numpy)
    edges, bits = edge_floats(dtype, True).astype(dtype.numpy), f"i{dtype.itemsize}"
    infinities = np.array([np.inf, -np.inf], dtype.numpy).view(bits)
    nans = np.array([*infinities + 1, np.iinfo(bits).max, -1], bits)
    return np.concatenate([edges, edges, nans.view(dtype.numpy)])


def _bad_number_cases(x: View) -> Iterator[Case]:
    """One bad number at a time, so that no report hides another."""
    good = np.arange(20) % (2 * x.shape[0]) - x.shape[0]
    for bounds in ("defer", "raise", "drop", "clip"):
        reports = bounds in ("defer", "raise")
        for numbers in ((-1, 5, 9), (0, 9, 8, 20), (0, 20, 21), (21, 3), (2, 1, 1)):
            offsets, label = np.array(numbers, np.int16), f"offsets {numbers}, {bounds}"
            case = segments_case(label, x, offsets, good, bounds=bounds)
            yield replace(case, bad_index=reports)
        for entry, index in ((2, -x.shape[0] - 1), (18, x.shape[0]), (19, 99)):
            picks = np.where(np.arange(20) == entry, index, good).astype(np.int8)
            label = f"index {index}, {bounds}"
            case = segments_case(label, x, offsets_of([4, 13], 2), picks, bounds=bounds)
            yield replace(case, bad_index=reports and entry < 19)
    yield segments_case("no rows", x[:0], offsets_of([20]), good, bounds="clip")
    for dtype in ("uint8", "uint64"):
        picks = np.array([1, np.iinfo(dtype).max, 6], dtype)
        case = segments_case(dtype, x, offsets_of([3]), picks, negative="skip")
        yield replace(case, bad_index=True)


def sorted_scatter_cases(width: int) -> Iterator[Case]:
    """Only these give the walk starting values: the scatter's x."""
    tuples = draw_indices([900], [300], dtypes.INT32, bad=True)
    tuples[::2] = 7
    x, updates = (dense((rows, width), dtypes.FLOAT32) for rows in (300, 900))
    random = np.random.default_rng(0)
    old, new = (random.integers(-8, 9, view.shape) for view in (x, updates))
    for label, reduce, start, include_self in (
        ("in place", "add", x, True),
        ("a mean in place", "mean", x, False),
        ("from another layout", "mean", flipped(padded(x.shape, x.dtype, 4), 0), True),
        ("from one row", "add", x[:1].broadcast_to(x.shape), False),
        ("from a reversed row", "add", flipped(x, 1), True),
    ):
        inputs = start, dense(tuples.shape, dtypes.INT32), updates
        options = {
            "reduce": reduce,
            "bounds": "drop",
            "deterministic": True,
            "include_self": include_self,
        }
        out, values = x if start is x else None, {0: old, 1: tuples, 2: new}
        yield Case(label, "scatter_nd", inputs, options, out, values)


def added_cases(dtype: DType, vec: int, words: int) -> Iterator[Case]:
    """Sums in place. One row's updates span shares, and some rows get none."""
    tuples = draw_indices([2500], [900], dtypes.INT32, bad=True)
    tuples[::2] = 7
    width = (2 * words + 3) * vec
    x, updates = dense((900, width), dtype, vec), dense((2500, width), dtype)
    random = np.random.default_rng(0)
    old, new = random.integers(-8, 9, x.shape), random.integers(-1, 2, updates.shape)
    inputs = x, dense(tuples.shape, dtypes.INT32), updates
    options = {"reduce": "add", "bounds": "drop", "deterministic": False}
    yield Case("added", "scatter_nd", inputs, options, x, {0: old, 1: tuples, 2: new})


def joining_cases(dtype: DType, rank: int) -> Iterator[Case]:
    # The first is cut into more shares than one step of a block gathers.
    offsets = offsets_of([9000, 3, 70, 0, 300, 64, 2500, 1])
    picks = draw_indices([offsets[-1]], [11], dtypes.INT8)[:, 0]
    reduce = "mean" if dtype.kind == "float" else "add"
    x = dense((11, 63 * min(16 // dtype.itemsize, 8)), dtype)
    yield segments_case(
        "long segments", x, offsets, picks, reduce=reduce, negative="skip"
    )
    if (
        dtype == dtypes.FLOAT32
    ):  # segments end in any team's share, or span whole blocks
        lengths = np.random.default_rng(0).choice([0, 5, 90, 200, 700, 3000], 24)
        offsets = offsets_of(lengths.tolist())
        yield segments_case("any lengths", dense((offsets[-1], 65), dtype), offsets)
    row = (2, 3) if rank > 1 else (3,)
    x, out = padded((3000, *row), dtype), flipped(padded((3, *row), dtype, 2), 0, 1)
    offsets = offsets_of([1500, 100, 1400])
    case = segments_case("the least of planes", x, offsets, out=out, reduce="min")
    items = np.random.default_rng(0).geometric(0.001, x.shape).clip(0, 120)
    yield replace(case, values={**case.values, 0: items})
