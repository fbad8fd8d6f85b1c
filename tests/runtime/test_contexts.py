"""A call runs in the context that its thread has, and leaves it there."""

import pytest

from tests.commands import python

pytestmark = pytest.mark.gpu

PROGRAM = """
import ctypes
import codegen, torch

driver = ctypes.CDLL("libcuda.so.1")

def current():
    context = ctypes.c_void_p()
    assert not driver.cuCtxGetCurrent(ctypes.byref(context))
    return context.value

def work():
    x, rows = torch.tensor([5, 6, 7]).cuda(), torch.tensor([[2], [9]]).cuda()
    for _ in range(2):  # Python serves the first call
        assert codegen.gather_nd(x, rows[:1]).tolist() == [7]
        assert codegen.gather_nd(x, rows, bounds="defer").tolist() == [7, 0]
    try:
        codegen.check_bounds()
    except IndexError as error:
        return "is 9" in str(error)

torch.cuda.init()
own = ctypes.c_void_p()
assert not driver.cuCtxCreate_v2(ctypes.byref(own), 0, 0)
assert work()
assert current() == own.value
assert not driver.cuCtxDestroy_v2(own)
torch.cuda.set_device(0)
assert work()
print("done")
"""


@pytest.mark.parametrize("native", ["0", "1"])
def test_a_context_of_the_callers_stays_current(native, tmp_path):
    pytest.importorskip("torch")
    # A cache would keep memory of the context that is gone.
    how = {"CODEGEN_NATIVE": native, "PYTORCH_NO_CUDA_MEMORY_CACHING": "1"}
    assert "done" in python("-c", PROGRAM, cwd=tmp_path, **how)
