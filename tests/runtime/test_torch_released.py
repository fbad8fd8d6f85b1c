"""The operators as the first release had them, and a program that it exported."""

import importlib

import pytest

from tests.commands import ROOT

torch = pytest.importorskip("torch")

RELEASED = ROOT / "tests" / "released"


@pytest.fixture
def ops():
    return importlib.import_module("codegen.runtime.pytorch.operators").OPS


@pytest.mark.parametrize("schema", (RELEASED / "schemas.txt").read_text().splitlines())
def test_schema(ops, schema):
    name = schema.removeprefix("stridegen::").partition("(")[0]
    assert str(getattr(ops, name).default._schema) == schema


@pytest.mark.skipif(torch.__version__ < "2.13", reason="saved by PyTorch 2.13")
def test_exported_program_loads_and_runs(ops):
    program = torch.export.load(RELEASED / "program.pt2")
    used = {
        str(node.target).split(".")[1]
        for node in program.graph.nodes
        if "stridegen" in str(node.target)
    }
    assert len(used) == 9  # every released operator
    result = program.module()(torch.arange(4.0).reshape(2, 2), torch.tensor([[2], [0]]))
    assert result.tolist() == [
        [-1.5, 2, 0, 6],
        [-1.5, 2, 0, 6],
        [-1.5, 7, 7, 7],
        [-1.5, 0, 0, 2],
    ]
