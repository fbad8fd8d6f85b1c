"""Random calls of contiguous, copy and flip with a scale and a bias."""

import math
from dataclasses import dataclass

import numpy as np

import codegen
from codegen.frameworks.numpy_arrays import aligned_bytes
from codegen.ir import dtypes
from codegen.ir.dtypes import DType
from codegen.ir.view import View
from codegen.ops.shared.reference import cast, cast_scaled
from tests.conformance import assert_same_bits
from tests.proof import layouts

REAL = [dtype for dtype in dtypes.ALL if dtype.kind != "complex"]
NUMBERS = (1 / 3, -0.7, 150.0, 3, 0, -0.0, True, 1e30, math.inf, np.float32(0.1))


@dataclass
class ScaledCall:
    """Its views are laid out in one buffer. The first is `out`."""

    op: str
    out: View
    x: View
    factors: dict
    options: dict
    seed: int

    @property
    def views(self):
        arrays = [it for it in self.factors.values() if isinstance(it, View)]
        return [self.out, self.x, *arrays]

    def memory(self):
        random = np.random.default_rng(self.seed)
        memory = aligned_bytes(max(view.span[1] for view in self.views) + 64)
        memory[:] = np.frombuffer(random.bytes(memory.size), np.uint8)
        for view in self.views[1:]:
            items(memory, view)[...] = _values(random, view.shape, view.dtype)
        return memory

    def arguments(self, at):
        given = self.factors.items()
        return {name: at(it) if isinstance(it, View) else it for name, it in given}

    def run(self, at, backend):
        out, x, named = at(self.out), at(self.x), self.arguments(at) | self.options
        if self.op == "copy":
            return codegen.copy(out, x, **named, backend=backend)
        function = getattr(codegen, self.op)
        return function(x, dtype=out.dtype, **named, out=out, backend=backend)

    def check(self, device, backend):
        memory = self.memory()
        on_device = device.put(memory)
        self.run(lambda view: device.view(on_device, view), backend)
        after = device.get(on_device)
        x = np.broadcast_to(items(memory, self.x), self.out.shape)
        x = np.flip(x, self.options["axis"]) if self.op == "flip" else x
        factors = self.arguments(lambda view: items(memory, view))
        expected = cast_scaled(np.asarray(x), self.out.dtype, **factors)
        assert_same_bits(items(after, self.out), expected)
        items(memory, self.out)[...] = items(after, self.out)
        assert np.array_equal(memory, after), "a byte outside the result changed"


def items(memory, view):
    return np.ndarray(view.shape, view.dtype.numpy, memory, view.offset, view.strides)


def _values(random, shape, dtype: DType):
    """Of sizes whose products mostly stay in range, and a few that do not."""
    values = random.normal(size=shape) * 3.0 ** random.integers(-2, 5, shape)
    rare = random.choice([0.0, -0.0, np.inf, np.nan, 1e-40, -1e12], shape)
    values = np.asarray(np.where(random.random(shape) < 0.03, rare, values))
    if dtype == dtypes.FLOAT8_E8M0FNU:
        values = np.asarray(np.abs(values))
    return cast(values, dtype)


def _draw_factor(rng, shape, factor_types):
    kind = rng.choice(("none", "number", "one", "axis", "axis", "axes", "whole"))
    if kind in ("none", "number"):
        return rng.choice(NUMBERS) if kind == "number" else None
    chosen = rng.randrange(len(shape) or 1)
    kept = {
        "one": [False] * len(shape),
        "axis": [axis == chosen for axis in range(len(shape))],
        "axes": [rng.random() < 0.5 for _ in shape],
        "whole": [True] * len(shape),
    }[kind]
    own = [extent if keep else 1 for extent, keep in zip(shape, kept, strict=True)]
    while own[:1] == [1] and rng.random() < 0.7:
        own.pop(0)
    order = layouts.any_order(rng, len(own))
    return layouts.lay_out(rng, own, rng.choice(factor_types), order)


def draw_scaled(rng, pairs, factor_types, most_items):
    """`pairs` are of dtypes, from and to."""
    source, target = rng.choice(pairs)
    shape, order = layouts.shape_and_order(rng, 1)
    shape = layouts.shrunk(shape, most_items)
    op, options = rng.choice(("contiguous", "copy", "flip")), {}
    if op == "flip":
        axes = [n - rng.choice((0, len(shape))) for n in range(len(shape))]
        options["axis"] = rng.choice(
            (None, tuple(n for n in axes if rng.randint(0, 1)))
        )
    views = {
        "out": layouts.lay_out(rng, shape, target, layouts.any_order(rng, len(shape))),
        "x": layouts.lay_out(rng, shape, source, order, broadcasts=True),
        "scale": _draw_factor(rng, shape, factor_types),
        "bias": _draw_factor(rng, shape, factor_types),
    }
    if views["scale"] is None and views["bias"] is None:
        views["scale"] = 2.5
    end = 0
    for name, view in views.items():
        if isinstance(view, View):
            views[name] = layouts.placed(view, end + 64)
            end = views[name].span[1]
    out, x = views.pop("out"), views.pop("x")
    return ScaledCall(op, out, x, views, options, rng.randrange(2**32))
