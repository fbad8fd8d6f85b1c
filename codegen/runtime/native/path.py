"""Opens the native path to each library and GPU, after Python's first call on it."""

import functools
from types import ModuleType, SimpleNamespace
from typing import Any

from codegen.backends.cuda import CudaBackend
from codegen.frameworks.cupy_arrays import CuPy
from codegen.frameworks.library import Library
from codegen.frameworks.pytorch.tensors import PyTorch
from codegen.ir import dtypes
from codegen.ops.registry import BUILT_IN
from codegen.runtime import shortcut
from codegen.runtime.native import module
from codegen.runtime.native.devices import device_hooks
from codegen.runtime.native.libraries import DTypeNumbers, cupy_hooks, pytorch_hooks
from codegen.runtime.scalars import item_of


def open_to(library: Library, backend: CudaBackend) -> None:
    if path := _shared_path():
        _add_library(path, library)
        _add_device(path, backend)
        shortcut.on_memory, shortcut.on_zeros = path.on_memory, path.on_zeros
        shortcut.call = path.call


def new_path(native: ModuleType) -> Any:
    hooks = SimpleNamespace(
        ops={op.name: op for op in BUILT_IN},
        dtype_numbers=DTypeNumbers(),
        number_options=lambda op, n, dtype: op.with_item(item_of(n, dtypes.ALL[dtype])),
        item_of=_item_or_none,
    )
    return native.CallPath(hooks)


def _item_or_none(number: Any, dtype: int) -> bytes | None:
    try:
        return item_of(number, dtypes.ALL[dtype])
    except (TypeError, ValueError):
        return None  # Python's path names the argument


# Threads that race here add something twice, which is harmless.
@functools.cache
def _shared_path() -> Any:
    native = module.find()
    return None if isinstance(native, str) else new_path(native)


@functools.cache
def _add_library(path: Any, library: Library) -> None:
    if isinstance(library, CuPy):
        path.add_cupy(cupy_hooks(library))
    elif isinstance(library, PyTorch) and (hooks := pytorch_hooks(library)):
        from codegen.frameworks.pytorch.reverse_mode import call_with_gradient

        shortcut.with_gradient = call_with_gradient
        path.add_pytorch(hooks)


@functools.cache
def _add_device(path: Any, backend: CudaBackend) -> None:
    path.add_device(device_hooks(backend))
