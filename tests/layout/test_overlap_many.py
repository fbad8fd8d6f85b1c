"""Overlap among many views: right for any layouts, and cheap for interleaved ones."""

import random
from dataclasses import replace

import pytest

from codegen.ir import dtypes
from codegen.ir.view import View
from codegen.layout import overlap_many
from codegen.layout.overlap import views_overlap
from codegen.layout.overlap_many import overlaps_among

ALL = slice(None)


def random_window(rng, whole):
    index = []
    for extent in whole.shape:
        start = rng.randrange(extent)
        some = slice(start, start + rng.choice((0, 1, 1, 2, 2, 3, 5, 8)))
        index.append(rng.choice((some, some, some, ALL, slice(start, None, -3))))
    return whole[tuple(index)]


def test_it_agrees_with_comparing_every_pair():
    rng, answers = random.Random(0), set()
    for _ in range(300):
        shape = [rng.randint(2, 30) for _ in range(rng.randint(1, 3))]
        wholes = [
            View.dense(shape, dtype, offset=rng.randrange(5000))
            for dtype in rng.choices((dtypes.UINT8, dtypes.FLOAT32), k=2)
        ]
        views = [random_window(rng, wholes[rng.random() < 0.1]) for _ in range(24)]
        written = rng.randint(0, len(views))
        for number, found in enumerate(overlaps_among(views, written)):
            others = [
                other
                for other in range(written)
                if other != number and views_overlap(views[number], views[other])
            ]
            assert found in (others or [-1])
            answers.add(found < 0)
    assert answers == {True, False}


def columns(count):
    x = View.dense((9, 3 * count), dtypes.FLOAT32, offset=(1 << 40) + 52)
    return [x[:: 2 + n % 2, 3 * n : 3 * n + 3] for n in range(count)]


def tiles(count):
    x = View.dense((2, 80, count // 20), dtypes.FLOAT16, offset=1000)
    corners = [(row, n) for row in range(0, 80, 4) for n in range(count // 20)]
    return [x[:, row : row + 4, n : n + 1] for row, n in corners]


def two_matrices(count):
    far = [replace(view, offset=view.offset * 2) for view in columns(count // 2)]
    return tiles(count // 2) + far


def windows(count):
    x = View.dense((9, count + 1), dtypes.FLOAT32)
    return [x[:, n : n + 2] for n in range(count)]


@pytest.mark.parametrize("layout", [columns, tiles, two_matrices, windows])
def test_interleaved_destinations_take_few_comparisons(layout, monkeypatch):
    views, compared = layout(1000), []
    random.Random(0).shuffle(views)

    def counted(one, other):
        compared.append(one)
        return views_overlap(one, other)

    monkeypatch.setattr(overlap_many, "views_overlap", counted)
    found = overlaps_among(views + views[:10], len(views))
    assert len(compared) <= 2 * len(views)
    if layout is windows:
        assert min(found) >= 0
    else:
        assert found == [-1] * len(views) + [*range(10)]
