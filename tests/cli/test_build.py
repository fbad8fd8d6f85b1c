import json
import os
import shutil
from pathlib import Path

import pytest

import codegen
from tests.commands import (
    ONE_KERNEL_FILE,
    hide_cupy,
    python,
    refusal,
    stridegen,
    stridegen_process,
)

NAMES = ["copy_strided_w4_r2_o32", "copy_strided_w4_r2_o64"]
NO_COMPILER = {"CXX": "/nonexistent/c++"}


def report():
    return json.loads(Path("report.json").read_text())["kernels"]


def test_the_report_says_what_ran_where(backend):
    where = "--cpu" if backend == "cpu" else ""
    printed = stridegen(f"build {ONE_KERNEL_FILE} {where} --report report.json")
    assert "2 of 2 kernels verified" in printed
    assert [kernel["name"] for kernel in report()] == NAMES
    ran_on, compiler = {"cpu": ("cpu", "c++"), "cuda": ("gpu", "nvrtc")}[backend]
    for kernel in report():
        assert (kernel["target"], kernel["ran_on"]) == ("cuda", ran_on)
        assert compiler in kernel["compiled_with"]
        assert kernel["ok"] is True and kernel["cases"] > 1
    assert [bool(kernel["far_cases"]) for kernel in report()] == [False, True]
    assert "1 of 1 kernels with 64-bit offsets also ran past 2^32" in printed
    assert ("not on the GPU" in printed) == (backend == "cuda")
    host = json.loads(Path("report.json").read_text())["host"]
    assert {file["name"]: file["compiled_with"] for file in host} == {
        path.relative_to("generated").as_posix(): ["c++"]
        for path in Path("generated").rglob("*.cpp")
    }


def test_a_limit_on_addresses_is_named(tmp_path):
    program = f"""
import resource
from codegen.cli import main
resource.setrlimit(resource.RLIMIT_AS, (32 << 30, 32 << 30))
main("build {ONE_KERNEL_FILE} --cpu".split())
"""
    printed = python("-c", program, cwd=hide_cupy(tmp_path))
    assert "No kernel ran past offset 2^32" in printed and "ulimit -v" in printed


def test_ascend_kernels_run_on_the_model():
    stridegen("build --op fill --target ascend --tiling-key fill --report report.json")
    assert {(k["ran_on"], k["ok"]) for k in report()} == {("ascend-model", True)}


def test_an_emitted_kernel_is_not_verified():
    stridegen(f"build {ONE_KERNEL_FILE} --emit-only --report report.json")
    outcomes = [
        (k["compiled_with"], k["ran_on"], k["cases"], k["ok"]) for k in report()
    ]
    assert outcomes == [([], None, 0, False)] * 2


@pytest.mark.nvrtc
def test_a_compiled_kernel_is_not_verified(tmp_path):
    command = f"build {ONE_KERNEL_FILE} --cpu --report report.json"
    printed = stridegen_process(command, tmp_path, status=1, **NO_COMPILER)
    assert "0 of 2 kernels verified" in printed
    assert "pip install ziglang" in printed
    assert "no C++ compiler: example/example.cpp, host/entry_points.cpp," in printed
    assert "No kernel ran past offset 2^32" in printed
    outcomes = [(k["compiled_with"], k["ran_on"], k["ok"]) for k in report()]
    assert outcomes == [(["nvrtc"], None, False)] * 2


@pytest.mark.parametrize(
    ("command", "status", "needs_cxx"),
    [
        ("info", 0, True),
        (f"build {ONE_KERNEL_FILE}", 1, True),
        (f"build {ONE_KERNEL_FILE} --arch sm_80", 1, False),
        (f"show {NAMES[0]} --ptx", 1, False),
    ],
)
def test_missing_tools_come_with_their_install_commands(
    command, status, needs_cxx, tmp_path
):
    printed = stridegen_process(
        command, hide_cupy(tmp_path), status=status, **NO_COMPILER
    )
    assert "CuPy is not installed; run pip install" in printed
    assert ("apt install g++" in printed) == needs_cxx


def test_sanitizers(tmp_path):
    if not shutil.which("g++") or "CXX" in os.environ:
        pytest.skip("needs g++ as the compiler")
    printed = stridegen_process(f"build {ONE_KERNEL_FILE} --sanitize", tmp_path)
    assert "2 of 2 kernels verified, the CUDA ones under ASan and UBSan" in printed


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--rank 40", "the limit for verifying is rank 20"),
        ("--rank 21 --op tile --sanitize", "the limit for verifying is rank 20"),
        ("--rank 65 --emit-only", "the limit of 64"),
        ("--rank 1-1000000000000", "the limit of 64"),
        ("--rank 0", "use 1 to"),
        ("--rank 1-64 --emit-only", "more than 5000 kernels"),
        ("--vec-size 1024", "choose from 1, 2, 4, 8, 16"),
        ("--vec-size 16 --dtype float64", "no kernel matches"),
        ("--op gahter_nd", "did you mean 'gather_nd'?"),
        ("--op ../tile", "unknown op"),
        ("--dtype flaot16", "did you mean 'float16'?"),
        ("--target ascned", "did you mean 'ascend'?"),
        ("--tiling-key transpos", "did you mean 'transpose'?"),
        ("--index-type float32", "use an integer type"),
        ("--cast float32", "FROM:TO"),
        ("--cast complex64:float32", "imaginary part"),
        ("--arch 'sm_90 -o x'", "use sm_75 or later"),
        ("--arch sm_60", "use sm_75 or later"),
        pytest.param("--arch sm_99", "unknown arch", marks=pytest.mark.nvrtc),
    ],
)
def test_bad_filters_are_refused_before_anything_is_written(options, message, tmp_path):
    assert message in refusal(f"build {options}")
    assert list(tmp_path.iterdir()) == []


def test_a_rank_too_high_to_verify_can_be_emitted():
    stridegen(
        "build --op tile --target cuda --tiling-key strided --rank 40 --emit-only"
    )
    assert "copy_strided_w4_r40_o32" in Path("generated/manifest.json").read_text()


def test_a_mistyped_command():
    assert "did you mean 'build'?" in refusal("biuld")


def test_version():
    assert stridegen("--version") == f"stridegen, version {codegen.__version__}\n"
