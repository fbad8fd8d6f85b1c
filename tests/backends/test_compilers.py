"""The two compilers behind the cache: what their keys cover, and how they fail."""

import shlex

import pytest

from codegen.backends import cache, cxx, nvrtc
from codegen.backends.base import CompileError, MissingToolError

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
