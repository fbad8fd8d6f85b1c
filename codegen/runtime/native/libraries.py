"""What templates/native/arrays.h needs of PyTorch and CuPy."""

from types import SimpleNamespace
from typing import Any

from codegen.frameworks import dlpack
from codegen.frameworks.cupy_arrays import CuPy
from codegen.frameworks.pytorch.tensors import PyTorch
from codegen.ir import dtypes


class DTypeNumbers(dict[Any, int]):
    """From any spelling of a dtype to its value in C++, or -1."""

    def __missing__(self, spelling: Any) -> int:
        try:
            self[spelling] = dtypes.ALL.index(dtypes.as_dtype(spelling))
        except (TypeError, ValueError):
            return -1
        return self[spelling]


def cupy_hooks(library: CuPy) -> SimpleNamespace:
    return SimpleNamespace(
        types=(library.cupy.ndarray,),
        scratch=library.scratch,
        dtype_numbers=DTypeNumbers(),
        dtypes=dtypes.ALL,
        empty=library.empty,
        current_stream=library.cupy.cuda.get_current_stream,
    )


def pytorch_hooks(library: PyTorch, device: str = "cuda") -> SimpleNamespace | None:
    """None before PyTorch 2.11, which offers C no way to read a tensor."""
    from codegen.frameworks.pytorch import private

    torch = library.torch
    exchange = getattr(torch.Tensor, "__dlpack_c_exchange_api__", None)
    if exchange is None:
        return None
    return SimpleNamespace(
        types=(torch.Tensor, torch.nn.Parameter),
        scratch=library.scratch,
        exchange=exchange,
        device_type=dlpack.CUDA if device == "cuda" else dlpack.CPU,
        dlpack_types=[dlpack.CODES[d] << 8 | 8 * d.itemsize for d in dtypes.ALL],
        dtypes=tuple(getattr(torch, dtype.name, None) for dtype in dtypes.ALL),
        empty=getattr(private, f"empty_strided_{device}"),
        # If any is true, something has to see the call.
        watchers=(
            private.dispatch_modes,
            private.transforms_active,
            private.is_tracing,
        ),
        forward_ad_level=private.forward_ad_level,
        grad_enabled=torch.is_grad_enabled,
        increment_versions=private.increment_versions,
        function_modes_enabled=private.function_modes_enabled,
        without_function_modes=private.without_function_modes,
        is_neg=torch.Tensor.is_neg,
        is_conj=torch.Tensor.is_conj,
        storage_offset=torch.Tensor.storage_offset,
        untyped_storage=torch.Tensor.untyped_storage,
        nbytes=torch.UntypedStorage.nbytes,
    )
