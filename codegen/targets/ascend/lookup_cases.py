"""Calls that reach each gather and scatter kernel, and between them its paths."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from codegen.ir import dtypes
from codegen.ir.case import Case
from codegen.ir.dtypes import DType
from codegen.ir.view import View
from codegen.targets.ascend.spec import ROW_ENDS, SMALL_PLATFORM, AscendSpec

_DEEP = (2, 3, 2, 1, 2, 2, 3, 2, 2)  # nine indexed axes


def check_cases(spec: AscendSpec) -> Iterator[Case]:
    x = View.dense((*_DEEP, 2), dtypes.INT16)
    yield _gather(spec, "all valid", x, (901,), 9, "raise")
    yield _gather(spec, "some bad", x, (901,), 9, "raise", bad=True)
    yield _gather(spec, "in a batch", x, (2, 5), 2, "raise", batch_dims=1, bad=True)
    yield _gather(spec, "recorded", x, (2, 5), 2, "defer", batch_dims=1, bad=True)
    for label, at in (("first", 0), ("last", -1)):
        case = _gather(spec, f"only the {label} is bad", x, (901,), 9, "defer")
        case.values[1][at, at] = 2
        yield replace(case, bad_index=True)
    yield _with_padding(_gather(spec, "", x, (2, 5), 2, "defer", bad=True))


def row_gather_cases(spec: AscendSpec) -> Iterator[Case]:
    rows = View.dense((2, 5, 3, 135), dtypes.FLOAT16, offset=2)[:, ::-1, :, 2:]
    yield _gather(spec, "rows", rows, (61,), 3, "drop", bad=True)
    yield _with_padding(_gather(spec, "", rows, (61,), 3, "clip", bad=True))
    yield _gather(spec, "batches", rows, (2, 9), 2, "clip", batch_dims=1, bad=True)
    long = View.dense((3, 1301), dtypes.INT64)
    yield _gather(spec, "pieces of rows", long, (9,), 1, "drop", bad=True)
    for label, over in ROW_ENDS.items():
        padded = View.dense((23, 331), dtypes.UINT8)[:, : 256 + over]
        yield _gather(spec, f"rows of {label}", padded, (131,), 1, "drop", bad=True)


def simt_gather_cases(spec: AscendSpec) -> Iterator[Case]:
    deep = View.dense((*_DEEP, 3), spec.dtype)[::-1]
    yield _gather(spec, "nine indices", deep, (601,), 9, "drop", bad=True)
    strided = View.dense((3, 7, 10), spec.dtype)[:, :, ::-2]
    yield _gather(spec, "batches", strided, (3, 11), 1, "clip", batch_dims=1, bad=True)


def row_add_cases(spec: AscendSpec) -> Iterator[Case]:
    size = spec.word_bytes
    rows = View.dense((5, 3, 256 // size + 5), spec.dtype, offset=size)[::-1, :, 2:]
    yield _scatter(spec, "rows", rows, 53, 2, "add", "drop")
    yield _with_padding(_scatter(spec, "", rows, 53, 2, "add", "clip"))
    long = View.dense((3, 9000 // size + 1), spec.dtype)
    yield _scatter(spec, "pieces of rows", long, 4, 1, "add", "clip")
    for label, over in ROW_ENDS.items():
        padded = View.dense((23, 331), spec.dtype)[:, : 256 // size + over]
        yield _scatter(spec, f"rows of {label}", padded, 131, 1, "add", "drop")


def simt_add_cases(spec: AscendSpec) -> Iterator[Case]:
    deep = View.dense((*_DEEP, 3), spec.dtype)[::-1]
    yield _scatter(spec, "nine indices", deep, 601, 9, "add", "drop")
    strided = View.dense((7, 10), spec.dtype)[:, ::-2]
    yield _scatter(spec, "strided slices", strided, 11, 1, "add", "clip")


def ordered_cases(spec: AscendSpec, reduce: str) -> Iterator[Case]:
    ordered = reduce == "add"  # a float32 sum gets here only when it must not vary
    deep = View.dense(_DEEP, spec.dtype)[::-1]
    yield _scatter(spec, "many owners", deep, 201, 9, reduce, "drop", ordered=ordered)
    wide = View.dense((3, 1802), spec.dtype)[:, ::-2]
    yield _scatter(spec, "wide slices", wide, 5, 1, reduce, "clip", ordered=ordered)


def _with_padding(case: Case) -> Case:
    return replace(case, label="padding", options={**case.options, "negative": "skip"})


def _gather(
    spec: AscendSpec,
    label: str,
    x: View,
    rows: tuple[int, ...],
    depth: int,
    bounds: str,
    batch_dims: int = 0,
    bad: bool = False,
) -> Case:
    extents = x.shape[batch_dims : batch_dims + depth]
    indices, values = _indices(spec.index_type, rows, extents, bad)
    return Case(
        label,
        "gather_nd",
        (x, indices),
        {"batch_dims": batch_dims, "bounds": bounds},
        values={1: values},
        bad_index=bad and bounds in ("raise", "defer"),
        target=spec.on(SMALL_PLATFORM),
    )


def _scatter(
    spec: AscendSpec,
    label: str,
    x: View,
    rows: int,
    depth: int,
    reduce: str,
    bounds: str,
    ordered: bool = False,
) -> Case:
    indices, tuples = _indices(spec.index_type, (rows,), x.shape[:depth], bad=True)
    updates = View.dense((rows, *x.shape[depth:]), x.dtype)
    return Case(
        label,
        "scatter_nd",
        (x, indices, updates),
        {"reduce": reduce, "bounds": bounds, "deterministic": ordered},
        out=x,
        values={1: tuples},
        target=spec.on(SMALL_PLATFORM),
    )


def _indices(
    dtype: DType | None, rows: tuple[int, ...], extents: tuple[int, ...], bad: bool
) -> tuple[View, NDArray[Any]]:
    """Tuples of either sign, with repeats. Bad ones miss by one, or by all they can."""
    dtype = dtype or dtypes.INT64
    high = np.array(extents)
    low = -high if dtype.kind == "int" else 0
    random = np.random.default_rng(len(extents))
    values = random.integers(low, high, (*rows, len(extents))).astype(dtype.numpy)
    if bad:
        tuples, limits = values.reshape(-1, len(extents)), np.iinfo(dtype.numpy)
        tuples[len(tuples) // 2, -1] = extents[-1]
        tuples[-1, 0] = -extents[0] - 1 if limits.min else limits.max
        tuples[5::7, 0] = limits.min + 1 if limits.min else limits.max
    return View.dense(values.shape, dtype), values
