"""The costs that choose among the copy strategies."""

import itertools
import random

import numpy as np
import pytest

import codegen
from codegen.ir import dtypes
from codegen.ir.view import View
from codegen.layout.axes import Pairing
from codegen.layout.touched import touched_by
from codegen.targets.cuda.target import CudaTarget
from tests.proof.devices import HostRecorder


def strategy_of(x, dtype=None, **figures):
    backend = HostRecorder(None, CudaTarget(**figures))
    (launch,) = codegen.explain("contiguous", x, dtype, backend=backend)["launches"]
    return launch["strategy"]


def permuted(shape, order, dtype):
    return np.empty(shape, dtype).transpose(order)


# On an H100, every other strategy took at least 1.1 times as long.
@pytest.mark.parametrize(
    "x, dtype, fastest",
    [
        (permuted((13, 49, 24, 9, 48, 15), (4, 1, 0, 2, 5, 3), "f2"), None, "bricks"),
        (permuted((216742, 15, 9, 7), (3, 1, 0, 2), "u1"), None, "bricks"),
        (np.empty((5623058, 6, 8), "u1")[::-1, :, :-1], None, "bricks"),
        (permuted((740, 48, 14, 512), (2, 0, 3, 1), "u1"), None, "transpose"),
        (permuted((67295, 1024), (1, 0), "f2"), "float32", "transpose"),
        (np.empty((4398517, 48), "u1")[:, ::-1], None, "channels"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_clear_winner_is_chosen(x, dtype, fastest):
    assert strategy_of(x, dtype) == fastest


def test_a_small_copy_does_not_wait_for_a_tuned_kernel_to_start():
    assert strategy_of(np.empty((256, 256), "f2").T) == "strided"
    assert strategy_of(np.empty((4096, 4096), "f2").T) == "transpose"


def test_instructions_matter_less_where_memory_is_slower():
    x = np.empty((9000, 9001), "f2")[:, 1:]
    assert (strategy_of(x), strategy_of(x, arch=89)) == ("rows", "strided")


@pytest.mark.parametrize("seed", range(40))
def test_touched_bytes_are_near_a_count_of_the_sectors(seed):
    rng = random.Random(seed)
    whole = View.dense([rng.choice((3, 8, 13, 40)) for _ in range(3)], dtypes.FLOAT32)
    src = whole[tuple(slice(None, None, rng.choice((1, 1, -1, 2))) for _ in range(3))]
    src = src.transpose(*rng.sample(range(3), 3))
    pairing = Pairing.of(View.dense(src.shape, src.dtype), src)
    touched = touched_by(pairing, pairing.axes, 64, 32)
    steps = [range(0, a.extent * a.src, a.src) for a in reversed(pairing.axes)]
    places = itertools.islice(itertools.product(*steps), touched.items)
    sectors = {(pairing.src.offset + sum(place)) // 32 for place in places}
    assert len(sectors) / 2 <= touched.nbytes / 32 <= 2 * len(sectors)
