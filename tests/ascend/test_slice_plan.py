import struct

import pytest

from codegen.targets.ascend.tiling import AscendPlatform, plan_ascend_slice
from codegen.targets.ascend.tiling.slice_keys import SliceKey
from tests.ascend.vectors import PLANNED, REFUSED, plan_of, vector_id

# The layouts written out by hand, padding included, to check the derived ones.
BASE = "4q4i4h40q"
MOVE = "H2x3I2HIH2xIH6x"
LAYOUTS = {
    (100,): (BASE + MOVE, 416),
    (101,): (BASE, 376),
    (150,): ("4q4ih6xH2x3I8q", 136),
    (102, 103, 302, 303): (BASE + "qi4x15q", 512),
    (300, 301): (BASE + MOVE + "i4x", 424),
    (200, 201): ("Hh4x32q", 264),
}


@pytest.mark.parametrize("vector", PLANNED, ids=vector_id)
def test_plan_equals_the_vendors(vector):
    plan, expect = plan_of(vector), vector["expect"]
    assert plan.out_shape == tuple(expect["out_shape"])
    assert (plan.key, plan.blocks) == (expect["key"], expect["blocks"])
    assert list(plan.fields.items()) == list(expect["fields"].items())

    layout, size = next(v for keys, v in LAYOUTS.items() if plan.key in keys)
    values = [
        item
        for value in expect["fields"].values()
        for item in (value if isinstance(value, list) else [value])
    ]
    assert plan.pack() == struct.pack(f"<{layout}", *values)
    assert len(plan.pack()) == size


@pytest.mark.parametrize("vector", REFUSED, ids=vector_id)
def test_refuses_what_the_vendor_refuses(vector):
    with pytest.raises((ValueError, IndexError)):
        plan_of(vector)


def test_vectors_reach_every_key():
    assert {vector["expect"]["key"] for vector in PLANNED} == set(SliceKey)


def test_run_time_values_do_not_reach_the_plan():
    for vector in PLANNED:
        if names := vector.get("non_const"):
            junk = {name: [2**40] * len(vector[name]) for name in names}
            assert plan_of(vector | junk) == plan_of(vector)


def test_range_against_its_stride_is_empty():
    plan = plan_ascend_slice([3], "int32", [1], [0], [2])
    assert (plan.out_shape, plan.key, plan.fields["isEmptyTensor"]) == ((0,), 200, 1)


@pytest.mark.parametrize(
    ("rank", "last_strides"), [(7, [1, 1]), (8, [2, 2])], ids=["split", "not split"]
)
def test_last_axis_is_split_only_while_eight_axes_suffice(rank, last_strides):
    shape = [3] * (rank - 1) + [4]
    plan = plan_ascend_slice(shape, "int32", [0] * rank, shape, [2] * rank)
    assert plan.out_shape == (2,) * rank
    assert plan.fields["inputDims"] == 8
    assert plan.fields["strides"][-2:] == last_strides


@pytest.mark.parametrize(
    ("shape", "mask"), [([4], "new_axis_mask"), ([2, 3, 4], "ellipsis_mask")]
)
def test_marker_counts_spec_entries(shape, mask):
    masks = {mask: 1, "shrink_axis_mask": 2}
    plan = plan_ascend_slice(
        shape, "int8", [0, 0], [0, 0], [1, 1], **masks, non_const=["begin"]
    )
    assert [value for value in plan.fields["begin"] if value < 0] == [-11]


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (([4, 4], "int8", [1], [3, 3], [1, 1]), "same length"),
        (([2**32, 2**31], "int8", [], [], []), r"2\^63"),
        (([2, 2**40], "int8", [0, 0], [2, 1], [1, 1]), "NDDMA"),
        (([2, 2**39], "int64", [0, 0], [2, 1], [1, 1]), "NDDMA"),
        (([4, -1], "int8", [], [], []), "shape"),
        (([4], "complex128", [], [], []), "at most 8 bytes"),
        (([4], "int8", [0], [4], [0], 0, 0, 1), r"strides\[0\]"),
        (([4], "int8", [0], [4], [1], 0, 0, 0b1001), "ellipsis_mask"),
    ],
)
def test_unplannable_calls_are_refused(call, message):
    with pytest.raises(ValueError, match=message):
        plan_ascend_slice(*call)


@pytest.mark.parametrize(
    ("figures", "message"),
    [
        ({"ub_bytes": 8192}, "ub_bytes is 8192"),
        ({"ub_bytes": 8196}, "no room"),
        ({"ub_bytes": 2**31}, "ubSize"),
        ({"cores": 65536}, "cores is 65536"),
    ],
)
def test_unusable_platforms_are_refused(figures, message):
    with pytest.raises(ValueError, match=message):
        platform = AscendPlatform(**figures)
        plan_ascend_slice([4096], "float32", [], [], [], platform=platform)


def test_buffers_that_outgrow_ub_are_refused():
    platform = AscendPlatform(ub_bytes=8256)
    with pytest.raises(ValueError, match="the buffers need"):
        plan_ascend_slice([9001], "int32", [0], [9001], [16], platform=platform)


def test_huge_reversed_stride_does_not_wrap():
    call = ([4, 512], "float32", [0], [0], [-(2**62)], 1, 1)
    plan = plan_ascend_slice(*call, non_const=["begin"])
    assert plan.out_shape == (1, 512)
    # 2^62 rows wrap to 0 bytes in int64; here the axis is left out of the tile instead.
    assert (plan.key, plan.fields["ubIndex"], plan.fields["begin"][0]) == (301, 1, 3)


def test_rank_0_is_planned_as_one_item():
    assert plan_ascend_slice([], "int8", [], [], []).out_shape == (1,)


def test_misspelt_non_const_gets_a_suggestion():
    with pytest.raises(ValueError, match="did you mean 'begin'"):
        plan_ascend_slice([4], "int8", [], [], [], non_const=["begn"])
