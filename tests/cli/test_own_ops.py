"""`explain` and `export` for users' ops, from their declarations alone."""

import copy
import ctypes
import json
import pickle
import re
from pathlib import Path

import numpy as np
import pytest

import codegen
from codegen.backends.cpu import CpuBackend
from codegen.backends.cxx import build_library
from codegen.emit.templates import include_dir
from codegen.extend import Input, Option, OptionKind, register
from codegen.ops import registry
from tests.cli.test_export import HOST_CUDA, INVALID_VALUE, aligned, link_with_nvcc
from tests.commands import copy_package, refusal, stridegen, stridegen_process
from tests.runtime.own_ops import Affine, Join, MoveRows, Stretch

X = np.arange(12, dtype=np.float32)
NEW_OP = """
from codegen.ir.op import Op
from codegen.ir.options import Option, OptionKind
from codegen.ir.view import View

class Head(Op):
    name = "head"
    aliases = ("first",)
    implied_by = "row_count"
    options = (Option("row_count", OptionKind.INTEGER, help="Rows to keep."),)

    def result(self, x, row_count):
        return View.dense(x[:row_count].shape, x.dtype)

    def plan(self, program, out, x, row_count):
        program.copy(out, x[:row_count])

    def reference(self, x, row_count):
        return x[:row_count]

OP = Head()
"""


class Awkward(Stretch):
    """Its names are taken: by general flags, by other ops' flags, and in C++."""

    name = "awkward"
    inputs = ("stream", Input("target"))
    options = (
        Option("offset", OptionKind.INTEGER, 0),
        Option("reps", OptionKind.FLAG, False),
        Option("forward", OptionKind.FLAG, True),
        Option("default", OptionKind.SCALAR, 1),
    )

    def result(self, stream, target, **_):
        return super().result(stream, target)

    def plan(self, program, out, stream, target, offset, reps, forward, default):
        program.notes.append(f"{offset=} {reps=} {forward=}")
        program.copy(out, stream)
        program.copy(out[:1], target[:1])
        program.fill(out[-1:], default)


@pytest.fixture(autouse=True)
def ops(monkeypatch):
    monkeypatch.setattr(registry, "_OPS", dict(registry._OPS))
    monkeypatch.syspath_prepend("restores sys.path")
    return {
        it.name: register(it()) for it in (Affine, Awkward, Join, MoveRows, Stretch)
    }


def explained(call):
    return json.loads(stridegen(f"explain {call} --json"))


def signature_of(source):
    return re.search(r"cudaError_t \w+\((.*), cudaStream_t stream\);", source)[1]


class Exported:
    """An export's host function `f`, on the shim."""

    def __init__(self, source):
        self.library = build_library(source, [HOST_CUDA, include_dir()], ["-O0"])
        self.memory = []

    def place(self, array):
        self.memory.append(memory := aligned(array))
        pointer = ctypes.c_void_p(memory.ctypes.data)
        self.library.allow_memory(pointer, ctypes.c_uint64(memory.nbytes))
        return pointer

    def __call__(self, like, *arguments):
        """Arrays go to the device, and a list of them becomes an array of pointers."""
        out, passed = self.place(np.ones_like(like)), []
        result = self.memory[-1].view(like.dtype).reshape(like.shape)
        for value in arguments:
            if isinstance(value, list):
                value = (ctypes.c_void_p * len(value))(*map(self.place, value))
            passed.append(self.place(value) if isinstance(value, np.ndarray) else value)
        assert self.library.f(out, *passed, None) == 0
        return result


def test_a_new_built_in_op_gets_its_flags_from_its_file(tmp_path):
    package = copy_package(tmp_path / "package")
    (package / "codegen" / "ops" / "head.py").write_text(NEW_OP)
    command = "explain --shape 9,4 --row-count 2 --json"
    plan = json.loads(stridegen_process(command, tmp_path, package=package))
    assert (plan["op"], plan["arrays"]["out"]["shape"]) == ("head", [2, 4])


