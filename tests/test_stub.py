"""Type checkers see the derived functions."""

import pytest

from tests.commands import ROOT

USER = """
import codegen
from codegen import KernelTrap, tile

tile([1], 2, order="F", backend=codegen.AscendModel())
codegen.strided_slice([1], [0], (1,), begin_mask=1)
codegen.tile([1], 2.5)
codegen.scatter_nd([1], [[0]], 1, reduce="sum")
codegen.gather_nd([1], [[0]], 0, "drop")
codegen.tlie([1], 2)
"""


def test_the_stub_is_up_to_date():
    stub = pytest.importorskip("scripts.stub")  # it needs black
    assert stub.STUB.read_text() == stub.stub_text(), "run `python -m scripts.stub`"


def test_mypy_finds_the_wrong_calls_and_no_others(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("MYPYPATH", str(ROOT))
    # The stub alone is read, which is quick.
    settings = "[mypy]\nfollow_imports = skip\n[mypy-codegen]\nfollow_imports = silent"
    (tmp_path / "mypy.ini").write_text(settings)
    printed, _, _ = pytest.importorskip("mypy.api").run(["-c", USER])
    errors = [line for line in printed.splitlines() if ": error:" in line]
    assert [line.split(":")[1] for line in errors] == ["7", "8", "9", "10"], printed
