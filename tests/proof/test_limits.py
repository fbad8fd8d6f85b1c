"""What is too large, or not a plain name, is refused at once and says why."""

from dataclasses import replace

import numpy as np
import pytest

import codegen
from codegen.backends import nvrtc
from codegen.ir import dtypes
from codegen.ir.matrix import Matrix
from codegen.ir.struct import Field, Struct
from codegen.ir.view import MAX_RANK
from codegen.ops import registry
from codegen.ops.contiguous import Contiguous
from tests.backends.probe import Probe
from tests.proof.devices import device_named

ONE = np.zeros((), np.float32)


def many(*shape, dtype=np.float32):
    return np.broadcast_to(np.zeros((), dtype), shape)


@pytest.fixture(params=["cpu", "ascend-model"])
def planner(request):
    """A backend that shows that nothing was launched."""
    planner = device_named(request.param).planner()
    yield planner
    assert planner.specs == []


TOO_LARGE = {
    "tile": lambda **on: codegen.tile(many(2**31), [2**31], **on),
    "tile past 64 bits": lambda **on: codegen.tile(many(4), [2**62], **on),
    "tile of nothing": lambda **on: codegen.tile(many(0, 4), [1, 2**70], **on),
    "cast": lambda **on: codegen.contiguous(
        many(2**60, dtype="u1"), "complex128", **on
    ),
    "gather": lambda **on: codegen.gather_nd(
        many(1, 2**32), many(2**32, 1, dtype="i4"), **on
    ),
}


@pytest.mark.parametrize("name", TOO_LARGE)
def test_too_large_to_address(name, planner):
    with pytest.raises(ValueError, match=r"the limit is 2\^62 bytes"):
        TOO_LARGE[name](backend=planner)


def test_too_many_blocks_for_a_grid():
    with pytest.raises(ValueError, match=f"a grid holds {2**31 - 1}"):
        codegen.tile(many(4), [2**56], backend="cpu")


DEEP = np.zeros((1,) * MAX_RANK, np.float32)
TOO_DEEP = {
    "input": lambda **on: codegen.contiguous(DEEP[None], **on),
    "destination": lambda **on: codegen.copy(DEEP[None], 1, **on),
    "reps": lambda **on: codegen.tile(ONE, [1] * (MAX_RANK + 1), **on),
    "a great many reps": lambda **on: codegen.tile(ONE, [2] * 20_000, **on),
    "new axis": lambda **on: codegen.strided_slice(
        DEEP, [0], [0], new_axis_mask=1, **on
    ),
    "gather": lambda **on: codegen.gather_nd(DEEP, [[[0]]], **on),
}


@pytest.mark.parametrize("name", TOO_DEEP)
def test_rank_past_the_limit(name, planner):
    with pytest.raises(ValueError, match=f"the limit is {MAX_RANK}"):
        TOO_DEEP[name](backend=planner)


def test_absurd_matrix():
    matrix = Matrix(ranks=tuple(range(1, 65)), index_types=dtypes.INTEGERS)
    with pytest.raises(ValueError, match=f"more than {registry.MAX_KERNELS} kernels"):
        registry.kernels_of(matrix)


@pytest.mark.parametrize(
    "name",
    ["", "../up", "a/b", "a b", "a;b", "$(a)", "-o", "a\n", "9a", "é", "a" * 121],
)
def test_name_that_is_not_plain_never_reaches_a_source_or_a_path(name):
    for use in (
        lambda: registry.register(type("Own", (Contiguous,), {"name": name})()),
        lambda: replace(Probe(body=""), op=name),
        lambda: Struct(name, ()),
        lambda: Struct("Params", (Field(name, dtypes.INT32),)),
    ):
        with pytest.raises(ValueError, match="not a plain name"):
            use()
    assert name not in registry.op_names()


@pytest.mark.parametrize("text", ["sm_90 -G", "sm_90;", "../sm_90", "sm_70", ""])
def test_arch_is_only_ever_a_number(text):
    with pytest.raises(ValueError, match="use sm_75 or later"):
        nvrtc.parse_arch(text)
