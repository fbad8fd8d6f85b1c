"""The tutorial's op, from outside the package. test_docs.py runs its commands."""

import json
import runpy

import numpy as np
import pytest

import codegen
from codegen import extend
from codegen.ops import registry
from tests.commands import ROOT, refusal, stridegen, stridegen_process
from tests.pages import save_files

BUILD = "build --plugin roll.py --op roll --rank 2 --dtype float32 --cpu"


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    save_files(ROOT / "docs" / "adding-an-op.md", tmp_path)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(registry, "_OPS", dict(registry._OPS))
    monkeypatch.syspath_prepend(tmp_path / "restores sys.path")
    return tmp_path


@pytest.fixture
def roll(folder):
    return runpy.run_path(str(folder / "roll.py"))["roll"]


def edit(path, old, new):
    assert old in path.read_text()
    path.write_text(path.read_text().replace(old, new))


def test_it_is_built_and_verified(folder):
    stridegen(f"{BUILD} --report report.json")
    (kernel,) = json.loads((folder / "report.json").read_text())["kernels"]
    assert (kernel["name"], kernel["cases"], kernel["ok"]) == ("roll_b4_r2", 3, True)
    (entry,) = json.loads((folder / "generated/manifest.json").read_text())["kernels"]
    assert "from roll.j2" in (folder / "generated" / entry["file"]).read_text()


def test_a_module_name_before_the_command(folder):
    assert "roll_b4_r2" in stridegen_process("--plugin roll list --op roll", folder)


def test_its_function(roll, backend):
    x = np.arange(35, dtype=np.float32).reshape(5, 7)
    expected = np.roll(x, (2, -10), (0, 1))
    assert np.array_equal(roll(x, shifts=(2, -10), backend=backend), expected)
    assert roll(x[:0], shifts=(1, 1), backend=backend).shape == (0, 7)
    assert roll(x, shifts=(2, -10), out=x, backend=backend) is x
    assert np.array_equal(x, expected)


def test_explain_takes_its_function(roll):
    plan = codegen.explain(roll, np.zeros((50, 7), np.int16), shifts=(1, 2))
    assert [(k["kernel"], k["blocks"]) for k in plan["launches"]] == [("roll_b2_r2", 2)]


def test_bad_calls(roll):
    x = np.zeros((2, 3))
    with pytest.raises(ValueError, match="one for each axis"):
        roll(x, shifts=(1,))
    with pytest.raises(TypeError, match=r"shifts\[1\] is 1.5; pass an integer"):
        roll(x, [1, 1.5])
    with pytest.raises(NotImplementedError, match="only CUDA kernels"):
        roll(x, shifts=(1, 1), backend="ascend-model")
    assert "no kernel for ascend" in refusal(
        "explain roll --shape 2,3 --option shifts=1,1 --target ascend"
    )


def test_registering_again_takes_up_an_edited_template(roll, folder):
    x = np.arange(6, dtype=np.float32).reshape(2, 3)
    assert not np.array_equal(roll(x, shifts=(1, 1)), x)
    edit(folder / "roll.j2", "p.shift[{{ axis }}]", "0")
    unshifted = runpy.run_path(str(folder / "roll.py"))["roll"]
    assert np.array_equal(unshifted(x, shifts=(1, 1)), x)


@pytest.mark.parametrize(
    ("file", "old", "new", "status", "message"),
    [
        ("roll.j2", "+ p.shift", "+ 2 * p.shift", 1, "first wrong element [0, 0]"),
        ("roll.j2", "p.items", "p.itmes", 1, "itmes"),
        ("roll.j2", "spec.threads", "spec.thread", 2, "roll.j2:6: "),
        ("roll.j2", "{% endfor %}", "{% endif %}", 2, "roll.j2:12: "),
        ("roll.py", "np.roll(", "np.rol(", 1, "AttributeError at "),
        ("roll.py", "import numpy", "import nunpy", 2, "roll.py:4: No module named"),
        ("roll.py", "def reference", "def referee", 2, "Roll has no `reference`"),
        ("roll.py", "Roll())", "Roll)", 2, "pass an instance"),
        ("roll.py", 'name = "roll"', 'name = "tile"', 2, "'tile' is built in"),
        ("roll.py", 'name = "roll"', 'name = "a b"', 2, "not a plain name"),
        ("roll.py", '"roll_b', '"roll();_b', 2, "not a plain name"),
        ("roll.py", '= "items"', '= "../items"', 2, "not a plain name"),
        ("roll.py", '"dst", "src"', '"dst", "*src"', 2, "not a plain name"),
    ],
)
def test_mistakes_are_named(folder, file, old, new, status, message):
    edit(folder / file, old, new)
    assert message in stridegen(BUILD, status)
    assert (folder / "generated").exists() == (status == 1)


@pytest.mark.parametrize(
    ("plugin", "message"),
    [
        ("absent.py", "there is no file absent.py"),
        ("absent.ops", "there is no module absent.ops"),
        ("'roll; ls'", "neither a .py file nor a module name"),
    ],
)
def test_plugins_that_do_not_exist(plugin, message):
    assert message in refusal(f"list --plugin {plugin}")


def test_the_docs_name_the_whole_public_surface():
    page = (ROOT / "docs" / "adding-an-op.md").read_text()
    assert [name for name in extend.__all__ if name not in page] == []
