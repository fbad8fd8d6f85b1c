"""Running the command line and Python as a user would."""

import os
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

from click.testing import CliRunner

from codegen.cli import main

ROOT = Path(__file__).resolve().parent.parent
ONE_KERNEL_FILE = "--op copy --target cuda --tiling-key strided --rank 2 --dtype uint8"
ONE_KERNEL_FILE += " --vec-size 4"


def stridegen(command, status=0):
    """Run in this process, which is quick. Any traceback fails the test."""
    result = CliRunner().invoke(main, shlex.split(command), catch_exceptions=False)
    assert result.exit_code == status, result.output
    return result.output if status else result.stdout


def refusal(command):
    return stridegen(command, status=2)


def python(*arguments, cwd, package=ROOT, status=0, **environment):
    """Run in a new process, and return all that it printed."""
    result = subprocess.run(
        [sys.executable, *map(str, arguments)],
        cwd=cwd,
        env=os.environ | {"PYTHONPATH": str(package), **environment},
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
    )
    assert result.returncode == status, result.stdout
    return result.stdout


def stridegen_process(command, cwd, **how):
    printed = python("-m", "codegen", *shlex.split(command), cwd=cwd, **how)
    assert "Traceback" not in printed
    return printed


def copy_package(folder):
    for name in ("codegen", "templates"):
        shutil.copytree(ROOT / name, folder / name)
    return folder


def hide_cupy(folder):
    """In a process that starts there, `import cupy` fails as if it were missing."""
    error = "ModuleNotFoundError(\"No module named 'cupy'\", name='cupy')"
    (folder / "cupy.py").write_text(f"raise {error}\n")
    return folder


def files_in(folder):
    paths = (path for path in folder.rglob("*") if path.is_file())
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in paths}
