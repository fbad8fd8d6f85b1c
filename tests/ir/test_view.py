"""A View must describe the same addresses as the NumPy array that it stands for."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from codegen.ir import dtypes
from codegen.ir.view import View
from tests.ir.views import addresses, views

seeded = settings(derandomize=True, deadline=None, database=None)


@pytest.mark.parametrize("order", "CF")
@pytest.mark.parametrize("shape", [(), (5,), (2, 1, 3), (4, 3, 2, 5)])
def test_dense(shape, order):
    view, array = View.dense(shape, dtypes.INT16, order), np.empty(shape, "i2", order)
    assert (view.strides, view.nbytes) == (array.strides, array.nbytes)


@seeded
@given(views())
def test_span_and_alignment(view):
    at, size = addresses(view), view.dtype.itemsize
    if at.size:
        assert view.span == (at.min(), at.max() + size)
        assert view.is_aligned == (at % size == 0).all()
    else:
        assert view.span[0] == view.span[1]


@seeded
@given(views(), st.data())
def test_slicing_and_transposing(view, data):
    index = tuple(data.draw(st.slices(extent)) for extent in view.shape)
    order = data.draw(st.permutations(range(view.rank)))
    got = addresses(view[index].transpose(*order))
    assert np.array_equal(got, addresses(view)[index].transpose(order))


@seeded
@given(views())
def test_split_items_lists_every_byte(view):
    each_byte = addresses(view)[..., None] + np.arange(view.dtype.itemsize)
    assert np.array_equal(addresses(view.split_items(dtypes.UINT8)), each_byte)


@seeded
@given(views(), st.lists(st.integers(0, 3), max_size=4))
def test_broadcast_follows_numpy_assignment(view, shape):
    expected = np.empty(shape, np.int64)
    try:
        np.copyto(expected, addresses(view))
    except ValueError:
        with pytest.raises(ValueError, match="src has shape"):
            view.broadcast_to(shape, "src")
    else:
        assert np.array_equal(addresses(view.broadcast_to(shape)), expected)