def test_a_plugin_brings_its_flags_wherever_it_is_named():
    register_it = "from codegen.extend import register\nregister(OP)\nprint('loaded')"
    Path("head.py").write_text(NEW_OP + register_it)
    assert "--row-count" in refusal("explain first --row-count 3 --shape 9")
    text = stridegen("explain first --row-count 3 --shape 9 --plugin head.py")
    assert "head on cuda" in text and "float32 (3,)" in text
    assert text.count("loaded") == 1
    assert "head: Rows to keep." in stridegen("export --help --plugin=head.py")


@pytest.mark.parametrize("target", ["cuda", "ascend"])
@pytest.mark.parametrize(
    ("flags", "args", "kwargs"),
    [
        (
            "join --shape 12 --shape 4 --gap 3 --filler 2.5",
            ([X, X[:4]], 3),
            {"filler": 2.5},
        ),
        ("join --shape 12 --option gap=1", ([X], 1), {}),
        ("move_rows --shape 4,3 --source 2,1", (X.reshape(4, 3), [[0], [1]]), {}),
        (
            "move_rows --shape 12 --source 1,1 --move-rows-target 1,1 --bounds clip",
            (X, [[0]]),
            {"target": [[1]], "bounds": "clip"},
        ),
        ("stretch --shape 12 --value -3", (X, -3), {}),
        (
            "stretch --shape 12 --value-shape 1 --value-dtype int8",
            (X, np.ones(1, "b")),
            {},
        ),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_python_and_the_command_line_agree(flags, args, kwargs, target, ops):
    backend = {"cuda": "cpu", "ascend": "ascend-model"}[target]
    plan = codegen.explain(ops[flags.split()[0]], *args, **kwargs, backend=backend)
    count = plan["platform"].get("multiprocessors")
    flags += f" --multiprocessors {count}" if count else " --target ascend"
    assert plan["launches"] and explained(flags) == plan
    assert stridegen(f"export {flags}") == plan.export()


def test_explain_gives_the_launches_of_the_real_call(ops, monkeypatch):
    launched = []
    monkeypatch.setattr(CpuBackend, "launch", lambda _, it, *__: launched.append(it))
    x = X.copy()
    arguments = {"parts": [x[5:], [1.0, 2.0]], "gap": 1, "filler": 3, "out": x[:11]}
    plan = codegen.explain("join", **arguments)
    assert launched == []
    assert list(plan["arrays"]) == ["out", "parts[0]", "parts[1]"]
    assert any("parts[0] overlaps the destination" in note for note in plan["notes"])
    ops["join"](**arguments)
    assert [it["kernel"] for it in plan["launches"]] == [
        it.spec.name for it in launched
    ]


def test_a_scalar_shows_as_its_number_or_else_its_name():
    def terms(flags):
        return explained(f"affine --shape 8 {flags}")["launches"][-1]["fields"]["terms"]

    assert terms("--scale 0.5 --less inf") == [0.5, "-inf"]
    assert terms("") == ["scale", "less"]


def test_an_explanation_pickles_and_copies(ops):
    plan = codegen.explain(ops["affine"], X, 2)
    assert pickle.loads(pickle.dumps(plan)) == copy.deepcopy(plan) == plan
    with pytest.raises(ValueError, match="explain again"):
        copy.deepcopy(plan).export()


def test_a_taken_name_gets_the_ops_name_before_it():
    flags = "--offset 4 --awkward-offset 7 --awkward-reps --awkward-target 2"
    plan = explained(f"awkward --shape 8 {flags} --no-forward")
    assert "offset=7 reps=True forward=False" in plan["notes"]
    assert plan["arrays"]["stream"]["offset"] == 4
    assert plan["arrays"]["target"]["shape"] == [2]
    assert "offset=0 reps=False forward=True" in explained("awkward --shape 8")["notes"]


def test_names_that_cxx_has_taken_are_exported():
    run = Exported(stridegen("export awkward --shape 3 --name f"))
    assert run(X[:3], X[:3], X[5:8], np.float32(9).tobytes()).tolist() == [5, 1, 9]


@pytest.mark.parametrize("dtype", ["uint8", "float16", "float32", "complex128"])
def test_a_list_and_a_filled_scalar_are_parameters(dtype):
    flags = f"--shape 5 --shape 0 --shape 12 --slice ::-1 --gap 2 --dtype {dtype}"
    source = stridegen(f"export join {flags} --name f")
    assert (
        signature_of(source)
        == "void* out, const void* const* parts, const void* filler"
    )
    assert f"filler: in host memory, one {dtype} item" in source
    parts = [X[:size].astype(dtype) for size in (5, 0, 12)]
    filler = np.array(7 - 2j if "complex" in dtype else 7.25).astype(dtype)
    wanted = Join().reference([x[::-1] for x in parts], 2, filler)
    run = Exported(source)
    assert run(wanted, parts, filler.tobytes()).tolist() == wanted.tolist()
    assert run.library.f(run.place(wanted), None, b"", None) == INVALID_VALUE


def test_a_scalar_is_a_parameter_of_its_fields_type(ops):
    source = codegen.explain(ops["affine"], X, 100, less=0.1).export("f")
    assert (
        signature_of(source)
        == "void* out, const void* x, float scale, signed char extra"
    )
    assert "baked in, for less = 0.1." in source
    run = Exported(source)
    for scale, extra in ((2, -3), (0.5, 4)):
        got = run(X, X, ctypes.c_float(scale), ctypes.c_int8(extra))
        assert got.tolist() == Affine().reference(X, scale, 0.1, extra).tolist()


def test_an_infinite_number_is_baked_in():
    run = Exported(stridegen("export affine --shape 12 --less inf --name f"))
    assert (run(X, X, ctypes.c_float(1), ctypes.c_int8(0)) == -np.inf).all()


def test_several_inputs_are_exported():
    flags = "--shape 4,3 --source 2,1 --move-rows-target 2,1 --bounds drop"
    source = stridegen(f"export move_rows {flags} --name f")
    scratch = np.ones(int(re.search(r"scratch: (\d+) bytes", source)[1]), np.uint8)
    x, rows = X.reshape(4, 3), np.array([[3], [1]])
    got = Exported(source)(x, x, rows, rows - 1, scratch)
    assert got.tolist() == MoveRows().reference(x, rows, rows - 1, "drop").tolist()


@pytest.mark.parametrize("bounds", ["raise", "defer", "drop", "clip"])
def test_the_plan_decides_whether_there_is_a_fault_record(bounds):
    class Fixed(MoveRows):
        def plan(self, program, out, x, source, target, **_):
            super().plan(program, out, x, source, target, bounds)

    source = codegen.explain(register(Fixed()), X, [[1]], bounds="drop").export()
    assert signature_of(source).endswith("fault") == (bounds in ("raise", "defer"))


def test_an_ascend_export_has_its_scalar_baked_in():
    source = stridegen("export stretch --shape 12 --value 2.5 --target ascend")
    out = aligned(X)
    codegen.AscendModel().run(source, out)
    assert out.view(np.float32).tolist() == [2.5] * 12


def test_nvcc_takes_lists_and_scalars_without_warnings():
    calls = {
        "joined": ("join --shape 5 --shape 12 --gap 2", None, None),
        "scaled": ("affine --shape 12 --less nan", None, None),
    }
    assert b"scaled" in link_with_nvcc(calls, "-arch=sm_90").read_bytes()


class NeedsLess(Affine):
    options = (Option("less", OptionKind.SCALAR), *Affine.options[::2])


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("explain move_rows --shape 4", "move_rows needs --source"),
        ("explain join --shape 4 --gap 1.5", "gap is 1.5; pass an integer"),
        ("explain join --shape 4 --filler x", "filler is 'x'; use a number"),
        ("explain join --shape 4 --option gaps=1", "did you mean 'gap'?"),
        ("explain tile --shape 4 --reps 2 --gap 1", "--gap does not apply to tile"),
        ("explain awkward --shape 4 --option reps=maybe", "use true or false"),
        ("explain stretch --shape 4 --value 1 --value-shape 4", "give one"),
        ("explain stretch --shape 4 --value-dtype int8", "needs --value-shape"),
        ("explain affine --shape 4 --scale 1 --less 1 --extra 300", "cannot hold"),
        ("export affine --shape 4", "maps less through Python"),
        ("export stretch --shape 4 --target ascend", "no host function to take value"),
    ],
)
def test_refusals(command, message):
    register(NeedsLess())
    assert message in refusal(command)
