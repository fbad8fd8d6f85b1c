"""`build` verifies each op, not only each kernel."""

import json
import re

import pytest

from codegen.emit.host.planner import planner
from codegen.extend import Case, View, dtypes, register
from codegen.ir.matrix import Matrix
from codegen.ops import contiguous, registry, tile
from codegen.verify.matrix import Tools, find_tools
from codegen.verify.ops import verify_ops
from tests.commands import refusal, stridegen
from tests.runtime.own_ops import Join, MoveRows

IMPOSTOR = """
from codegen.extend import Op, View, register
from codegen.ops.registry import kernels_of
from codegen.ir.matrix import Matrix

class Impostor(Op):
    name = "impostor"

    def specs(self, matrix):
        return [kernel.spec for kernel in kernels_of(Matrix(ops=("copy",)))]

    def result(self, x):
        return View.dense(x.shape, x.dtype)

    def plan(self, program, out, x):
        pass

    def reference(self, x):
        raise RuntimeError("never run")

register(Impostor())
"""
NARROW = "--target cuda --rank 2 --dtype complex128 --cpu"


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(registry, "_OPS", dict(registry._OPS))
    monkeypatch.syspath_prepend(tmp_path / "restores sys.path")
    return tmp_path


def results_of(name, tools=None, targets=()):
    matrix = Matrix(ops=(name,), targets=targets)
    return list(verify_ops(matrix, registry.kernels_of(matrix), tools or Tools()))


@pytest.mark.parametrize("op", registry.BUILT_IN, ids=lambda op: op.name)
def test_every_case_of_a_built_in_op_passes_on_both_targets(op):
    count = len(list(op.cases()))
    assert [(r.ran_on, r.cases, r.errors) for r in results_of(op.name)] == [
        ("cpu", count, []),
        ("ascend-model", count, []),
    ]


@pytest.mark.gpu
@pytest.mark.parametrize("op", registry.BUILT_IN, ids=lambda op: op.name)
def test_built_in_op_on_the_gpu(op):
    (result,) = results_of(op.name, find_tools()[0], ("cuda",))
    assert (result.ran_on, result.errors, result.ok) == ("gpu", [], True)


def test_a_wrong_plan_over_right_kernels_fails(monkeypatch):
    def plan(self, program, out, x, *factors, **_):
        program.copy(out[::-1], x)

    planner()  # translated while the plan is still a rule
    monkeypatch.setattr(contiguous.Contiguous, "plan", plan)
    printed = stridegen(f"build --op contiguous {NARROW}", 1)
    assert "FAILED op contiguous on cuda: case 'permuted': first wrong" in printed
    assert "0 of 1 ops verified" in printed
    assert re.search(r"\n([1-9]\d*) of \1 kernels verified", printed)


def test_an_op_with_no_kernels_is_verified_and_emits_nothing(folder):
    register(Join()), register(MoveRows())
    printed = stridegen("build --op join,move_rows --cpu --report report.json")
    assert "2 of 2 ops verified, on cpu and ascend-model" in printed
    report = json.loads((folder / "report.json").read_text())
    assert (report["format"], report["kernels"]) == (1, [])
    assert [(r["name"], r["target"], r["cases"], r["ok"]) for r in report["ops"]] == [
        (name, target, 2, True)
        for name in ("join", "move_rows")
        for target in ("cuda", "ascend")
    ]
    assert not (folder / "generated").exists()
    assert "selects no kernel to emit" in refusal("build --op join --emit-only")


@pytest.mark.parametrize("selection", ["--op impostor", ""])
def test_the_kernels_of_another_op_do_not_vouch_for_it(folder, selection):
    (folder / "impostor.py").write_text(IMPOSTOR)
    filters = f"{selection} {NARROW} --tiling-key strided"
    printed = stridegen(f"build --plugin impostor.py {filters}", 1)
    assert "no case calls impostor" in printed and "0 of 1 ops verified" in printed


X = View.dense([4], dtypes.FLOAT32)


@pytest.mark.parametrize(
    ("members", "message"),
    [
        ({"reference": lambda *_, **__: 1 / 0}, "ZeroDivisionError at "),
        ({"plan": lambda *_, **__: None}, "first wrong element [0]"),
        ({"cases": lambda _: ()}, "give it a `cases` method"),
        ({"cases": lambda _: [Case("a", "copy", (X,))]}, "calls 'copy' instead"),
        ({"cases": lambda _: [Case("a", "join", (X, X))]}, "give a tuple of parts"),
        ({"cases": lambda _: [Case("a", "join", (X,))]}, "pass a list or a tuple"),
    ],
)
def test_mistakes_fail(members, message):
    register(type("Wrong", (Join,), members)())
    assert message in stridegen("build --op join --target cuda --cpu", 1)


def test_a_target_that_takes_no_case_is_not_a_pass():
    class OnlyCuda(Join):
        def plan(self, program, *args, **options):
            if program.target.name != "cuda":
                raise NotImplementedError
            super().plan(program, *args, **options)

    register(OnlyCuda())
    assert [(r.target, r.ok) for r in results_of("join")] == [("cuda", True)]
    printed = stridegen("build --op join --target ascend --cpu", 1)
    assert "none of its cases can be planned for ascend" in printed


def test_built_in_kernels_keep_their_op_when_its_name_is_taken(monkeypatch):
    class Tile(Join):
        name = "tile"

    monkeypatch.setattr(tile.Tile, "reserves_name", False)
    register(Tile())
    filters = "--op contiguous --target ascend --tiling-key 1001 --cpu"
    assert "1 of 1 kernels verified" in stridegen(f"build {filters}")
