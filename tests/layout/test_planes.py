import random

import pytest

from codegen.ir.dtypes import FLOAT32, UINT8
from codegen.layout.axes import Axis, Pairing, count
from codegen.layout.planes import find_planes
from codegen.targets.case_layouts import dense, padded
from tests.layout.pairs import assert_same_moves, draw_pair, walked


def planes_of(src):
    return find_planes(Pairing.of(dense(src.shape, src.dtype), src))


def test_planes_keep_every_move_and_their_sides_are_even():
    rng, found = random.Random(0), 0
    while found < 200:
        pair = draw_pair(rng)
        is_aligned = all(view.is_aligned for view in pair)
        if not (planes := is_aligned and find_planes(Pairing.of(*pair))):
            continue
        found += 1
        dst_size, src_size = (view.dtype.itemsize for view in pair)
        pixel = Axis(planes.pixel_items, src_size, dst_size)
        axes = (pixel, *planes.a, *planes.b, *planes.batch)
        assert_same_moves(walked(planes.pairing, axes), *pair)
        _, along_a = walked(planes.pairing, planes.a)
        along_b, _ = walked(planes.pairing, planes.b)
        assert set(along_a[1:] - along_a[:-1]) == {planes.src_step}
        assert set(along_b[1:] - along_b[:-1]) == {planes.dst_pixel}
        assert planes.src_step > 0


def test_small_axes_join_to_make_a_side():
    planes = planes_of(dense((4, 4, 4, 4), FLOAT32).transpose())
    assert (count(planes.a), count(planes.b), planes.batch) == (16, 16, ())


def test_short_rows_stay_together_as_pixels():
    planes = planes_of(dense((5, 70, 90, 3), UINT8).transpose(0, 2, 1, 3))
    sides = count(planes.a), count(planes.b), count(planes.batch)
    assert (planes.pixel_items, sides) == (3, (90, 70, 5))


@pytest.mark.parametrize(
    "src",
    [
        padded((50, 60), FLOAT32),
        dense([60], FLOAT32).broadcast_to((50, 60)),
        dense((50, 60, 4096), FLOAT32).transpose(1, 0, 2),
    ],
)
def test_layouts_with_nothing_to_transpose(src):
    assert planes_of(src) is None
