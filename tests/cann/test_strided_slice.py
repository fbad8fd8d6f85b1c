"""The exported StridedSlice: its C++ tiling, and its one entry on the model."""

import random
from types import SimpleNamespace

import numpy as np
import pytest

from codegen.ir.dtypes import as_dtype
from codegen.targets.ascend.tiling import AscendPlatform
from codegen.targets.ascend.tiling.slice_keys import SliceKey
from tests.ascend.programs import assert_same_bits, random_array, sparse_array
from tests.ascend.vectors import VECTORS, masks_of, numpy_index, plan_of
from tests.cann.operators import Input, constant, misaligned, operator
from tests.proof.rounds import ROUNDS

LISTS = ("begin", "end", "strides")


def call_of(vector):
    lists = [
        (
            Input((len(vector[name]),))
            if name in vector.get("non_const", ())
            else constant(vector[name])
        )
        for name in LISTS
    ]
    inputs = [Input(vector["shape"], vector["dtype"]), *lists]
    return inputs, masks_of(vector), SimpleNamespace(**vector["platform"])


def test_tiling_gives_every_field_of_every_vector():
    answers = operator("strided_slice").plan_all(map(call_of, VECTORS))
    assert len(answers) == 601
    for vector, answer in zip(VECTORS, answers, strict=True):
        expect = vector["expect"]
        if "error" in expect:
            assert "key" not in answer, vector["id"]
            continue
        struct = SliceKey(expect["key"]).struct
        assert (answer["shape"], answer["key"], answer["blocks"], answer["tiling"]) == (
            *(expect[name] for name in ("out_shape", "key", "blocks")),
            struct.pack(struct.nest(expect["fields"])).hex(),
        ), vector["id"]


def extreme_vector(draw):
    sizes = [1, 2, 3, 8, 33, 257, 4096] * 3 + [0, 2**20, 2**33, 2**61, 2**63 - 2]
    shape = draw.choices(sizes, k=draw.choice([1, 1, 2, 2, 2, 3, 3, 4, 6, 9]))
    entries = draw.choice([len(shape), draw.randint(1, len(shape) + 1)])
    bounds = [0, 0, 1, -1, -3, 30, 2**63 - 1, -(2**63)]
    steps = [1] * 9 + [-1, -1, 2, -3, 17, 2**62, -(2**62), 2**63 - 1, -(2**63)]
    rare = [0] * 9 + [1, 2, 5, -(2**63)]
    return {
        "shape": shape,
        "dtype": draw.choice(["int8", "float16", "float32", "int64"]),
        "begin": draw.choices(bounds, k=entries),
        "end": draw.choices(bounds, k=entries),
        "strides": draw.choices(steps, k=entries),
        "masks": {name: draw.choice([-1, -1, 5, 0]) for name in ("begin", "end")}
        | {name: draw.choice(rare) for name in ("ellipsis", "new_axis", "shrink_axis")},
        "non_const": draw.choice([[], [], ["begin"], ["end"], ["begin", "end"]]),
        "platform": draw.choice(VECTORS)["platform"],
    }


@pytest.mark.parametrize("seed", ROUNDS)
def test_tiling_agrees_with_python_at_the_limits_of_int64(seed):
    draw = random.Random(seed)
    vectors = [extreme_vector(draw) for _ in range(4000)]
    answers, keys = operator("strided_slice").plan_all(map(call_of, vectors)), set()
    for vector, answer in zip(vectors, answers, strict=True):
        try:
            plan = plan_of(vector)
        except (ValueError, IndexError):
            assert "key" not in answer, vector
            continue
        expected = [*plan.out_shape], plan.key, plan.blocks, plan.pack().hex()
        names = "shape", "key", "blocks", "tiling"
        assert tuple(map(answer.get, names)) == expected, vector
        keys.add(plan.key)
    assert len(keys) >= 9


def run(vector, x):
    return operator("strided_slice").run(
        x,
        *(vector[name] for name in LISTS),
        platform=AscendPlatform(**vector["platform"]),
        unknown=vector.get("non_const", ()),
        **masks_of(vector),
    )


def test_the_entry_equals_numpy_under_every_key():
    dtypes = {1: "bool", 2: "bfloat16", 4: "float32", 8: "complex64"}
    small = [
        vector
        for vector in VECTORS
        if "error" not in vector["expect"]
        and np.prod(vector["shape"], dtype=float) < 6e4
    ]
    reached = set()
    for vector in small:
        size = as_dtype(vector["dtype"]).itemsize
        kind = vector["expect"]["key"], size, "non_const" in vector
        if kind not in reached:
            reached.add(kind)
            x = misaligned(random_array(vector["shape"], as_dtype(dtypes[size]).numpy))
            assert_same_bits(run(vector, x)[0], np.asarray(x[numpy_index(vector)]))

    x = sparse_array((2**33,), np.bool_)
    x[-1] = True
    y, key = operator("strided_slice").run(x, [-1], [0], [-(2**30)])
    assert y.tolist() == [True] + [False] * 7
    assert {key, *(it[0] for it in reached)} == operator("strided_slice").keys


def test_a_scalar_keeps_its_rank():
    x = np.array(2.5, np.float32)
    assert_same_bits(operator("strided_slice").run(x, [], [], [])[0], x)


@pytest.mark.parametrize(
    ("x", "begin", "strides"),
    [
        (Input((-1, 8), "int8"), constant([0]), constant([1])),
        (Input((4, 8), "int8"), Input((1,)), constant([1])),
        (Input((4, 8), "int8"), constant([0]), Input((1,))),
    ],
    ids=["a length", "begin", "strides"],
)
def test_what_is_not_yet_known_gives_an_unknown_shape_and_no_tiling(x, begin, strides):
    answer = operator("strided_slice").plan(x, begin, constant([2]), strides)
    assert answer["shape"] == [-2] and "key" not in answer
