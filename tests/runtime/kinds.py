"""The kinds of array that are read directly, each made from and turned into NumPy."""

import numpy as np
import pytest


class NumPyArrays:
    array_type = np.ndarray

    def put(self, values):
        return np.array(values)

    def get(self, array):
        assert type(array) is self.array_type
        return array


class CuPyArrays:
    def __init__(self):
        self.cupy = pytest.importorskip("cupy")

    def put(self, values):
        return self.cupy.asarray(np.array(values))

    def get(self, array):
        assert type(array) is self.cupy.ndarray
        return array.get(order="A")


class Tensors:
    def __init__(self, device):
        self.torch, self.device = torch_on(device), device

    def put(self, values):
        return self.torch.from_numpy(np.array(values)).to(self.device)

    def get(self, array):
        assert type(array) is self.torch.Tensor and array.device.type == self.device
        return array.cpu().numpy()


def torch_on(device):
    torch = pytest.importorskip("torch")
    if device == "cuda" and not torch.cuda.is_available():
        pytest.skip("needs PyTorch built for CUDA")
    return torch
