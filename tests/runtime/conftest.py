import contextlib

import pytest

import codegen
from tests.runtime.kinds import CuPyArrays, NumPyArrays, Tensors, torch_on


@pytest.fixture(autouse=True)
def no_deferred_error_left_over():
    with contextlib.suppress(IndexError):
        codegen.check_bounds()


@pytest.fixture(
    params=[
        pytest.param(NumPyArrays, id="numpy"),
        pytest.param(lambda: Tensors("cpu"), id="torch-cpu"),
        pytest.param(CuPyArrays, id="cupy", marks=pytest.mark.gpu),
        pytest.param(lambda: Tensors("cuda"), id="torch-cuda", marks=pytest.mark.gpu),
    ]
)
def kind(request):
    return request.param()


@pytest.fixture(params=["cpu", pytest.param("cuda", marks=pytest.mark.gpu)])
def device(request):
    """Each device that PyTorch tensors are tested on."""
    torch_on(request.param)
    return request.param
