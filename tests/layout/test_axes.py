import itertools

import numpy as np
import pytest
from hypothesis import given, settings

from codegen.ir.dtypes import FLOAT16, FLOAT32
from codegen.layout.arithmetic import slots_in_run
from codegen.layout.axes import Axis, Pairing, merge
from codegen.targets.case_layouts import dense, flipped, padded
from tests.layout.pairs import assert_same_moves, pairs, walked

seeded = settings(derandomize=True, deadline=None, database=None, max_examples=150)


def test_axes_merge_only_where_every_array_agrees():
    def merged(*axes):
        return [axis[: len(axes[0])] for axis in merge([Axis(*it) for it in axes])]

    assert merged((4, 1, 2), (1, 99, 99), (3, 4, 8)) == [(12, 1, 2)]
    assert merged((4, 0, -1), (3, 0, -4)) == [(12, 0, -1)]
    assert merged((4, 1, 2), (3, 4, 9)) == [(4, 1, 2), (3, 4, 9)]
    assert merged((1, 5, 5)) == []
    assert merged((4, 1, 1, 2, 0), (3, 4, 4, 8, 0)) == [(12, 1, 1, 2, 0)]
    assert len(merged((4, 1, 1, 2, 0), (3, 4, 4, 0, 0))) == 2
    assert len(merged((4, 1, 1, 0, 0), (3, 4, 4, 0, 2))) == 2


def test_layouts_that_agree_become_one_forward_axis():
    view = flipped(dense((2, 3, 4), FLOAT32), 0, 2).transpose(1, 2, 0)
    assert Pairing.of(view, view).axes == (Axis(24, 4, 4),)


@seeded
@given(pairs)
def test_pairing_keeps_every_move_and_walks_the_destination_upward(pair):
    pairing = Pairing.of(*pair)
    moves = walked(pairing, pairing.axes)
    assert_same_moves(moves, *pair)
    assert (np.diff(moves[0]) > 0).all()


@seeded
@given(pairs)
def test_words_are_aligned_and_hold_the_same_items(pair):
    pairing = Pairing.of(*pair)
    vec_size = pairing.vec_size()
    sizes = [view.dtype.itemsize for view in pair]
    words = walked(pairing, pairing.axes_in_words(vec_size))
    items = []
    for starts, size in zip(words, sizes, strict=True):
        assert vec_size * size <= 16 and not (starts % (vec_size * size)).any()
        items.append((starts[:, None] + size * np.arange(vec_size)).ravel())
    assert_same_moves(items, *pair)


@pytest.mark.parametrize(
    "dst, src, vec_size, reason",
    [
        (dense((3, 8), FLOAT32), dense((3, 8), FLOAT32), 4, "no access is wider"),
        (dense([6], FLOAT32), dense([6], FLOAT32), 2, "rows hold 6"),
        (dense([8], FLOAT16), dense([8], FLOAT16, 1), 1, "source's address"),
        (
            dense((3, 128), FLOAT32),
            padded((3, 128), FLOAT32),
            1,
            "stride of the source",
        ),
        (dense([16], FLOAT16), dense([16], FLOAT32), 4, "no access is wider"),
    ],
)
def test_widest_word_and_what_limits_it(dst, src, vec_size, reason):
    pairing = Pairing.of(dst, src)
    assert pairing.vec_size() == vec_size and reason in pairing.why_vec_size()


def test_slots_are_exactly_the_most_that_a_run_touches():
    for run, start, step in itertools.product(
        range(1, 40), range(16), (0, 3, 4, -8, 32)
    ):
        starts = [start + n * step for n in range(16)]
        most = max((at + run - 1) // 16 - at // 16 + 1 for at in starts)
        assert slots_in_run(run, 16, start, [step]) == most
