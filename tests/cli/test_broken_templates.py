"""The verifier can fail: a copy of the package gets a fault, and `build` finds it."""

import json
import re

import pytest

from tests.commands import ONE_KERNEL_FILE, copy_package, stridegen_process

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


def build_broken(folder, template, old, new, filters):
    path = copy_package(folder / "package") / "templates" / "cuda" / template
    assert old in path.read_text()
    path.write_text(path.read_text().replace(old, new))
    command = f"build {filters} --cpu --report report.json"
    printed = stridegen_process(command, folder, package=folder / "package", status=1)
    return printed, json.loads((folder / "report.json").read_text())["kernels"]


@pytest.mark.parametrize("fault", STRIDED_FAULTS)
def test_a_broken_copy(fault, tmp_path):
    old, new, symptom = STRIDED_FAULTS[fault]
    printed, report = build_broken(
        tmp_path, "copy_strided.j2", old, new, ONE_KERNEL_FILE
    )
    assert re.search(
        rf"FAILED copy_strided_w4_r2_o32.*: case '.+': .*{symptom}", printed
    )
    assert "0 of 2 kernels verified" in printed
    assert [(k["ran_on"], k["ok"]) for k in report] == [("cpu", False)] * 2


def test_a_dropped_barrier(tmp_path):
    filters = "--op copy --target cuda --tiling-key transpose --dtype float64"
    printed, report = build_broken(
        tmp_path, "copy_transpose.j2", "__syncthreads();", "", filters
    )
    assert re.search(
        r"FAILED copy_transpose\w+.*: case '.+first wrong element", printed
    )
    assert {kernel["ok"] for kernel in report} == {False}
