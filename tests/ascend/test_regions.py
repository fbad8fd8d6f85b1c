"""concat, stack, copy_many, roll and pad on the model, against NumPy."""

from dataclasses import replace

import numpy as np
import pytest

import codegen
from codegen.ir import dtypes
from codegen.ir.regions import Extension, PadMode
from codegen.ir.view import View
from tests.ascend.draws import MODEL, draws, integers, into_random_view, laid_out
from tests.ascend.programs import assert_same_bits, new_program, random_model


def random_items(draw, shape):
    return laid_out(draw, integers(draw, 0, 2**31 - 1, shape), "int32")


def random_x(draw):
    shape = [draw.choice([1, 2, 3, 5]) for _ in range(draw.randint(0, 3))]
    return random_items(draw, [*shape, draw.choice([1, 2, 3, 40])])


@pytest.mark.parametrize("mode", [mode.value for mode in PadMode])
def test_random_pads(mode):
    for draw in draws(25, mode):
        x = random_x(draw)
        sizes = [0, 1, 2, 7, 30] if x.ndim < 3 else [0, 1, 4]
        widths = [(draw.choice(sizes), draw.choice(sizes)) for _ in x.shape]
        value = {"constant_values": draw.randint(-9, 9)} if mode == "constant" else {}
        with into_random_view(draw, np.pad(x, widths, mode, **value)) as out:
            codegen.pad(x, widths, mode, **value, out=out, backend=random_model(draw))


def test_random_rolls():
    for draw in draws(40):
        x = random_x(draw)
        axes = draw.choice([None, [draw.randrange(x.ndim) for _ in range(3)]])
        shift = [draw.randint(-50, 50) for _ in axes or [0]]
        with into_random_view(draw, np.roll(x, shift, axes)) as out:
            codegen.roll(x, shift, axes, out=out, backend=random_model(draw))


def test_random_joins():
    for draw in draws(20):
        shape, model = random_x(draw).shape, random_model(draw)
        axis = draw.randrange(len(shape))
        parts = [
            random_items(draw, (*shape[:axis], n, *shape[axis + 1 :]))
            for n in draw.choices([0, 1, 2, 33], k=4)
        ]
        with into_random_view(draw, np.concatenate(parts, axis)) as out:
            codegen.concat(parts, axis, out=out, backend=model)
        layers = [random_items(draw, shape) for _ in range(3)]
        with into_random_view(draw, np.stack(layers, axis)) as out:
            codegen.stack(layers, axis, out=out, backend=model)


def test_copy_many_reads_every_source_first():
    x = np.arange(600, dtype=np.int32).reshape(3, 200)
    expected = x[[1, 2, 0]]
    codegen.copy_many(list(x), [x[1], x[2], x[0]], backend=MODEL)
    assert_same_bits(x, expected)


def launches_to_extend(shape, width, mode):
    program = new_program(2)
    x = replace(View.dense(shape, dtypes.INT32), slot=1)
    out = View.dense([extent + 2 * width for extent in shape], x.dtype)
    program.extend(out, x, Extension((width,) * len(shape), mode, bytes(4)))
    return len(program.launches)


@pytest.mark.parametrize("mode", PadMode)
def test_launches_do_not_grow_with_the_periods_or_multiply_over_many_axes(mode):
    assert launches_to_extend((5,), 10**6 + 1, mode) <= 4
    assert launches_to_extend((5,) * 8, 1, mode) <= 3**3 + 3**3 + 3**2
