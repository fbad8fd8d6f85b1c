"""Ops written as a user would, which between them use every kind of declaration."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from codegen.extend import (
    BOUNDS,
    Case,
    Field,
    Input,
    Op,
    Option,
    OptionKind,
    Spec,
    Struct,
    View,
    dtypes,
)

F32 = dtypes.FLOAT32


class Join(Op):
    """The vectors end to end, with `gap` items of `filler` after each."""

    name = "join"
    inputs = (Input("parts", many=True),)
    options = (
        Option("gap", OptionKind.INTEGER, 0),
        Option("filler", OptionKind.SCALAR, 0, by_name_only=True),
    )

    def result(self, parts, gap, filler):
        return View.dense([sum(part.size + gap for part in parts)], parts[0].dtype)

    def plan(self, program, out, parts, gap, filler):
        at = 0
        for part in parts:
            program.copy(out[at : at + part.size], part)
            program.fill(out[at + part.size : at + part.size + gap], filler)
            at += part.size + gap

    def reference(self, parts, gap, filler):
        between = np.full(gap, filler, parts[0].dtype)
        return np.concatenate([x for part in parts for x in (part, between)])

    def cases(self):
        x = View.dense([40], F32)
        yield Case("two", "join", ((x, x[::-3]),), {"gap": 2, "filler": 1.5})
        yield Case("into a reversed array", "join", ((x,),), out=x[::-1])


class MoveRows(Op):
    """A copy of `x` with rows `source` added to rows `target`, or else to row 0."""

    name = "move_rows"
    inputs = (
        "x",
        Input("source", holds_indices=True),
        Input("target", holds_indices=True, optional=True),
    )
    options = (BOUNDS,)

    def result(self, x, source, target, bounds):
        return View.dense(x.shape, x.dtype)

    def plan(self, program, out, x, source, target, bounds):
        rows = program.scratch(source.shape[:1] + x.shape[1:], x.dtype)
        program.gather(rows, x, source, bounds=bounds)
        if target is None:
            target = program.scratch(source.shape, dtypes.INT32)
            program.fill(target, 0)
        program.scatter(out, x, target, rows, "add", bounds)

    def reference(self, x, source, target, bounds):
        result = x.copy()
        rows = np.zeros(len(source), int) if target is None else target[:, 0]
        np.add.at(result, rows, x[source[:, 0]])
        return result

    def cases(self):
        x, rows = View.dense((5, 3), dtypes.INT32), View.dense((4, 1), dtypes.INT64)
        values = np.array([[4], [1], [1], [-2]])
        yield Case("to row 0", "move_rows", (x, rows, None), values={1: values})
        both = {1: values, 2: values[::-1]}
        yield Case("to other rows", "move_rows", (x, rows, rows[::-1]), values=both)


@dataclass(frozen=True, kw_only=True)
class AffineSpec(Spec):
    strategy = "items"
    template = Path(__file__).with_name("affine.j2")
    buffers = ("dst", "src")
    name = "affine_f32"
    params = Struct(
        "AffineParams",
        (
            Field("extra", dtypes.INT8),
            Field("terms", F32, 2),
            Field("items", dtypes.INT64),
            Field("strides", dtypes.INT64, 2),
        ),
    )

    op: str = "affine"
    tiling_key: int = 100

    def cases(self):
        return ()


class Affine(Op):
    """`x * scale - less + extra`, for a vector of float32."""

    name = "affine"
    options = (
        Option("scale", OptionKind.SCALAR),
        Option("less", OptionKind.SCALAR, 0.0),
        Option("extra", OptionKind.SCALAR, 0, by_name_only=True),
    )

    def result(self, x, **_):
        return View.dense(x.shape, F32)

    def plan(self, program, out, x, scale, less, extra):
        program.fill(out, 0)  # so that a late refusal would show
        program.launch(
            AffineSpec(rank=1, dtype=F32),
            -(-x.size // AffineSpec.threads),
            out.pointer,
            x.pointer,
            extra=extra,
            terms=(scale, less.map(lambda number: -number)),
            items=x.size,
            strides=x.strides + out.strides,
        )

    def reference(self, x, scale, less, extra):
        return x * np.float32(scale) - np.float32(less) + np.float32(extra)


class Stretch(Op):
    """`value`, a number or an array, in the shape and dtype of `x`."""

    name = "stretch"
    inputs = ("x", Input("value", or_number=True))
    options = ()

    def result(self, x, value):
        return View.dense(x.shape, x.dtype)

    def plan(self, program, out, x, value):
        (program.copy if isinstance(value, View) else program.fill)(out, value)

    def reference(self, x, value):
        return np.full_like(x, value)
