"""A forked child depends on none of its parent's threads, errors or GPUs."""

import pytest

from tests.backends.test_fork import FORK
from tests.commands import python

DURING_AN_IMPORT = """
import importlib.machinery, time, numpy as np, codegen
module, backend = sys.argv[1:]
if "pytorch" in module:
    import torch
    tensor = torch.ones(2, requires_grad=True)
importing = threading.Event()
execute = importlib.machinery.SourceFileLoader.exec_module

def slowly(loader, target):
    if target.__name__ == module:
        importing.set()
        time.sleep(0.3)
    execute(loader, target)

def call():
    if "pytorch" in module:
        return codegen.contiguous(tensor, backend=backend).requires_grad
    result = codegen.contiguous([[1.0, 2.0]], "bfloat16", backend=backend)
    return result.tolist() == [[1, 2]]

importlib.machinery.SourceFileLoader.exec_module = slowly
# A library that is imported during a fork may complain that it missed the start.
sys.unraisablehook = lambda _: None
threading.Thread(target=call).start()
assert importing.wait(60)
assert child_succeeds(call)
"""
CHECKS_ITS_OWN_BOUNDS = """
import codegen

def own_error_only():
    codegen.check_bounds()
    codegen.gather_nd([1], [[8]], bounds="defer")
    try:
        codegen.check_bounds()
    except IndexError as error:
        return "is 8" in str(error)

codegen.gather_nd([1], [[7]], bounds="defer", backend=sys.argv[1])
assert child_succeeds(own_error_only)
try:
    codegen.check_bounds()
except IndexError as error:
    print(error)
"""


@pytest.mark.parametrize(
    ("module", "backend"),
    [
        ("codegen.runtime.convert", "cpu"),
        ("codegen.runtime.prepare", "cpu"),
        ("codegen.targets.cuda.primitives", "cpu"),
        ("ml_dtypes", "cpu"),
        ("codegen.backends.ascend_model", "ascend-model"),
        ("codegen.frameworks.pytorch.node", "cpu"),
    ],
)
def test_while_another_thread_makes_the_first_call(module, backend, tmp_path):
    if "pytorch" in module:
        pytest.importorskip("torch")
    assert python("-c", FORK + DURING_AN_IMPORT, module, backend, cwd=tmp_path) == ""


def test_check_bounds(backend, tmp_path):
    assert "is 7" in python("-c", FORK + CHECKS_ITS_OWN_BOUNDS, backend, cwd=tmp_path)
