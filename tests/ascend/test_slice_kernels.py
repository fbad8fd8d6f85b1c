"""CANN's plans, run by our kernels on the model."""

import math
import random
from collections import Counter

import numpy as np
import pytest
from numpy import s_

import codegen
from codegen.backends.ascend_model import AscendModel
from codegen.ir.dtypes import as_dtype
from codegen.ir.matrix import Matrix
from codegen.ir.target import Primitive
from codegen.targets.ascend import primitives as ascend
from codegen.targets.ascend.tiling import AscendPlatform, plan_ascend_slice
from codegen.targets.ascend.tiling.slice_keys import SliceKey
from tests.ascend.programs import (
    DEFAULT,
    random_array,
    run_slice_plan,
    slice_arguments,
    sparse_array,
)
from tests.ascend.vectors import PLANNED, masks_of, numpy_index, plan_of, vector_id

SMALL_VECTORS = [v for v in PLANNED if math.prod(v["shape"]) <= 200_000]
SPARSE_VECTORS = [
    v
    for v in PLANNED
    if 200_000 < math.prod(v["shape"]) <= 2**36
    and math.prod(v["expect"]["out_shape"]) <= 10_000
]


@pytest.fixture(scope="module", autouse=True)
def _compile_by_file():
    specs = ascend.specs(Primitive.SLICE, Matrix())
    for group in {spec.group for spec in specs}:
        AscendModel().load([spec for spec in specs if spec.group == group])


def check_slice(x, index, platform=DEFAULT):
    arguments = slice_arguments(index)
    plan = plan_ascend_slice(x.shape, x.dtype, **arguments, platform=platform)
    np.testing.assert_array_equal(
        run_slice_plan(plan, platform, x), x[index], strict=True
    )
    return plan


@pytest.mark.parametrize("vector", SMALL_VECTORS, ids=vector_id)
def test_vector_equals_numpy(vector):
    x = random_array(vector["shape"], f"u{as_dtype(vector['dtype']).itemsize}")
    check_vector(vector, x)
    call = (vector[name] for name in ("begin", "end", "strides"))
    model = AscendModel(AscendPlatform(**vector["platform"]))
    y = codegen.strided_slice(x, *call, **masks_of(vector), backend=model)
    np.testing.assert_array_equal(y, np.asarray(x[numpy_index(vector)]), strict=True)


@pytest.mark.parametrize("vector", SPARSE_VECTORS, ids=vector_id)
def test_small_slice_of_a_large_vector_equals_numpy(vector):
    x = sparse_array(vector["shape"], f"u{as_dtype(vector['dtype']).itemsize}")
    x[numpy_index(vector)] = random_array(vector["expect"]["out_shape"], x.dtype)
    check_vector(vector, x)


def check_vector(vector, x):
    platform = AscendPlatform(**vector["platform"])
    y = run_slice_plan(plan_of(vector), platform, x, vector["begin"])
    np.testing.assert_array_equal(y, np.asarray(x[numpy_index(vector)]), strict=True)


def test_random_slices_equal_numpy_under_every_small_key():
    draw, keys = random.Random(4), Counter()
    for seed in range(3000):
        size = draw.choice([1, 2, 4, 8])
        platform = AscendPlatform(
            cores=draw.choice([1, 2, 5, 7, 64]),
            ub_bytes=draw.choice([14336, 16384, 24576, 253952]),
            cache_line=draw.choice([2 * size, 64, 256]),
        )
        shape = [draw.choice([3, 17, 70, 300, 2100])]
        for _ in range(draw.randrange(7)):
            extent = draw.choice([1, 2, 3, 4, 7, 33])
            if extent * math.prod(shape) <= 40_000:
                shape.insert(0, extent)
        signs = draw.choice([[1], [1, -1]])
        steps = [draw.choice([1, 1, 1, 2, 3]) for _ in shape[:-1]]
        steps.append(draw.choice([1, 1, 1, 2, 5, 16, 17]))
        index = tuple(
            slice(
                *draw.choice([(None, None), (1, None), (None, -1)])[::sign], step * sign
            )
            for step, sign in zip(steps, draw.choices(signs, k=len(shape)), strict=True)
        )
        keys[
            check_slice(random_array(shape, f"u{size}", seed), index, platform).key
        ] += 1
    assert set(keys) == set(SliceKey) - {SliceKey.SIMT_BIG_SHAPE}


@pytest.mark.parametrize(
    ("key", "shape", "index"),
    [
        (200, (2**32 - 1,), s_[:: -(2**22 + 1),]),
        (200, (65536, 32769), s_[::-4369, ::-4096]),
        (201, (2**33,), s_[:: -(2**23 + 17),]),
        (201, (3, 2**16, 2**15), s_[::-1, ::9000, ::5000]),
        (101, (3, 2**32), s_[1:, -3000:]),
        (150, (2**11, 2**22), s_[::15, -70:]),
        (102, (5, 2**31), s_[:, -3:]),
        (300, (256, 2**25), s_[::-1, :600:2]),
        (301, (256, 2**25), s_[::-1, :64]),
    ],
)
def test_offsets_past_32_bits(key, shape, index):
    x = sparse_array(shape, np.uint8)
    x[index] = random_array(x[index].shape, np.uint8)
    assert check_slice(x, index, AscendPlatform(cores=1)).key == key


def test_tiles_of_more_than_4095_rows_are_split():
    platform = AscendPlatform(cores=1, ub_bytes=1 << 20)
    for shape, index in [((5001, 70), s_[:, 3:]), ((5001, 70), s_[1:, :65])]:
        plan = check_slice(random_array(shape, np.uint8), index, platform)
        assert plan.fields["blockCount"] > 4095


@pytest.mark.parametrize(("index", "row"), [(2, 2), (-1, 4), (99, 4), (-99, 0)])
@pytest.mark.parametrize("step", [1, -1, 3, 40])
def test_run_time_index_wraps_once_and_is_clamped(index, row, step):
    x = random_array((5, 3000), np.uint16)
    masks = {"begin_mask": 4, "end_mask": 4, "new_axis_mask": 1, "shrink_axis_mask": 2}
    plan = plan_ascend_slice(
        x.shape, x.dtype, [0] * 3, [0] * 3, [1, 1, step], **masks, non_const=["begin"]
    )
    y = run_slice_plan(plan, DEFAULT, x, begin=[1, index, 3])
    np.testing.assert_array_equal(y, x[None, row, ::step], strict=True)


def test_empty_slice_does_not_read_the_begin_tensor():
    plan = check_slice(random_array((3,), np.uint8), s_[-9:-9:-1,])
    assert plan.fields["begin"][0] == -1


def test_huge_stride_on_an_axis_with_one_index():
    x = random_array((4, 512), np.uint32)
    plan = plan_ascend_slice(
        x.shape, x.dtype, [0], [0], [-(2**62)], 1, 1, non_const=["begin"]
    )
    np.testing.assert_array_equal(run_slice_plan(plan, DEFAULT, x, [0]), x[3:])
