"""The two compilers behind the cache: what their keys cover, and how they fail."""

import os
import shlex
import shutil
import tempfile
from pathlib import Path
from types import SimpleNamespace

import pytest

from codegen.backends import cache, cxx, nvrtc
from codegen.backends.base import CompileError, MissingToolError
from codegen.emit.source import render
from codegen.ir.matrix import Matrix
from codegen.ops.registry import kernels_of
from tests.commands import ONE_KERNEL_FILE, stridegen_process

ANSWER = 'extern "C" int answer() { return ANSWER; }'
KERNEL = 'extern "C" __global__ void one(int* out) { *out = 1; }'


@pytest.fixture
def set_cxx(monkeypatch):
    def set_to(command):
        monkeypatch.setenv("CXX", command)
        cxx.find_compiler.cache_clear()

    yield set_to
    cxx.find_compiler.cache_clear()


def test_key_covers_flags_headers_and_the_compiler(cold_cache, tmp_path, set_cxx):
    answers = [
        cxx.build_library(ANSWER, [], [f"-DANSWER={n}"]).answer() for n in (1, 2)
    ]
    for number in (3, 4):
        folder = tmp_path / f"with space {number}"
        folder.mkdir()
        (folder / "answer.h").write_text(f"#define ANSWER {number}\n")
        library = cxx.build_library(f'#include "answer.h"\n{ANSWER}', [folder])
        answers.append(library.answer())
    command = cxx.find_compiler().command
    for number in (5, 6):
        set_cxx(shlex.join([*command, f"-DANSWER={number}"]))
        answers.append(cxx.build_library(ANSWER, []).answer())
    assert answers == [1, 2, 3, 4, 5, 6]


def test_truncated_library_is_rebuilt_and_the_loaded_one_lives_on(cold_cache):
    loaded = cxx.build_library(ANSWER, [], ["-DANSWER=7"])
    (entry,) = cold_cache.iterdir()
    entry.write_bytes(entry.read_bytes()[:1000])
    assert (
        cxx.build_library(ANSWER, [], ["-DANSWER=7"]).answer() == loaded.answer() == 7
    )


def test_compile_error_holds_the_log_and_is_not_cached(cold_cache):
    with pytest.raises(CompileError, match="ANSWER"):
        cxx.build_library(ANSWER, [])
    assert cache.usage() == (0, 0)


def test_compiler_command_never_meets_a_shell(tmp_path, set_cxx):
    set_cxx(f"no-such-compiler; touch {tmp_path}/ran")
    with pytest.raises(MissingToolError, match=r"does not run.*apt install"):
        cxx.find_compiler()
    assert not (tmp_path / "ran").exists()


@pytest.mark.nvrtc
def test_nvrtc_key_covers_the_architecture_and_the_form(cold_cache):
    forms = [(75, False), (90, False), (90, True)]
    images = [nvrtc.compile_unit(KERNEL, *form) for form in forms]
    assert len(set(images)) == cache.usage()[0] == 3
    for entry in cold_cache.iterdir():
        entry.write_bytes(entry.read_bytes()[:-100])
    assert [nvrtc.compile_unit(KERNEL, *form) for form in forms] == images


@pytest.mark.parametrize("text", ["./my c++", "'./my c++'", "env '~/my c++' -O1"])
def test_compiler_by_a_relative_path(text, cold_cache, tmp_path, monkeypatch, set_cxx):
    command = shlex.join(cxx.find_compiler().command)
    (tmp_path / "my c++").write_text(f'#!/bin/sh\nexec {command} -DANSWER=8 "$@"\n')
    (tmp_path / "my c++").chmod(0o755)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("HOME", str(tmp_path))
    set_cxx(text)
    assert cxx.build_library(ANSWER, []).answer() == 8


def test_compiler_that_is_no_program(tmp_path, set_cxx):
    (tmp_path / "cxx").write_text("text")
    (tmp_path / "cxx").chmod(0o755)
    for text, message in (f"{tmp_path}/cxx", "does not run"), ("'g++", "quotation"):
        set_cxx(text)
        with pytest.raises(MissingToolError, match=message):
            cxx.find_compiler()


def test_an_error_names_the_header_and_not_its_copy(cold_cache, tmp_path):
    (tmp_path / "bad.h").write_text("#error no\n")
    with pytest.raises(CompileError) as raised:
        cxx.build_library('#include "bad.h"', [tmp_path])
    assert f"{tmp_path}/bad.h:1" in str(raised.value)


def test_temporary_folder_that_is_mounted_noexec(cold_cache, monkeypatch):
    noexec = [Path(tempfile.gettempdir())]
    monkeypatch.setattr(
        os, "statvfs", lambda p: SimpleNamespace(f_flag=os.ST_NOEXEC * (p in noexec))
    )
    library = cxx.build_library(ANSWER, [], ["-DANSWER=9"])
    assert library.answer() == 9 and library._name.startswith(str(cold_cache))
    noexec.append(cold_cache)
    with pytest.raises(MissingToolError, match=r"noexec.*set TMPDIR"):
        cxx.build_library(ANSWER, [], ["-DANSWER=9"])


def test_clang_gets_its_own_sanitizer(tmp_path, set_cxx):
    if not shutil.which("clang++"):
        pytest.skip("needs clang++")
    set_cxx("clang++")
    try:
        assert "libclang_rt" in cxx.sanitizer_runtime()
    except MissingToolError as missing:
        pytest.skip(str(missing))
    printed = stridegen_process(f"build {ONE_KERNEL_FILE} --sanitize", tmp_path)
    assert "2 of 2 kernels verified" in printed


@pytest.mark.parametrize("text", ["sm_90a", "SM90", "9.0a", "compute_90", "sm-90"])
def test_spellings_of_an_architecture(text):
    assert nvrtc.parse_arch(text) == 90


@pytest.mark.nvrtc
@pytest.mark.parametrize(("minor", "has_vectors"), [(0, False), (1, True)])
def test_vector_atomics_wait_for_cuda_12_1(minor, has_vectors):
    source = f"""
    #undef __CUDACC_VER_MAJOR__
    #undef __CUDACC_VER_MINOR__
    #define __CUDACC_VER_MAJOR__ 12
    #define __CUDACC_VER_MINOR__ {minor}
    #include "stridegen/atomics.h"
    using namespace stridegen;
    __global__ void add(char* at, Word<16> word) {{
      add_floats<f32>(at, fetch_add_f32(at, word));
    }}"""
    assert (b"add.v4.f32" in nvrtc.compile_unit(source, 90, ptx=True)) == has_vectors


@pytest.mark.nvrtc
def test_any_kernels_can_share_a_unit():
    """One kernel of each strategy, so that no two headers or bodies take one name."""
    kernels = kernels_of(Matrix(targets=("cuda",)))
    specs = {type(kernel.spec): kernel.spec for kernel in kernels}
    assert nvrtc.compile_unit(render([*specs.values()]), 90, ptx=True)
