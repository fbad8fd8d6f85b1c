"""Which library reads an array."""

import sys
from typing import Any

import numpy as np

from codegen.frameworks.cupy_arrays import cupy_library
from codegen.frameworks.library import Reader
from codegen.frameworks.numpy_arrays import NUMPY
from codegen.frameworks.pytorch.tensors import torch_library

# By an array's exact type. It grows as types are met, so no library is imported here.
READERS: dict[type, Reader] = {np.ndarray: NUMPY.read}


def reader_of(array: Any) -> Reader | None:
    """Reads only the memory, whatever else a tensor carries. None if foreign."""
    return memory_reader(type(array))


def memory_reader(kind: type) -> Reader | None:
    """`reader_of`, by type. It also opens the short path to arrays of that type."""
    torch, cupy = sys.modules.get("torch"), sys.modules.get("cupy")
    if torch and issubclass(kind, torch.Tensor):
        if kind in (torch.Tensor, torch.nn.Parameter):
            READERS[kind] = torch_library().read
        return torch_library().read_memory
    if cupy and issubclass(kind, cupy.ndarray):
        READERS[kind] = cupy_library().read
    return READERS.get(kind)
