"""Overlap, against the sets of bytes themselves."""

import numpy as np
from hypothesis import given, settings

from codegen.ir.dtypes import UINT8
from codegen.ir.view import View
from codegen.layout import overlap
from codegen.layout.overlap import overlaps_itself, views_overlap
from tests.ir.views import addresses, views

seeded = settings(derandomize=True, deadline=None, database=None, max_examples=250)


def bytes_of(view):
    return (addresses(view).reshape(-1, 1) + np.arange(view.dtype.itemsize)).ravel()


@seeded
@given(views(), views())
def test_two_views(first, second):
    shared = np.intersect1d(bytes_of(first), bytes_of(second))
    assert views_overlap(first, second) == bool(shared.size)


@seeded
@given(views())
def test_one_view(view):
    assert overlaps_itself(view) == (len(set(bytes_of(view))) < view.nbytes)


def test_interleaved_views_of_a_huge_array_are_told_apart():
    whole = View.dense((2**20, 2**20, 6), UINT8)
    assert not views_overlap(whole[:, ::2], whole[::-1, 1::2])
    assert not views_overlap(whole[:, :, :3], whole[:, :, 3:])
    assert views_overlap(whole[:, :, :4], whole[-1:, -1:, 3:])
    assert not overlaps_itself(whole[::-3, ::2].transpose())


def test_doubt_counts_as_overlap(monkeypatch):
    first = View((40, 40, 40), (36674, 61119, 85569), UINT8)
    second = View((5, 5), (12223, 12224), UINT8, 3_667_999)
    assert not np.intersect1d(bytes_of(first), bytes_of(second)).size
    monkeypatch.setattr(overlap, "MAX_WORK", 1)
    assert views_overlap(first, second)
