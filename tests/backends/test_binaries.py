"""Prebuilt kernels: found without a compiler, and never run when stale or damaged."""

import os
import shutil
import stat
from dataclasses import dataclass, replace

import pytest

from codegen.backends import binaries, loaded, nvrtc
from codegen.backends.images import images_of
from codegen.cli import folders
from codegen.emit.source import render
from codegen.ir.matrix import Matrix
from codegen.ops.registry import kernels_of
from tests.backends.probe import Probe
from tests.commands import (
    ONE_KERNEL_FILE,
    copy_package,
    python,
    refusal,
    stridegen,
    stridegen_process,
)

pytestmark = [pytest.mark.nvrtc, pytest.mark.filterwarnings("error::RuntimeWarning")]

NAME, SIBLING = "copy_strided_w4_r2_o32", "copy_strided_w4_r2_o64"
SPECS = {k.spec.name: k.spec for k in kernels_of(Matrix(("copy",), ("cuda",)))}
FIND = f"""
import sys, zlib
from codegen.backends.images import images_of
from codegen.ir.matrix import Matrix
from codegen.ops.registry import kernels_of
(spec,) = (k.spec for k in kernels_of(Matrix(("copy",))) if k.spec.name == {NAME!r})
images_of([spec], 90)
print("imported:", *sorted({{"cupy", "jinja2"}} & sys.modules.keys()), end=".")
"""


def build(folder, options=ONE_KERNEL_FILE, arch="sm_90", how="--emit-only", status=0):
    places = f"--binaries {folder} --out {folder.with_name('out')}"
    return stridegen(f"build {options} {how} --arch {arch} {places}", status)


def cubin_in(folder):
    (path,) = folder.glob("*.cubin")
    return path


@pytest.fixture
def root(tmp_path, monkeypatch):
    build(tmp_path / "binaries")
    monkeypatch.setenv("CODEGEN_BINARIES", str(tmp_path / "binaries"))
    return tmp_path / "binaries"


@pytest.fixture
def compiles(monkeypatch):
    """From here on, whatever is compiled comes back as b"compiled"."""
    return lambda: monkeypatch.setattr(
        nvrtc, "compile_unit", lambda *_, **__: b"compiled"
    )


def test_a_moved_folder_serves_a_copied_package_without_a_compiler(root, tmp_path):
    root.rename(tmp_path / "moved")
    package = copy_package(tmp_path / "package")
    # As a wheel lays it out, and after a file manager has been there.
    (package / "templates/.DS_Store").write_bytes(b"\xff")
    (package / "templates").rename(package / "codegen/_templates")
    variables = {"CODEGEN_BINARIES": "~/moved", "HOME": str(tmp_path)}
    assert (
        python("-c", FIND, cwd=tmp_path, package=package, **variables) == "imported:."
    )


@pytest.mark.parametrize(
    "file",
    [
        "templates/include/stridegen/base.h",
        "templates/cuda/copy_strided.j2",
        "codegen/ir/struct.py",
    ],
)
def test_an_edited_package_compiles(root, tmp_path, file):
    package = copy_package(tmp_path / "package")
    (package / file).write_text((package / file).read_text() + "\n")
    printed = python("-c", FIND, cwd=tmp_path, package=package)
    assert f"{NAME}.json is stale" in printed and "imported: cupy jinja2." in printed
    printed = stridegen_process("info", tmp_path, package=package)
    assert "0 kernels for sm_90 and 2 that are stale" in printed


