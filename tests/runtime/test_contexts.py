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

def kept(function, *arguments, **options):
    # PyTorch works only in the primary context.
    assert not driver.cuCtxSetCurrent(own)
    try:
        return function(*arguments, **options)
    finally:
        assert current() == own.value, function.__name__
        assert not driver.cuCtxSynchronize() and not driver.cuCtxSetCurrent(primary)

def work(call):
    for _ in range(2):  # Python serves the first call
        call(codegen.gather_nd, x, rows[:1], out=out[:1])
        assert out[0] == 7
        call(codegen.gather_nd, x, rows, bounds="defer", out=out)
        assert out.tolist() == [7, 0]
    try:
        call(codegen.check_bounds)
    except IndexError as error:
        return "is 9" in str(error)

x, rows, out = (torch.tensor(v).cuda() for v in ([5, 6, 7], [[2], [9]], [1, 1]))
primary, own = ctypes.c_void_p(current()), ctypes.c_void_p()
assert not driver.cuCtxCreate_v2(ctypes.byref(own), 0, 0)
assert work(kept)
assert not driver.cuCtxDestroy_v2(own) and not driver.cuCtxSetCurrent(primary)
assert work(lambda function, *arguments, **options: function(*arguments, **options))
print("done")
"""


@pytest.mark.parametrize("native", ["0", "1"])
def test_a_context_of_the_callers_stays_current(native, tmp_path):
    pytest.importorskip("torch")
    assert "done" in python("-c", PROGRAM, cwd=tmp_path, CODEGEN_NATIVE=native)
