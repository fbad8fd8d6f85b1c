"""Calls that reach each general kernel, and between them its paths and dtypes."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from codegen.ir import dtypes
from codegen.ir.case import Case
from codegen.ir.dtypes import DType, Kind
from codegen.ir.view import View
from codegen.targets.ascend.spec import SMALL_PLATFORM, AscendSpec

_DEEP = (2, 3, 2, 2, 3, 2, 2, 2, 3)  # nine axes, and more items than threads
_SCALED = [
    dtype
    for dtype in dtypes.ALL
    if dtype.kind != Kind.COMPLEX
    and dtype != dtypes.FLOAT64
    and not dtypes.is_only_moved(dtype)
]
_F32 = dtypes.FLOAT32
_INDEX_TYPES = (dtypes.UINT8, dtypes.INT16, dtypes.UINT32, dtypes.UINT64)


def scaled_cases(spec: AscendSpec) -> Iterator[Case]:
    def case(label: str, inputs: tuple[Any, ...], dtype: DType, *values: Any) -> Case:
        options = {"dtype": dtype, "order": "C"}
        numbered = dict(enumerate(values))
        target = spec.on(SMALL_PLATFORM)
        return Case(label, "contiguous", inputs, options, None, numbered, target=target)

    random = np.random.default_rng(0)
    x = View.dense(_DEEP[::-1], _F32).transpose()[::-1]
    scale, bias = View.dense(_DEEP[4:], _F32)[::-1], View.dense((4, 1), _F32)[::2]
    drawn = [random.normal(size=view.shape) for view in (x, scale, bias)]
    yield case("nine axes", (x, scale, bias), _F32, *drawn)
    sizes = random.normal(size=40) * 2.0 ** random.integers(-18, 18, 40)
    ends = np.array([0.0, -0.0, np.inf, -np.inf, np.nan, 1e19, -1e19, 5e9, *sizes])
    line = View.dense(ends.shape, _F32)
    for dtype in _SCALED:
        if spec.offset_bits == 32:
            yield case(f"to {dtype}", (line, 1.5, None), dtype, ends)
            yield case(f"from {dtype}", (View.dense((256,), dtype), None, -0.0), _F32)
            yield case(f"ties of {dtype}", (View.dense((700,), _F32), 1.0, -0.0), dtype)
    powers = View.dense((256,), dtypes.FLOAT8_E8M0FNU)
    inputs = View.dense(powers.shape, _F32), powers, None
    yield case("every power of two", inputs, _F32, np.array(0.75))
    for dtype in (dtypes.FLOAT64, dtypes.FLOAT8_E8M0FNU):
        factor = View.dense(ends.shape, dtype)
        values = np.ones(ends.shape), abs(ends) + 2.0**-127
        yield case(f"a bias of {dtype}", (line, 0.0, factor), _F32, *values)


def take_cases(spec: AscendSpec) -> Iterator[Case]:
    def case(label: str, op: str, x: View, picks: Picks, **options: Any) -> Case:
        inputs = (x, picks[0], *options.pop("scale", ()))
        values, target = {1: picks[1]}, spec.on(SMALL_PLATFORM)
        return Case(label, op, inputs, options, values=values, target=target)

    x = View.dense(_DEEP[::-1], dtypes.INT16).transpose()[::-1]
    picks = indices_into(_DEEP, 3, dtypes.INT64)
    yield case("nine axes", "take_along_axis", x, picks, axis=4, bounds="drop")
    tuples = indices_into((301, 9), _DEEP, dtypes.INT8, padded=0.02)
    yield case("nine indices", "gather_nd", x, tuples, bounds="clip", negative="skip")
    for word, index in zip((1, 2, 4, 8), _INDEX_TYPES, strict=True):
        rows = View.dense((5, 7, 3 * word), dtypes.UINT8)[:, ::-1]
        picks = indices_into((2, 9), 7, index)
        yield case(f"words of {word}", "take", rows, picks, axis=1, bounds="clip")
    x, picks = View.dense((6, 7), dtypes.INT8), indices_into((23,), 7, dtypes.INT32)
    options = {"axis": 1, "dtype": dtypes.FLOAT16, "bounds": "drop"}
    yield case("a cast", "take", x, picks, **options)
    yield case("a number", "take", x, picks, scale=[-0.3], **options)
    scale = View.dense((6, 23), dtypes.INT8)[::-1]
    yield case("a scale", "take", x, picks, scale=[scale], **options)


def atomic_cases(spec: AscendSpec) -> Iterator[Case]:
    x = View.dense(_DEEP[::-1], _F32).transpose()[::-1]
    picks = indices_into(_DEEP, 3, dtypes.INT64)
    yield _put(spec, "nine axes", "put_along_axis", x, picks, _DEEP, "add", axis=4)
    tuples = indices_into((301, 9), _DEEP, dtypes.INT16, padded=0.02)
    options = {"bounds": "clip", "negative": "skip"}
    yield _put(spec, "nine indices", "scatter_nd", x, tuples, (301,), "add", **options)
    for dtype in (dtypes.FLOAT16, dtypes.BFLOAT16, dtypes.INT32, dtypes.INT64):
        yield _put_columns(spec, dtype, "add")


def line_cases(spec: AscendSpec) -> Iterator[Case]:
    x, shape = View.dense(_DEEP[::-1], dtypes.INT16).transpose()[::-1], _DEEP
    picks = indices_into(shape, 3, dtypes.INT64)
    yield _put(spec, "nine axes", "put_along_axis", x, picks, shape, "set", axis=4)
    tuples = indices_into((301, 9), _DEEP, dtypes.INT16, padded=0.02)
    options = {"bounds": "clip", "negative": "skip"}
    yield _put(spec, "nine indices", "scatter_nd", x, tuples, (301,), "max", **options)
    wide, picks = View.dense((3, 3602), _F32), indices_into((5,), 3, dtypes.INT32)
    yield _put(spec, "many lines", "index_reduce", wide, picks, (5, 3602), "set")
    for name, reductions in {
        "bool": ("add", "min"),
        "uint8": ("add", "max"),
        "uint64": ("mul", "min", "max"),
        "int16": ("mul", "min"),
        "int64": ("max",),
        "float16": ("max",),
        "bfloat16": ("mul",),
        "float32": ("min", "mul"),
        "float64": ("min", "max"),
        "complex64": ("mul",),
    }.items():
        for reduce in reductions if spec.offset_bits == 32 else ():
            yield _put_columns(spec, dtypes.as_dtype(name), reduce)
    yield _put_columns(spec, _F32, "add", deterministic=True)


def totals_cases(spec: AscendSpec) -> Iterator[Case]:
    x = View.dense(_DEEP[::-1], _F32).transpose()[::-1]
    picks = indices_into(_DEEP, 3, dtypes.INT64)
    yield _put(spec, "nine axes", "put_along_axis", x, picks, _DEEP, "mean", axis=4)
    yield _put_columns(spec, dtypes.FLOAT16, "mean", include_self=False)
    yield _put_columns(spec, dtypes.BFLOAT16, "add", deterministic=True)
    yield _put_columns(spec, dtypes.FLOAT16, "max", include_self=False)
    yield _put_columns(spec, dtypes.INT8, "min", include_self=False)


Picks = tuple[View, NDArray[Any]]


def indices_into(
    shape: tuple[int, ...],
    extents: int | Sequence[int],
    dtype: DType,
    padded: float = 0.3,
) -> Picks:
    """With repeats. A share is negative if it can be, and a few are out of range."""
    random, high = np.random.default_rng(len(shape)), np.broadcast_to(extents, shape)
    values = random.integers(0, high).astype(dtype.numpy)
    if dtype.kind == Kind.INT:
        values = np.where(random.random(shape) < padded, values - high, values)
        values.flat[1] = -high.flat[1] - 1
    values.flat[2], values.flat[-1] = high.flat[2], np.iinfo(dtype.numpy).max - 3
    return View.dense(shape[::-1], dtype).transpose()[::-1], values


def small_integers(view: View, seed: int = 0) -> NDArray[np.int64]:
    """Their sums are exact in any order."""
    return np.random.default_rng(seed).integers(-2, 3, view.shape)


def _put_columns(spec: AscendSpec, dtype: DType, reduce: str, **options: Any) -> Case:
    x = View.dense((5, 22), dtype)[:, ::-2]
    picks = indices_into((2, 7), 11, dtypes.INT32)
    label, shape = f"{reduce} of {dtype}", (5, 2, 7)
    return _put(spec, label, "index_reduce", x, picks, shape, reduce, axis=1, **options)


def _put(
    spec: AscendSpec,
    label: str,
    op: str,
    x: View,
    picks: Picks,
    shape: tuple[int, ...],
    reduce: str,
    **options: Any,
) -> Case:
    updates, values = View.dense(shape, x.dtype), {1: picks[1]}
    if reduce == "mean":
        values |= {0: small_integers(x), 2: small_integers(updates, seed=1)}
    options = {"reduce": reduce, "bounds": "drop", **options}
    inputs, target = (x, picks[0], updates), spec.on(SMALL_PLATFORM)
    return Case(label, op, inputs, options, x, values, target=target)
