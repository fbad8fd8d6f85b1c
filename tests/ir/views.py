"""Small views with any strides, and their addresses by brute force."""

import numpy as np
from hypothesis import strategies as st

from codegen.ir import dtypes
from codegen.ir.view import View


@st.composite
def views(draw, shape=None):
    if shape is None:
        shape = draw(st.lists(st.sampled_from([2, 1, 3, 4, 2, 3, 0]), max_size=4))
    dtype = draw(st.sampled_from([dtypes.UINT8, dtypes.FLOAT16, dtypes.FLOAT32]))
    unit = draw(st.sampled_from([dtype.itemsize, 1]))
    strides = [unit * draw(st.integers(-24, 24)) for _ in shape]
    return View(tuple(shape), tuple(strides), dtype, unit * draw(st.integers(0, 40)))


def addresses(view):
    """Where each item starts, in the view's shape."""
    steps = zip(np.indices(view.shape), view.strides, strict=True)
    return np.asarray(sum((at * stride for at, stride in steps), view.offset))
