"""Pairs of layouts, and the addresses that a list of axes walks."""

import numpy as np
from hypothesis import strategies as st

from codegen.ir import dtypes
from tests.ir.views import addresses
from tests.proof import layouts


def draw_pair(rng):
    dst = rng.choice(list(dtypes.OF_SIZE.values()))
    src = rng.choice([dst, dst, dtypes.FLOAT16])
    shape, order = layouts.shape_and_order(rng, 16)
    shape = tuple(max(extent, 1) for extent in shape)
    return (
        layouts.lay_out(rng, shape, dst, layouts.any_order(rng, len(shape))),
        layouts.lay_out(rng, shape, src, order, broadcasts=True),
    )


# A destination and a source, of one shape that is not empty, with aligned items.
pairs = (
    st.randoms(use_true_random=False)
    .map(draw_pair)
    .filter(lambda pair: all(view.is_aligned for view in pair))
)


def walked(pairing, axes):
    """Where each item is written and where it is read, innermost axis fastest."""
    dst, src = np.array([pairing.dst.offset]), np.array([pairing.src.offset])
    for axis in axes:
        steps = np.arange(axis.extent)[:, None]
        dst, src = (dst + steps * axis.dst).ravel(), (src + steps * axis.src).ravel()
    return dst, src


def assert_same_moves(moves, dst, src):
    right = addresses(dst).ravel(), addresses(src).ravel()
    for got, expected in zip(moves, right, strict=True):
        assert np.array_equal(got[moves[0].argsort()], expected[right[0].argsort()])
