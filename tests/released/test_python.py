"""The released names, their signatures, and their pickles."""

import inspect
import pickle
import pkgutil
import re
from inspect import Parameter

import pytest

import codegen
from tests.commands import python
from tests.released import FROZEN

# A default of ... stands for one that is no literal.
NAMES = dict(re.findall(r"([^(\n]+)(.*)", (FROZEN / "names.txt").read_text()))
FUNCTIONS = [
    "check_bounds",
    "contiguous",
    "copy",
    "gather_nd",
    "scatter_nd",
    "scatter_nd_add",
    "strided_slice",
    "tile",
]
VARIADIC = (Parameter.VAR_POSITIONAL, Parameter.VAR_KEYWORD)


def test_every_name_imports():
    assert [name for name in NAMES if pkgutil.resolve_name(name) is None] == []
    top_level = {name[8:] for name in NAMES if re.fullmatch(r"codegen:\w+", name)}
    assert top_level <= {*codegen.__all__}


def test_importing_the_operators_module_registers_them(tmp_path):
    pytest.importorskip("torch")
    program = "import codegen.runtime.pytorch.operators, torch"
    program += "; print(torch.ops.stridegen.gather_nd.default)"
    assert "stridegen.gather_nd.default" in python("-c", program, cwd=tmp_path)


@pytest.mark.parametrize("name", [name for name in NAMES if NAMES[name]])
def test_a_signature_takes_every_released_call(name):
    released = inspect.signature(eval(f"lambda {NAMES[name][1:-1]}: None")).parameters
    current = inspect.signature(pkgutil.resolve_name(name)).parameters
    for place, old in enumerate(released.values()):
        if old.kind in VARIADIC:
            assert old.kind in [new.kind for new in current.values()]
            continue
        new = current[old.name]
        assert new.kind in (old.kind, Parameter.POSITIONAL_OR_KEYWORD)
        if old.kind is not Parameter.KEYWORD_ONLY:
            assert list(current).index(old.name) == place
        if old.default is not Parameter.empty:
            assert new.default is not Parameter.empty
            assert old.default in (..., new.default)
    for new in current.values():
        is_optional = new.default is not Parameter.empty or new.kind in VARIADIC
        assert is_optional or new.name in released


@pytest.mark.parametrize("name", FUNCTIONS)
def test_a_function_pickles_and_its_released_pickle_loads(name):
    function = getattr(codegen, name)
    assert pickle.loads(pickle.dumps(function)) is function
    assert pickle.loads(f"ccodegen.runtime.api\n{name}\n.".encode()) is function


def test_a_backend_pickles():
    model = codegen.AscendModel(codegen.AscendPlatform(cores=3))
    assert pickle.loads(pickle.dumps(model)) == model
