"""PyTorch's private names: where they are kept, and that none is needed."""

import re

import pytest

from tests.commands import ROOT, python

pytest.importorskip("torch")

# PyTorch needs the names itself, so they are hidden from our module alone.
WITHOUT_PRIVATE_NAMES = """
import operator, torch

def missing(path):
    raise AttributeError(path)

real, operator.attrgetter = operator.attrgetter, missing
from codegen.frameworks.pytorch import private
operator.attrgetter = real
assert private.dispatch_modes() == 1

import codegen
x = torch.arange(3.0, dtype=torch.float64).requires_grad_()
def function(x):
    return codegen.tile(codegen.gather_nd(x, [[2], [2]]), 2)
assert torch.autograd.gradcheck(function, x, check_forward_ad=True)
with torch.device("cpu"), torch.no_grad():
    codegen.copy(x, 5)
print(function(x).tolist(), x._version)
"""
TOO_OLD = """
import torch, codegen
torch.__version__ = type(torch.__version__)("2.4.1+cu121")
x = torch.zeros(2)
try:
    codegen.copy(x, 1)
except ImportError as error:
    print(error, x.tolist(), codegen.tile([1], 2))
"""


def test_they_are_in_one_module():
    private = re.compile(r"\b(torch|forward_ad)(\.\w+)*\._[a-zA-Z]")
    using = {
        path.name
        for path in (ROOT / "codegen").rglob("*.py")
        if private.search(re.sub(r'"[^"\n]*"', "", path.read_text()))
    }
    assert using <= {"private.py"}


def test_each_has_a_public_way_round(tmp_path):
    printed = python("-c", WITHOUT_PRIVATE_NAMES, cwd=tmp_path)
    assert printed.strip() == "[5.0, 5.0, 5.0, 5.0] 1"


def test_old_release_is_refused_before_anything_is_written(tmp_path):
    printed = python("-c", TOO_OLD, cwd=tmp_path).strip()
    assert printed == "PyTorch is 2.4.1+cu121; install 2.6 or later [0.0, 0.0] [1 1]"
