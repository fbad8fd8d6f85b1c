"""The cases of the scatter that stages lines in shared memory."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from codegen.ir.case import Case
from codegen.ir.dtypes import DType
from codegen.ir.view import View
from codegen.targets.case_indices import draw_indices, edge_floats
from codegen.targets.case_layouts import dense, flipped, padded
from codegen.targets.cuda.scatter.base import ReducingSpec


def staged_cases(spec: ReducingSpec, index: DType, most_cells: int) -> Iterator[Case]:
    dtype, source, sets = spec.dtype, spec.source, spec.reduce == "set"

    def case(
        label: str, x: View, picks: NDArray[Any], out: View | None, **options: Any
    ) -> Case:
        """`picks` has the rank of x, or else it is a vector for all of its lines."""
        options = {
            "axis": -1,
            "reduce": spec.reduce,
            "bounds": "defer",
            "deterministic": sets,
            **options,
        }
        shape = list(x.shape if picks.ndim == 1 else picks.shape)
        shape[options["axis"]] = picks.shape[options["axis"] if picks.ndim > 1 else 0]
        inputs = x, flipped(padded(picks.shape, index, 1, 1), 0), padded(shape, source)
        values = {1: picks}
        if options["reduce"] == "mean":  # small, so that the sums are exact
            random = np.random.default_rng(shape)
            values[0] = random.integers(-99, 100, x.shape)
            values[2] = random.integers(-99, 100, shape)
        name = "index_reduce" if picks.ndim == 1 else "put_along_axis"
        is_reported = "bad" in label and options["bounds"] == "defer"
        return Case(label, name, inputs, options, out, values, is_reported)

    def picks(shape: Sequence[int], length: int, bad: bool = False) -> NDArray[Any]:
        return draw_indices(shape, [length], index, bad)[..., 0]

    x = dense((43, 100), dtype, 1)
    yield case("lines, in two tiles", x, picks((43, 93), 100), None)
    x = dense((11, 6), dtype)
    yield case("bad indices in many lines", x, picks((11, 3), 6, bad=True), x)
    x = dense((2, most_cells), dtype)
    yield case("shared memory full", x, picks([most_cells // 4], most_cells), x)
    x = flipped(padded((2, 2, 3, 9, 5), dtype), 1, 3)
    for bounds, out in (("defer", x), ("clip", padded(x.shape, dtype, 2))):
        bad = picks((2, 2, 3, 7, 5), 9, bad=True)
        yield case(f"bad indices, {bounds}", x, bad, out, axis=3, bounds=bounds)
    x = dense((110, 70), dtype)
    options = {"axis": 0, "negative": "skip", "include_self": False}
    yield case("columns, with padding", x, picks((30, 70), 110), None, **options)
    x = dense((9, 40), dtype)
    for bounds in ("defer", "clip"):
        label, bad = f"padding and bad indices, {bounds}", picks((9, 31), 40, bad=True)
        yield case(label, x, bad, x, negative="skip", bounds=bounds)
    for at, number in (((0, 0), 40), ((8, 30), -41), ((5, 17), 41)):
        lone = picks((9, 31), 40)
        lone[at] = number
        yield case(f"one bad index at {at}", x, lone, None)
    x = dense((3, 70, 131), dtype)
    yield case("tiles cut short", x, picks((3, 19, 131), 70), None, axis=1)

    if dtype.kind == "float" and spec.reduce == "add":
        x = dense((5, 11, 3), dtype)
        for include_self, place in ((True, None), (False, x)):
            options = {"axis": 1, "reduce": "mean", "include_self": include_self}
            label = f"a mean, include_self={include_self}"
            yield case(label, x, picks([14], 11), place, **options)
    if dtype.kind == "float" and not sets and not spec.casts:
        # NumPy does not say which zero is the lesser.
        edges = edge_floats(dtype, signed_zeros=spec.reduce == "add")
        old, new = np.meshgrid(edges, edges)
        own = np.arange(len(edges), dtype=index.numpy)
        pairs = case("edge values", dense(old.shape, dtype), own, None)
        yield replace(pairs, values={0: old, 1: own, 2: new})
