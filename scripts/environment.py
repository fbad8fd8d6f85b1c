"""Creates or updates .venv for this machine. It runs on a bare Python."""

import ctypes
import hashlib
import os
import shutil
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
VENV = ROOT / ".venv"
PYTHON = VENV / "bin" / "python"
STAMP = VENV / "stridegen-setup"


def driver_version() -> int:
    """The newest CUDA that the driver runs, such as 12080; 0 with no driver."""
    version = ctypes.c_int(0)
    try:
        ctypes.CDLL("libcuda.so.1").cuDriverGetVersion(ctypes.byref(version))
    except OSError:
        return 0
    return version.value


def choose_extras(driver: int, has_cxx: bool, platform: str) -> list[str]:
    extras = ["dev"]
    if platform == "linux":  # CuPy has no build for macOS
        extras.append("cuda12" if 0 < driver < 13000 else "cuda13")
    return extras if has_cxx else [*extras, "cxx"]


def pip(*arguments: str) -> None:
    subprocess.run([PYTHON, "-m", "pip", "--quiet", *arguments], check=True, cwd=ROOT)


def install() -> None:
    has_cxx = bool(os.environ.get("CXX")) or any(
        map(shutil.which, ("g++", "clang++", "c++"))
    )
    extras = choose_extras(driver_version(), has_cxx, sys.platform)
    digest = hashlib.sha256((ROOT / "pyproject.toml").read_bytes()).hexdigest()
    wanted = f"{ROOT} {extras} {digest}\n"
    if PYTHON.exists() and STAMP.exists() and STAMP.read_text() == wanted:
        return

    print(f"Installing stridegen[{','.join(extras)}] into {VENV}", flush=True)
    if not (PYTHON.exists() and (VENV / "bin" / "pip").exists()):
        subprocess.run([sys.executable, "-m", "venv", VENV], check=True)
    other_cuda = "13" if "cuda12" in extras else "12"
    if any(VENV.glob(f"lib/*/site-packages/cupy_cuda{other_cuda}x-*")):
        # Two CuPy builds share their files, so both must go before one comes back.
        pip("uninstall", "--yes", "cupy-cuda12x", "cupy-cuda13x")
    pip("install", "--editable", f".[{','.join(extras)}]")
    if not has_cxx:
        print("No C++ compiler was found, so ziglang serves. Its first use is slow.")
    STAMP.write_text(wanted)


def main() -> None:
    install()
    # It follows the rules, so an edit to one needs this again. It may fail.
    subprocess.run([PYTHON, "-m", "codegen", "build-native"], cwd=ROOT)


if __name__ == "__main__":
    try:
        main()
    except subprocess.CalledProcessError as error:
        sys.exit(f"Set-up failed in: {' '.join(map(str, error.cmd))}")
