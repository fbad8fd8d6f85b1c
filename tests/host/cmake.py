"""Building emitted folders with CMake and nvcc, outside the checkout."""

import os
import shutil
import subprocess

import pytest

from tests.commands import stridegen

needs_cmake = pytest.mark.skipif(
    not (shutil.which("cmake") and shutil.which("nvcc")), reason="needs cmake and nvcc"
)

NO_WARNINGS = (
    "-Werror=dev",
    "--no-warn-unused-cli",
    "-DCMAKE_CXX_FLAGS=-Wall -Wextra -Wpedantic -Werror",
    "-DCMAKE_CUDA_FLAGS=-Werror=all-warnings -Xcompiler=-Wall,-Wextra,-Werror",
)


def run(*command, status=0):
    environment = {k: v for k, v in os.environ.items() if k != "CUDAARCHS"}
    done = subprocess.run(command, capture_output=True, text=True, env=environment)
    output = done.stdout + done.stderr
    assert done.returncode == status, output[-6000:]
    return output


def build(source, *options):
    folder = source / "build"
    run("cmake", "-S", source, "-B", folder, *NO_WARNINGS, *options)
    log = run("cmake", "--build", folder, "-j", str(len(os.sched_getaffinity(0))))
    assert "warning" not in log.lower(), log
    return folder


def emit(folder, filters=""):
    stridegen(f"build {filters} --emit-only --out '{folder}'")
    return folder
