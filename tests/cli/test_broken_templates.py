"""The verifier can fail: a copy of the package gets a fault, and `build` finds it."""

import json
import re

import pytest

from tests.commands import ONE_KERNEL_FILE, copy_package, hide_cupy, stridegen_process

WRONG = r"first wrong element \[[\d, ]+\]: got \d+, expected \d+"
STRIDED_FAULTS = {
    "off by one": ("p.words - 1", "p.words - 2", WRONG),
    "lost tail": ("< p.words)", "< p.words - p.words % 256)", WRONG),
    "stray write": (
        "to[i] = dst +",
        "to[i] = dst + 4 +",
        "stray 4-byte write.*" + WRONG,
    ),
    "write between rows": (
        "to[i] = dst + at.dst;",
        "to[i] = dst + at.dst;"
        " if (first == 0 && p.axes[1].dst_stride > 0)"
        " dst[p.axes[1].dst_stride - 1] ^= i == 0;",
        r"stray write.* \d+",
    ),
}


def build_broken(folder, filters, *faults):
    """Each fault is a template, a text in it, and what replaces that."""
    templates = copy_package(folder / "package") / "templates"
    for template, old, new in faults:
        text = (templates / template).read_text()
        assert old in text
        (templates / template).write_text(text.replace(old, new))
    hide_cupy(folder)  # NVRTC takes every one of these faults, and is slow to load
    command = f"build {filters} --cpu --report report.json"
    printed = stridegen_process(command, folder, package=folder / "package", status=1)
    return printed, json.loads((folder / "report.json").read_text())["kernels"]


@pytest.mark.parametrize("fault", STRIDED_FAULTS)
def test_a_broken_copy(fault, tmp_path):
    old, new, symptom = STRIDED_FAULTS[fault]
    printed, report = build_broken(
        tmp_path, ONE_KERNEL_FILE, ("cuda/copy_strided.j2", old, new)
    )
    assert re.search(
        rf"FAILED copy_strided_w4_r2_o32.*: case '.+': .*{symptom}", printed
    )
    assert "0 of 2 kernels verified" in printed
    assert [(k["ran_on"], k["ok"]) for k in report] == [("cpu", False)] * 2


def test_a_dropped_barrier(tmp_path):
    filters = "--op copy --target cuda --tiling-key transpose --dtype float64"
    printed, report = build_broken(
        tmp_path, filters, ("cuda/copy_transpose.j2", "__syncthreads();", "")
    )
    assert re.search(
        r"FAILED copy_transpose\w+.*: case '.+first wrong element", printed
    )
    assert {kernel["ok"] for kernel in report} == {False}


def cut(template, before, offset, bits):
    """A negative offset is spared, as small cases would show its cut."""
    spelled = f"({offset} < 0 ? {offset} : {bits}({offset}))"
    return template, before + offset, before + spelled


@pytest.mark.parametrize("bits", ["int", "unsigned"])
def test_offsets_cut_to_32_bits(bits, tmp_path):
    """One build holds all the faults, as each is in kernels of its own."""
    table = "Offset(at[i]) * lookup.indexed[depth].stride"
    _, report = build_broken(
        tmp_path,
        "--tiling-key rows --index-type int32 --dtype uint8",
        cut("include/stridegen/lookup.h", "table += ", table, bits),
        cut("ascend/gather_rows.j2", "x + ", "offset", bits),
        cut("ascend/copy_rows.j2", "dst + ", "tile.dst", bits),
    )
    errors = {k["name"]: k["errors"][0] for k in report if not k["ok"]}
    assert errors.keys() == {
        "gather_rows_w16_i32_r9_o64",
        "ascend_gather_nd_rows_i32",
        "ascend_copy_rows",
    }
    assert all("stretched past 2^32" in error for error in errors.values())


def test_a_wrong_row_pitch_on_ascend(tmp_path):
    fault = "ascend/copy_rows.j2", "row * WholeBlocks(rowBytes)", "row * 96"
    filters = "--target ascend --tiling-key rows --index-type int32 --dtype uint8"
    printed, _ = build_broken(tmp_path, filters, fault)
    assert re.search("FAILED ascend_copy_rows: case 'reversed rows of just", printed)


def test_a_syntax_error_in_the_planner(tmp_path):
    fault = "host/folder.cpp", "return target;", "return target"
    printed, report = build_broken(tmp_path, ONE_KERNEL_FILE, fault)
    assert re.search(r"FAILED host/folder.cpp: .*host/folder.cpp:\d+", printed, re.S)
    assert "4 of 5 C++ files compile" in printed
    assert all(kernel["ok"] for kernel in report)