def flip_a_bit(path):
    data = bytearray(path.read_bytes())
    data[len(data) // 2] ^= 1
    path.write_bytes(data)


DAMAGE = {
    "flipped": flip_a_bit,
    "emptied": lambda path: path.write_bytes(b""),
    "cut": lambda path: path.write_bytes(path.read_bytes()[:-5]),
    "no text": lambda path: path.write_bytes(b"\xff\xfe\xfd"),
    "other JSON": lambda path: path.write_text("[1]"),
    "a folder": lambda path: (path.unlink(), path.mkdir()),
}


@pytest.mark.parametrize("damage", DAMAGE)
@pytest.mark.parametrize("pattern", ["*.cubin", f"{NAME}.json"])
def test_damage_warns_once_and_compiles(root, compiles, pattern, damage):
    compiles()
    DAMAGE[damage](*(root / "sm_90").glob(pattern))
    with pytest.warns(RuntimeWarning, match="build --arch sm_90 --binaries") as warned:
        assert [images_of([SPECS[NAME]], 90) for _ in range(3)] == [b"compiled"] * 3
    assert len(warned) == 1


def test_files_under_another_name_are_not_trusted(root, compiles):
    compiles()
    shutil.copytree(root / "sm_90", root / "sm_80")
    shutil.copy(root / f"sm_90/{SIBLING}.json", root / f"sm_90/{NAME}.json")
    with pytest.warns(RuntimeWarning, match="stale"):
        assert images_of([SPECS[SIBLING]], 80) == b"compiled"
    assert images_of([SPECS[NAME]], 90) == b"compiled"


def test_builds_add_up_and_each_gpu_takes_the_nearest(root, compiles):
    other = ONE_KERNEL_FILE.replace("--rank 2", "--rank 3")
    build(root, other)
    build(root, arch="sm_80,sm_86")
    compiles()
    for device, arch in {80: 80, 86: 86, 89: 86}.items():
        expected = cubin_in(root / f"sm_{arch}").read_bytes()
        assert images_of([SPECS[NAME], SPECS[SIBLING]], device) == expected
    names = NAME, NAME.replace("r2", "r3")
    assert all(name.encode() in images_of([SPECS[name]], 90) for name in names)
    assert images_of([SPECS[name] for name in names], 90) == b"compiled"
    assert images_of([SPECS[NAME.replace("r2", "r4")]], 90) == b"compiled"
    assert images_of([SPECS[NAME]], 90, 80) == b"compiled"
    assert "2 kernels for sm_86; 4 kernels for sm_90" in stridegen("info")
    with pytest.warns(RuntimeWarning, match="no readable folder sm_75"):
        assert images_of([SPECS[NAME]], 75) == b"compiled"


def test_a_replaced_cubin_is_removed_and_others_can_read_the_rest(root):
    old, previous = cubin_in(root / "sm_90"), os.umask(0o022)
    try:
        build(root, ONE_KERNEL_FILE.replace("--rank 2", "--rank 1-2"))
    finally:
        os.umask(previous)
    assert cubin_in(root / "sm_90") != old
    assert {stat.S_IMODE(p.stat().st_mode) for p in root.glob("*/copy*")} == {0o644}


def test_a_users_kernel_is_judged_by_its_text(tmp_path, monkeypatch, compiles):
    header, file = tmp_path / "mine.h", tmp_path / "mine.j2"
    header.write_text("#define MINE 1\n")
    file.write_text(f'#include "{header}"\n' + Probe.template.read_text())

    @dataclass(frozen=True, kw_only=True)
    class Mine(Probe):
        template, name = file, "mine"

    spec = Mine(body="put(t, MINE);")
    monkeypatch.setenv("CODEGEN_BINARIES", str(tmp_path))
    folders.write_binaries(tmp_path, [spec], [90], failed=set())
    compiles()
    assert images_of([spec], 90) == cubin_in(tmp_path / "sm_90").read_bytes()
    with pytest.warns(RuntimeWarning, match="mine.json is stale"):
        assert images_of([replace(spec, body="put(t, 2);")], 90) == b"compiled"
    header.write_text("#define MINE 2\n")
    assert images_of([spec], 90) == b"compiled"
    header.write_text("#define MINE 1\n")
    file.write_text(file.read_text() + "static_assert(true);\n")
    loaded.forget_user_kernels()
    assert images_of([spec], 90) == b"compiled"


def test_a_kernel_that_fails_gets_no_binary(tmp_path):
    package = copy_package(tmp_path / "package")
    path = package / "templates/cuda/copy_strided.j2"
    path.write_text(path.read_text().replace("p.words - 1", "p.words - 2"))
    command = f"build {ONE_KERNEL_FILE} --cpu --arch sm_90 --binaries bin"
    printed = stridegen_process(command, tmp_path, package=package, status=1)
    assert "binaries of 0 kernels for sm_90 to bin; 2 failed" in printed
    assert list((tmp_path / "bin").iterdir()) == []


def test_a_build_mends_what_check_finds(root):
    flip_a_bit(cubin_in(root / "sm_90"))
    assert ".cubin is damaged" in build(root, how="--check", status=1)
    assert "binaries of 2 kernels" in build(root, how="--cpu")
    assert f"{root} is up to date" in build(root, how="--check")
    assert f"sm_80 lacks {NAME}" in build(root, arch="80", how="--check", status=1)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("", "such as --arch sm_90"),
        ("--arch sm_99", "unknown arch"),
        ("--arch sm_90 --target ascend", "for CUDA kernels"),
        ("--arch sm_90 --sanitize", "leave out --binaries"),
    ],
)
def test_refusals_write_nothing(options, message, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert message in refusal(f"build --op fill --binaries bin {options}")
    assert list(tmp_path.iterdir()) == []


def test_build_does_not_see_the_folder(root, monkeypatch):
    seen = []
    monkeypatch.setattr(
        folders, "emit_sources", lambda *_: seen.append(binaries.directory())
    )
    build(root)
    assert seen == [None] and binaries.directory() == root


CALL = """
import cupy, codegen
from codegen.backends import nvrtc
def refuse(*_): raise AssertionError("NVRTC was asked")
nvrtc.version = refuse
x = cupy.arange(6000, dtype="float32").reshape(60, 100)[::2, ::3]
assert (codegen.contiguous(x).get() == x.get()).all()
"""


@pytest.fixture
def gpu_arch():
    return int(nvrtc.cupy_module().cuda.Device().compute_capability)


@pytest.mark.gpu
def test_a_call_runs_a_prebuilt_kernel(tmp_path, gpu_arch):
    build(tmp_path / "bin", "--op copy --target cuda --rank 1-2", gpu_arch)
    variables = {"CODEGEN_BINARIES": "bin", "CODEGEN_CACHE_DIR": "cache"}
    assert "CODEGEN_BINARIES" not in python("-c", CALL, cwd=tmp_path, **variables)


@pytest.mark.gpu
def test_build_on_a_gpu_is_not_fooled(tmp_path, gpu_arch):
    specs = [SPECS[NAME], SPECS[SIBLING]]
    wrong = render(specs).replace("p.words - 1", "p.words - 2")
    assert wrong != render(specs)
    binaries.write(
        tmp_path / "bin", gpu_arch, nvrtc.compile_unit(wrong, gpu_arch), specs
    )
    command = f"build {ONE_KERNEL_FILE}"
    printed = stridegen_process(command, tmp_path, CODEGEN_BINARIES="bin")
    assert "2 of 2 kernels verified" in printed
