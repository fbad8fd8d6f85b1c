"""Specs and programs refuse what no kernel could run."""

from dataclasses import replace

import pytest

from codegen.ir import dtypes
from codegen.ir.matrix import Matrix
from codegen.ir.program import Program
from codegen.ir.steps import MAX_BLOCKS
from codegen.ir.view import Pointer
from codegen.targets.cuda.target import CudaTarget
from tests.backends.probe import Probe

SPEC = Probe(body="")
POINTERS = Pointer(0), Pointer(1)


@pytest.mark.parametrize(
    "change, message",
    [
        ({"rank": 0}, "use 1 to 64"),
        ({"rank": 65}, "use 1 to 64"),
        ({"offset_bits": 16}, "use 32 or 64"),
        ({"index_type": dtypes.FLOAT32}, "use an integer type"),
    ],
)
def test_spec_is_checked(change, message):
    with pytest.raises(ValueError, match=message):
        replace(SPEC, **change)


def test_grid_is_never_empty_or_too_large():
    program = Program(CudaTarget(), operands=2)
    for blocks in (0, MAX_BLOCKS):
        program.launch(SPEC, blocks, *POINTERS)
    with pytest.raises(ValueError, match=f"a grid holds {MAX_BLOCKS}"):
        program.launch(SPEC, MAX_BLOCKS + 1, *POINTERS)
    assert [launch.blocks for launch in program.launches] == [MAX_BLOCKS]


def test_launch_needs_a_pointer_for_each_buffer():
    with pytest.raises(TypeError, match="a pointer for each"):
        Program(CudaTarget(), operands=2).launch(SPEC, 1, Pointer(0))


def test_scratch_takes_the_slots_after_the_operands():
    program = Program(CudaTarget(), operands=3)
    views = program.scratch((2, 5), dtypes.INT16), program.scratch((), dtypes.INT64)
    assert [view.slot for view in views] == [3, 4]
    assert program.scratch_bytes == [20, 8]


@pytest.mark.parametrize(
    "field, keeps, drops",
    [
        ("targets", "cuda", "ascend"),
        ("ranks", 1, 2),
        ("vec_sizes", 1, 2),
        ("dtypes", dtypes.UINT64, dtypes.INT8),
        ("tiling_keys", 0, 1),
        ("tiling_keys", "probe", "rows"),
    ],
)
def test_matrix_filter(field, keeps, drops):
    assert Matrix(**{field: (drops, keeps)}).points(SPEC) == {dtypes.UINT64: 1}
    assert Matrix(**{field: (drops,)}).points(SPEC) == {}
