"""What a fresh process loads, and when."""

import subprocess
import sys
from pathlib import Path

import pytest

import codegen

FRAMEWORKS = {"cupy", "dask", "jax", "torch"}


def modules_after(code):
    script = f"import sys, codegen\n{code}\nprint(*sys.modules)"
    root = Path(codegen.__file__).parent.parent
    output = subprocess.check_output(
        [sys.executable, "-c", script], cwd=root, text=True
    )
    return set(output.split())


def test_import_loads_no_framework_and_no_generator():
    slow = {
        "jinja2",
        "ml_dtypes",
        "click",
        "rich",
        "codegen.targets",
        "codegen.backends.base",
    }
    assert not modules_after("pass") & (FRAMEWORKS | slow)


def test_compiling_the_first_call_is_for_good_and_leaves_lazy_modules_asleep():
    """CuPy has some, and one that wakes changes sys.modules under the compiler."""
    pytest.importorskip("torch")
    code = """import torch, types
run = torch.compile(lambda x: codegen.tile(x, 2), fullgraph=True, backend="eager")
assert run(torch.arange(2)).tolist() == [0, 1, 0, 1]
with torch.compiler.set_stance("fail_on_recompile"):
    run(torch.arange(2))
assert "codegen.frameworks.pytorch.operators" in sys.modules
torch.compiler.reset()

class Lazy(types.ModuleType):
    def __getattribute__(self, name):
        if name == "__class__":
            sys.modules["woken"] = sys
        return super().__getattribute__(name)

sys.modules["lazy"] = Lazy("lazy")
run(torch.arange(2))"""
    assert "woken" not in modules_after(code)


def test_call_on_a_numpy_dtype_does_not_wait_for_ml_dtypes():
    assert "ml_dtypes" not in modules_after("codegen.tile([1, 2], 2)")


def test_call_on_the_host_loads_no_framework():
    assert not modules_after("codegen.tile([1, 2], 2)") & FRAMEWORKS
