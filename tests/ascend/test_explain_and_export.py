"""explain and export."""

import json
import re
from dataclasses import replace

import numpy as np
import pytest
from numpy import s_

from codegen.backends.ascend_model import AscendModel
from codegen.explainer.ascend_export import source_of
from codegen.explainer.explanation import facts_of
from codegen.ir.dtypes import as_dtype
from codegen.ir.indexing import Bounds, Reduction
from codegen.ir.program import Program
from codegen.ir.slicing import Masks, Subscript
from codegen.ir.view import View
from codegen.targets.ascend import primitives as ascend
from codegen.targets.cuda.target import CudaTarget
from tests.ascend.programs import (
    assert_same_bits,
    new_program,
    random_array,
    slice_arguments,
)


def views_of(*arrays):
    return [
        replace(View.dense(a.shape, as_dtype(a.dtype)), slot=slot)
        for slot, a in enumerate(arrays)
    ]


def slice_program(x, index):
    program, call = new_program(2), slice_arguments(index)
    masks = Masks(call.pop("begin_mask"), call.pop("end_mask"))
    ascend.plan_slice(program, *views_of(x[index], x), Subscript(**call, masks=masks))
    return program


def run_exported(program, *operands):
    """Follow the file's own opening comment, as its reader would."""
    source = source_of(program)
    assert '#include "stridegen' not in source
    assert source.count("__global__ __vector__") == len(program.launches)
    arrays = {f"input{n}" if n else "result": a for n, a in enumerate(operands)}
    arrays["fault"] = np.zeros(7, np.uint64)
    for name, size in re.findall(r"// (scratch\d+) has (\d+) bytes", source):
        arrays[name] = random_array((int(size),), np.uint8)
    for entry, blocks, names in re.findall(
        r"//   (\w+)<<<(\d+), 0, .*\((.*)\);", source
    ):
        arguments = [arrays[name] for name in names.split(", ")]
        AscendModel().run(source, *arguments, blocks=int(blocks), entry=entry)


@pytest.mark.parametrize(
    ("index", "key"),
    [
        (s_[1:, ::2, 5:], 100),
        (s_[:, :, :3], 102),
        (s_[::-1, :, ::-40], 200),
        (s_[::-1, :, ::-3], 300),
        (s_[::-1, 1:], 301),
    ],
    ids=str,
)
def test_exported_slice_runs_on_the_model(index, key):
    x = random_array((7, 40, 150), np.float16)
    program, y = slice_program(x, index), np.empty(x[index].shape, x.dtype)
    assert program.launches[0].spec.tiling_key == key
    run_exported(program, y, x)
    assert_same_bits(y, x[index])


def test_exported_copy_has_its_offset_baked_in():
    x, y, program = (
        random_array((90, 70), np.int32),
        np.empty((67, 89), np.int32),
        new_program(2),
    )
    out, source = views_of(y, x)
    ascend.plan_copy(program, out, source[1:, 3:].transpose())
    run_exported(program, y, x)
    assert_same_bits(y, x[1:, 3:].T)


def test_exported_copy_of_more_axes_than_its_threads_take_as_arguments():
    x, y = random_array((2,) * 12, np.int8), np.empty((2,) * 12, np.int8)
    program, (out, source) = new_program(2), views_of(y, x)
    ascend.plan_copy(program, out, source.transpose())
    assert "AxisTable" in source_of(program)
    run_exported(program, y, x)
    assert_same_bits(y, x.T)


def test_exported_fill_spells_a_64_bit_pattern():
    y, program = np.zeros(500, np.int16), new_program(1)
    ascend.plan_fill(program, *views_of(y), np.int16(-2).tobytes())
    run_exported(program, y)
    assert (y == -2).all()


def test_exported_call_of_several_launches():
    x, y = np.ones((5, 3), np.float32), np.empty((5, 3), np.float32)
    indices, updates = np.array([[4], [0], [-1]]), np.full((3, 3), 2, np.int8)
    program, arrays = new_program(4), (y, x, indices, updates)
    program.scatter(*views_of(*arrays), Reduction.ADD, Bounds.RAISE, False)
    run_exported(program, *arrays)
    assert y[:, 0].tolist() == [3, 1, 1, 1, 5]


def test_explain_gives_key_reason_cores_tiles_and_buffers():
    x = np.empty((1000, 4096), np.float32)
    facts = facts_of(slice_program(x, s_[:, 96:]))
    assert json.loads(json.dumps(facts)) == facts
    (launch,) = facts["launches"]
    assert (launch["tiling_key"], launch["blocks"]) == (150, 63)
    assert "16000 bytes" in launch["why"]
    assert (launch["cores"]["piece"], launch["cores"]["tail"]) == (16, 8)
    assert (launch["tiles"]["shape"], launch["tiles"]["tail"]) == ([7, 4000], 2)
    assert launch["buffers"] == {"tile": {"count": 2, "bytes": 126976}}
    assert launch["fields"]["blockLen"] == 16000


def test_tile_beyond_the_reach_of_nddma_is_explained_and_copied():
    x, out = (View.dense(s, as_dtype("int8")) for s in [(8, 2**38), (8, 1)])
    program = new_program(2)
    ascend.plan_slice(program, out, x, Subscript((0, 0), (8, 1), (1, 1), Masks()))
    facts = facts_of(program)
    assert "NDDMA reaches" in facts["notes"][0]
    assert facts["launches"][0]["kernel"] == "ascend_copy_simt_w1_o64"


def test_programs_with_nothing_to_export_are_refused():
    with pytest.raises(ValueError, match="empty"):
        source_of(new_program(2))
    with pytest.raises(ValueError, match="plan it for ascend"):
        source_of(Program(CudaTarget(), 2))
