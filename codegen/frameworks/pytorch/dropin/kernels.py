"""Runs our ops for one of PyTorch's, on either call path.

Unlike the public functions, it reports bad indices to records of its own, and moves no
version counter, since PyTorch has done that before its kernel runs.
"""

import copy
import ctypes
import functools
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import torch

from codegen.backends import cuda
from codegen.backends.base import Backend
from codegen.backends.cpu import CpuBackend
from codegen.frameworks.pytorch.dropin import bad_indices, gate
from codegen.frameworks.pytorch.dropin.bad_indices import Watch
from codegen.frameworks.pytorch.tensors import PyTorch
from codegen.ir.dtypes import as_dtype
from codegen.ir.op import Op
from codegen.runtime.direct import run_direct
from codegen.runtime.native import module
from codegen.runtime.native.devices import device_hooks
from codegen.runtime.native.libraries import pytorch_hooks
from codegen.runtime.native.path import new_path
from codegen.runtime.options import Options
from codegen.runtime.scalars import item_of

Tensor = Any
Run = Callable[[Op, Sequence[Any], Tensor, Options], Tensor]

_UNSIGNED = {torch.int64: (torch.uint64, 64), torch.int32: (torch.uint32, 32)}


class HandBack(Exception):
    """PyTorch is to serve the call. Its text is the reason that the report gives."""


def require(holds: object, reason: str = "unusual arguments") -> None:
    if not holds:
        raise HandBack(reason)


class Kernels:
    def __init__(self, op: str, device: int | None, serves_all: bool) -> None:
        self._op, self._device = op, device
        self.serves_all = serves_all  # even where there is nothing to gain

    def move(
        self, op: Op, inputs: Sequence[Any], out: Tensor, options: Options
    ) -> Tensor:
        """For an op that takes no indices."""
        return _runner(self._device, None)(op, inputs, out, options)

    def look_up(
        self,
        op: Op,
        inputs: Sequence[Any],
        out: Tensor,
        options: Options,
        wraps: bool = False,
    ) -> Tensor:
        """`inputs` starts with x and indices. A negative one is bad unless it wraps.

        To that end indices are read as unsigned, which puts it beyond any axis.
        """
        bits = 0
        if not wraps:
            x, indices, *others = inputs
            unsigned, bits = _UNSIGNED[indices.dtype]
            require(bits == 64 or max(x.shape) <= 2**31, "too long for int32 indices")
            inputs = x, indices.view(unsigned), *others
        options += ("bounds", "defer"), ("negative", "wrap")
        return _runner(self._device, self._op, bits)(op, inputs, out, options)


class _Unversioned(PyTorch):
    def note_write(self, array: Any) -> None:
        pass


_LIBRARY = _Unversioned(torch)


@dataclass(frozen=True)
class _Shim(CpuBackend):
    deferred_record: int = 0


@functools.cache
def _runner(device: int | None, op_name: str | None, unsigned_bits: int = 0) -> Run:
    backend: Any = _Shim() if device is None else cuda.backend_for(device)
    if op_name:
        record = bad_indices.record_of(Watch(op_name, device, unsigned_bits))
        backend = _reporting_to(record, backend)
    native = _native_entry(backend)

    def run(op: Op, inputs: Sequence[Any], out: Tensor, options: Options) -> Tensor:
        if native and (result := native(op, inputs, out, options)) is not None:
            return result
        try:
            return run_direct(op, inputs, out, backend, options, _reader_for)
        except (TypeError, ValueError, NotImplementedError):  # before any write
            raise HandBack("not supported") from None

    return run


def _reader_for(_: type) -> Any:
    return _LIBRARY.read_memory


def _reporting_to(record: int, backend: Any) -> Backend:
    if isinstance(backend, _Shim):
        return _Shim(deferred_record=record)
    twin: cuda.CudaBackend = copy.copy(backend)  # it shares the loaded kernels
    twin.deferred_record = record
    return twin


def _native_entry(backend: Backend) -> Run | None:
    if not isinstance(backend, cuda.CudaBackend):
        return None
    return native_entry(pytorch_hooks(_LIBRARY), device_hooks(backend))


def native_entry(library: Any, device: Any) -> Run | None:
    """From the hooks of PyTorch and of a device. None if there is no native path."""
    native = module.find()
    if isinstance(native, str) or library is None:
        return None
    library.c_functions = library.c_functions | {"bump_version": gate.load().DO_NOTHING}
    path = new_path(native)
    path.add_pytorch(library)
    path.add_device(device)
    return path.on_memory  # type: ignore[no-any-return]


def rounded(value: complex, dtype: Any) -> complex:
    """The number that PyTorch stores for `value`. Its spelling tells -0.0 from 0.0."""
    return _rounded(value, repr(value), dtype)


@functools.lru_cache(64)
def _rounded(value: complex, _spelling: str, dtype: Any) -> complex:
    try:
        pair = torch.full((2,), value, dtype=dtype, device="cpu")  # one is not checked
    except (RuntimeError, TypeError, OverflowError):
        raise HandBack("a value that does not fit") from None
    number: complex = pair[0].item()
    theirs = ctypes.string_at(pair.data_ptr(), dtype.itemsize)
    require(item_of(number, as_dtype(dtype)) == theirs, "the bits of a NaN")
    return number
