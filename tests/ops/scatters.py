"""Random scatters of all three forms, and what a loop over their items gives."""

from dataclasses import dataclass
from typing import Any

import numpy as np

import codegen
from codegen.ops.shared.reference import cast_scaled

OPS = ("scatter_nd", "index_reduce", "put_along_axis")
COMBINE = {
    "set": lambda values: values[-1],
    "add": np.sum,
    "mul": np.prod,
    "min": np.min,
    "max": np.max,
    "mean": lambda values: np.sum(values) / values.real.dtype.type(len(values)),
}


@dataclass
class Scatter:
    op: str
    x: Any
    indices: Any
    updates: Any
    options: dict

    def __repr__(self):
        arrays = [(a.shape, a.strides, a.dtype.name) for a in self.inputs]
        return f"{self.op}{arrays} {self.options}"

    @property
    def inputs(self):
        return self.x, self.indices, self.updates

    def run(self, **more):
        return getattr(codegen, self.op)(*self.inputs, **self.options | more)

    @property
    def shape(self):
        """Of all that is selected."""
        x, indices = self.x.shape, self.indices.shape
        if self.op == "scatter_nd":
            return indices[:-1] + x[indices[-1] :]
        axis = self.options["axis"] % len(x)
        if self.op == "index_reduce":
            return x[:axis] + indices + x[axis + 1 :]
        return np.broadcast_shapes((*x[:axis], 1, *x[axis + 1 :]), indices)

    def target_of(self, at):
        """The item of x for the update at these coordinates, or None."""
        shape, indices = self.x.shape, self.indices
        axis = self.options.get("axis", 0) % len(shape)
        if self.op == "scatter_nd":
            rows = indices.ndim - 1
            picks, before, after = indices[at[:rows]], (), at[rows:]
        elif self.op == "index_reduce":
            end = axis + indices.ndim
            picks, before, after = [indices[at[axis:end]]], at[:axis], at[end:]
        else:
            picks = [indices[tuple(np.mod(at, indices.shape))]]
            within = tuple(np.mod(at, shape))
            before, after = within[:axis], within[axis + 1 :]
        found = []
        for pick, length in zip(map(int, picks), shape[axis:], strict=False):
            if pick < 0 and self.options.get("negative") == "skip":
                return None
            pick += length * (pick < 0)
            if not 0 <= pick < length and self.options.get("bounds") != "clip":
                return None
            found.append(min(max(pick, 0), length - 1))
        return (*before, *found, *after)

    def expected(self):
        x, options, met = self.x, self.options, {}
        given = np.broadcast_to(self.updates, self.shape)
        dtype = codegen.ir.dtypes.as_dtype(x.dtype)
        values = cast_scaled(given, dtype, options.get("scale"))
        for at in np.ndindex(self.shape):
            if (target := self.target_of(at)) is not None:
                own = [x[target]] if options.get("include_self", True) else []
                met.setdefault(target, own).append(values[at])
        result = x.copy()
        wide = np.float32 if dtype.kind == "float" and x.itemsize == 2 else x.dtype
        for target, all_values in met.items():
            total = COMBINE[options["reduce"]](np.array(all_values, wide))
            result[target] = np.asarray(total).astype(x.dtype)
        return result


def laid_out(rng, values):
    """The same values: dense, or else permuted, reversed and with gaps."""
    if rng.random() < 0.5 or not values.ndim:
        return values.copy()
    order = rng.permutation(values.ndim)
    memory = np.zeros([values.shape[n] + rng.integers(2) for n in order], values.dtype)
    view = memory.transpose(np.argsort(order))[tuple(map(slice, values.shape))]
    view = view[tuple(slice(None, None, rng.choice([1, 1, -1])) for _ in order)]
    view[...] = values
    return view


def some_ones(rng, shape):
    return tuple(1 if rng.random() < 0.2 else n for n in shape)


def draw_scatter(rng, op, dtype, reduce, updates_dtype=None):
    """Its values are small integers, so that no order of the updates rounds."""

    def extents(count):
        return tuple(rng.choice([1, 2, 3, 4, 5, 8], count).tolist())

    shape = extents(rng.integers(1, 4))
    options = {
        "reduce": reduce,
        "include_self": bool(rng.integers(2)),
        "bounds": str(rng.choice(["raise", "defer", "drop", "clip"])),
        "negative": str(rng.choice(["wrap", "skip"])),
        "deterministic": reduce == "set",
    }
    if op == "scatter_nd":
        lengths = np.array(shape[: rng.integers(1, len(shape) + 1)])
        rows = (*extents(rng.integers(3)), len(lengths))
    else:
        axis = options["axis"] = int(rng.integers(-len(shape), len(shape)))
        lengths, rows = shape[axis], extents(rng.integers(3))
    if op == "put_along_axis":
        rows = [n if n > 1 else rng.integers(1, 3) for n in shape]
        rows[axis] = rng.integers(1, 10)
        rows = some_ones(rng, rows)
    reach = lengths + 2 * (options["bounds"] in ("drop", "clip"))
    indices = laid_out(rng, np.asarray(rng.integers(-reach, reach, rows)))
    if op == "put_along_axis" and rng.random() < 0.2:
        indices = np.broadcast_to(indices[..., :1], rows)

    def values(shape, dtype):
        real, imaginary = rng.choice([-1, 1] if reduce == "mul" else 4, (2, *shape))
        is_complex = np.dtype(dtype).kind == "c"
        drawn = real + 1j * imaginary if is_complex else real - 2 * (reduce != "mul")
        return laid_out(rng, np.asarray(drawn).astype(dtype))

    call = Scatter(op, values(shape, dtype), indices, None, options)
    given = some_ones(rng, call.shape)[rng.integers(2) :]
    call.updates = values(given, updates_dtype or dtype)
    return call
