"""Keeps the gate registered while any block is open, and answers its calls."""

import atexit
import functools
from types import ModuleType
from typing import Any

import torch

from codegen.backends import nvrtc
from codegen.backends.base import CompileError, MissingToolError
from codegen.backends.locks import fork_safe_lock
from codegen.frameworks.pytorch import private
from codegen.frameworks.pytorch.dropin import bad_indices, gate
from codegen.frameworks.pytorch.dropin.kernels import HandBack, Kernels
from codegen.frameworks.pytorch.dropin.kinds import CASTS
from codegen.frameworks.pytorch.dropin.overrides import MIN_BYTES, OVERRIDES
from codegen.frameworks.pytorch.dropin.report import Tally

# The key that is overridden. With "CPU", tests run the same translations on the shim.
DISPATCH_KEY = "CUDA"

_lock = fork_safe_lock()
_open: dict[object, int | None] = {}  # each block's min_bytes; the newest one counts
_broken: dict[int, str] = {}  # by override, why its kernels cannot be compiled


def why_idle() -> str | None:
    """What is missing, if nothing can be served here."""
    with _lock:
        if DISPATCH_KEY == "CUDA" and (reason := _why_no_gpu()):
            return reason
        found = _gate_or_why_not()
        return found if isinstance(found, str) else None


def open_block(block: object, min_bytes: int | None) -> None:
    with _lock:
        _set_sizes(min_bytes)
        if not _open:
            gate.load().install(DISPATCH_KEY)
        _open[block] = min_bytes


def close_block(block: object) -> None:
    with _lock:
        _open.pop(block, None)
        if _open:
            _set_sizes(next(reversed(_open.values())))
        else:
            gate.load().withdraw()


def tally() -> Tally:
    """Since the process began."""
    total = Tally()
    for override, (calls, size, reasons) in zip(
        OVERRIDES, gate.load().tally(), strict=True
    ):
        if calls:
            total.calls[override.name] += calls
            total.bytes[override.name] += size
        for reason, count in reasons.items():
            total.handed_back[override.name, reason] += count
    return total


def _serve(number: int, device: int, serves_all: bool, arguments: Any) -> Any:
    """The result, or why the call is handed back. It has then changed nothing."""
    bad_indices.raise_if_seen()
    if number in _broken:
        return _broken[number]
    try:
        return _translator(number, device, serves_all)(*arguments)
    except HandBack as reason:
        return str(reason)
    except torch.OutOfMemoryError:  # PyTorch may need no scratch memory
        return "out of memory"
    except (MissingToolError, CompileError) as error:
        return _broken.setdefault(number, _gist(error))


@functools.cache
def _translator(number: int, device: int, serves_all: bool) -> Any:
    override = OVERRIDES[number]
    kernels = Kernels(override.name, None if device < 0 else device, serves_all)
    return functools.partial(override.translate, kernels)


def _set_sizes(min_bytes: int | None) -> None:
    for number, override in enumerate(OVERRIDES):
        size = MIN_BYTES[override.family] if min_bytes is None else min_bytes
        gate.load().set_min_bytes(number, float(min(size, 2**64)))


@functools.cache
def _why_no_gpu() -> str | None:
    """It does not start CUDA, so the process can still fork."""
    if not torch.version.cuda or not torch.cuda.device_count():
        return "PyTorch sees no NVIDIA GPU"
    try:
        nvrtc.version()
    except MissingToolError as error:
        return str(error)
    return None


@functools.cache
def _gate_or_why_not() -> ModuleType | str:
    try:
        module = gate.load()
    except (MissingToolError, CompileError, OSError) as error:
        return _gist(error)
    for override in OVERRIDES:
        name, _, overload = override.schema.partition(".")
        module.add(f"aten::{name}", overload, override.measure)
    for source, target in CASTS:
        module.allow_cast(source, target)
    module.serve_with(private.hidden_from_the_compiler(_serve))
    atexit.register(_leave)
    return module


def _gist(error: Exception) -> str:
    """Of a compiler's log, the first error."""
    lines = str(error).splitlines()
    return next((line for line in lines if "error" in line), lines[0])


def _leave() -> None:
    """No thread may enter Python as it ends. Python prints a last bad index."""
    with _lock:
        _open.clear()
        gate.load().withdraw()
    bad_indices.wait_and_raise()
