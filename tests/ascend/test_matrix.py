"""The Ascend part of the matrix: its cases, and that they notice broken kernels."""

from dataclasses import replace

import pytest

from codegen.backends import ascend_model
from codegen.emit.source import render, with_headers_inlined
from codegen.ir import dtypes
from codegen.ir.matrix import Matrix
from codegen.ops.registry import kernels_of
from codegen.targets.ascend.tiling.slice_keys import SliceKey
from codegen.verify.case import plan_case
from codegen.verify.matrix import Tools, verify

STANDARD = Matrix(targets=("ascend",))
SPECS = {kernel.spec.name: kernel.spec for kernel in kernels_of(STANDARD)}


def test_every_case_reaches_its_kernel():
    for spec in SPECS.values():
        for case in spec.cases():
            _, program = plan_case(case, case.target)
            assert spec in [step.spec for step in program.launches], (spec, case.label)


def test_a_core_takes_several_tiles_in_some_case_of_every_tiled_kernel():
    tiled = [spec for spec in SPECS.values() if "tiles" in fields_of(spec)]
    assert len(tiled) > 10
    for spec in tiled:
        plans = [plan_case(case, case.target)[1] for case in spec.cases()]
        own = [it for plan in plans for it in plan.launches if it.spec == spec]
        assert any(it.fields["tiles"] > it.blocks > 1 for it in own), spec.name


def fields_of(spec):
    return [field.name for field in spec.params.fields]


def test_every_key_has_a_kernel_for_every_item_size():
    slices = kernels_of(replace(STANDARD, ops=("strided_slice",)))
    assert {(k.spec.tiling_key, k.spec.word_bytes) for k in slices} == {
        (key, size) for key in SliceKey for size in (1, 2, 4, 8)
    }


@pytest.mark.parametrize(
    "wider",
    [
        {"ranks": (17,), "dtypes": (dtypes.INT8,), "index_types": (dtypes.INT64,)},
        {
            "index_types": (dtypes.UINT8,),
            "dtypes": (dtypes.INT8,),
            "ops": ("gather_nd",),
        },
        {"casts": ((dtypes.COMPLEX128, dtypes.COMPLEX64),), "tiling_keys": ("cast",)},
        {"tiling_keys": ("ordered",), "index_types": (dtypes.INT64,)},
    ],
    ids=["rank", "index type", "cast", "reductions"],
)
def test_widened_matrix_verifies(wider):
    specs = [kernel.spec for kernel in kernels_of(replace(STANDARD, **wider))]
    assert specs and not SPECS.keys() >= {spec.name for spec in specs}
    assert [result.errors for result in verify(specs, Tools())] == [[]] * len(specs)


@pytest.mark.parametrize(
    ("kernel", "needed"),
    [
        ("strided_slice_ub2ub_k301_w2", "Order<HardEvent::MTE2_V>();"),
        ("strided_slice_ub2ub_k301_w2", "Order<HardEvent::V_MTE3>();"),
        ("strided_slice_gather_k300_w2", "Order<HardEvent::V_S>();"),
        ("strided_slice_gather_k300_w2", "Order<HardEvent::S_V>();"),
        ("strided_slice_gather_k300_w1", " - skew_"),
        ("strided_slice_move_align_k100_w1", " + (tail_ != 0)"),
        ("strided_slice_nddma_k102_w4", "NdDmaDci();"),
        ("gather_nd_rows_i32", "if (!zeroed) Order<HardEvent::MTE3_V>();"),
        ("gather_nd_rows_i32", "if (zeroed) Order<HardEvent::V_MTE3>();"),
        ("scatter_nd_add_rows_f32_i32", "PipeBarrier<PIPE_MTE3>();"),
    ],
)
def test_cases_notice_a_missing_piece(kernel, needed, monkeypatch):
    assert_noticed(kernel, needed, "", monkeypatch)


@pytest.mark.parametrize(
    ("kernel", "pitch", "wrong"),
    [
        ("copy_rows", "row * WholeBlocks(rowBytes))]", ("rowBytes", "rowBytes + 1")),
        ("copy_rows", "row * WholeBlocks(rowBytes))]", ("rowBytes", "rowBytes - 1")),
        ("copy_rows", "WholeBlocks(rowBytes))]", ("rowBytes", "plan.dstStep[1]")),
        ("copy_rows", "WholeBlocks(rowBytes))]", ("rowBytes", "-plan.srcStep[1]")),
        ("copy_rows", "rowBytes, plan.srcStep[1])", ("src", "dst")),
        ("copy_rows", "rowBytes, plan.dstStep[1])", ("plan.dstStep[1]", "rowBytes")),
        ("tile_repeat", "rowBytes, plan.srcStep[1])", ("plan.srcStep[1]", "rowBytes")),
        ("copy_nddma_w1", "rowBytes : WholeBlocks(rowBytes)", (")", " + 1)")),
        ("gather_nd_rows_i32", "WholeBlocks(tile.columns)", (")", " + 1)")),
        ("scatter_nd_add_rows_i8_i32", "pitch = WholeBlocks(rowBytes)", (")", " - 1)")),
    ],
)
def test_cases_notice_a_wrong_row_pitch(kernel, pitch, wrong, monkeypatch):
    assert_noticed(kernel, pitch, pitch.replace(*wrong), monkeypatch)


def assert_noticed(kernel, right, wrong, monkeypatch):
    spec = SPECS[f"ascend_{kernel}"]
    source = with_headers_inlined(render([spec]))
    assert right in source
    monkeypatch.setattr(ascend_model, "_loaded", {})
    monkeypatch.setattr(ascend_model, "render", lambda _: source.replace(right, wrong))
    (result,) = verify([spec], Tools())
    assert result.ran_on == "ascend-model" and not result.ok
