"""What a user's op gets from its declarations."""

import inspect
import struct
from dataclasses import dataclass

import numpy as np
import pytest

import codegen
from codegen.extend import Input, Op, Option, OptionKind, View, dtypes, register
from codegen.ops import registry, tile
from codegen.runtime import direct
from tests.runtime.own_ops import Affine, AffineSpec, Join, MoveRows, Stretch

BACKENDS = ["cpu", "ascend-model", pytest.param("cuda", marks=pytest.mark.gpu)]
X = np.arange(6, dtype=np.float32)


@pytest.fixture(autouse=True)
def own_registry(monkeypatch):
    monkeypatch.setattr(registry, "_OPS", dict(registry._OPS))


def test_signatures():
    assert [str(inspect.signature(register(op))) for op in (Join(), MoveRows())] == [
        "(parts, gap=0, *, filler=0, out=None, backend=None)",
        "(x, source, *, target=None, bounds='raise', out=None, backend=None)",
    ]
    with pytest.raises(TypeError, match=r"join\(\) got an unexpected keyword"):
        register(Join())([X], gaps=1)


@pytest.mark.parametrize("backend", BACKENDS)
def test_primitives_on_every_backend(backend):
    join, move_rows = register(Join()), register(MoveRows())
    joined = join([X[:2], X[::-2]], 1, filler=-7, backend=backend)
    assert joined.tolist() == [0, 1, -7, 5, 3, 1, -7]
    x = X.reshape(3, 2)
    moved = move_rows(x, [[2], [1]], target=[[1], [-1]], backend=backend)
    assert moved.tolist() == [[0, 1], [6, 8], [6, 8]]
    assert move_rows(x, [[2], [1]], backend=backend)[0].tolist() == [6, 9]
    with pytest.raises(IndexError, match="is 3, out of range"):
        move_rows(x, [[3]], backend=backend)


def test_lists_of_each_kind_of_array(kind):
    join, x = register(Join()), kind.put(X)
    assert kind.get(join([x[4:], x[:1]])).tolist() == [4, 5, 0]
    assert kind.get(join((x[4:],))).tolist() == [4, 5]
    assert kind.get(join([x[4:], x[:0], [9.0]])).tolist() == [4, 5, 9]
    assert join([x[4:], x[:4]], out=x) is x
    assert kind.get(x).tolist() == [4, 5, 0, 1, 2, 3]


def test_lazy_tensors_in_a_list():
    torch = pytest.importorskip("torch")
    x = torch.tensor([1j])
    assert register(Join())([x, x.conj()]).tolist() == [1j, -1j]


@pytest.mark.parametrize(
    ("parts", "options", "error", "message"),
    [
        (X, {}, TypeError, "parts is a ndarray; pass a list or a tuple"),
        ([], {}, ValueError, "join got no array in parts; pass at least one"),
        ([X, "ab"], {}, TypeError, r"parts\[1\] is a str"),
        ([X, None], {}, TypeError, r"parts\[1\] is a NoneType"),
        ([X, [[1], []]], {}, ValueError, r"parts\[1\] is .* ragged"),
        ([X], {"filler": "0"}, TypeError, "filler is '0'; pass a number"),
        ([X], {"filler": None}, TypeError, "filler is None; pass a number"),
        ([X], {"gap": 1.0}, TypeError, "gap is 1.0; pass an integer"),
        ([X], {"gap": 1, "filler": 1j}, TypeError, "imaginary part"),
    ],
)
def test_bad_calls(parts, options, error, message):
    with pytest.raises(error, match=message):
        register(Join())(parts, **options)


def test_a_new_value_costs_no_plan(kind):
    affine, x = register(Affine()), kind.put(X)
    for scale, less, extra in [(2, 0.5, 1), (-0.25, 3, -128), (np.float32(4), 0, 0)]:
        got = kind.get(affine(x, scale, less, extra=extra))
        assert got.tolist() == (X * scale - less + extra).tolist()
    assert len(direct._plans) == 1


@pytest.mark.parametrize("backend", BACKENDS)
@pytest.mark.parametrize("dtype", ["uint8", "float16", "int64", "complex128"])
def test_fill_from_a_run_time_number(backend, dtype):
    stretch, x = register(Stretch()), np.zeros(70, dtype)
    for value in (3, True, 2.0, 1 + 2j if x.dtype.kind == "c" else 9):
        assert (stretch(x, value, backend=backend) == value).all()
        assert (stretch(x[:9], value, out=x[:18:2], backend=backend) == value).all()
    assert len(direct._plans) == 2
    assert (stretch(x, np.ones(1, dtype), backend=backend) == 1).all()


@pytest.mark.parametrize("bad", [{"extra": 128}, {"extra": 0.5}, {"less": 1e39}])
def test_a_number_that_does_not_fit_changes_nothing(kind, bad):
    out = kind.put(X)
    with pytest.raises(ValueError, match=r"AffineParams\.\w+ is \w+ and cannot hold"):
        register(Affine())(kind.put(X), 1, out=out, **bad)
    assert kind.get(out).tolist() == X.tolist()


@pytest.mark.parametrize("use", [bool, float, lambda n: n == 0, lambda n: 2 * n])
def test_a_plan_cannot_depend_on_a_run_time_scalar(use):
    class Peeking(Join):
        def plan(self, program, out, parts, gap, filler):
            use(filler)

    with pytest.raises(TypeError, match="filler is a run-time scalar"):
        register(Peeking())([X])


def test_own_kernel_is_refused_on_another_target():
    with pytest.raises(NotImplementedError, match="only CUDA kernels"):
        register(Affine())(X, 1, backend="ascend-model")


class Spell(Op):
    """The text of an option, which shows whose plan ran."""

    name = "spell"

    def result(self, x, value):
        return View.dense([len(repr(value))], dtypes.UINT8)

    def plan(self, program, out, x, value):
        for at, letter in enumerate(repr(value).encode()):
            program.fill(out[at : at + 1], letter)

    reference = None


def test_options_that_compare_equal_have_their_own_plans():
    spell = register(Spell())
    ones = [1, 1.0, True, 1 + 0j, np.float32(1), np.int8(1), (1,), (1.0,), ((True,),)]
    for value in [*ones, ((1,),), 0.0, -0.0, 0j, -0j, frozenset([0]), frozenset([0.0])]:
        assert spell(X, value=value).tobytes().decode() == repr(value)


def test_options_that_are_not_declared_are_hashable_and_by_name():
    spell = register(Spell())
    with pytest.raises(TypeError, match="options by name"):
        spell(X, 1)
    with pytest.raises(TypeError, match=r"value is \[1\]; pass a string"):
        spell(X, value=[1])


def test_declared_float_keeps_the_sign_of_zero():
    class SpellFloat(Spell):
        options = (Option("value", OptionKind.FLOAT),)

    spell = register(SpellFloat())
    assert [spell(X, n).tobytes() for n in (0.0, -0.0, 2)] == [b"0.0", b"-0.0", b"2.0"]


def test_specs_that_compare_equal_have_their_own_kernels(tmp_path, backend):
    (tmp_path / "constant.j2").write_text(
        '{% from "cuda/macros.j2" import signature %}{{ signature(spec) }}'
        "{ if (!threadIdx.x) store(dst, bit_cast<Word<4>>(f32({{ spec.value }}))); }"
    )

    @dataclass(frozen=True, kw_only=True)
    class ConstantSpec(AffineSpec):
        template = tmp_path / "constant.j2"
        buffers = ("dst",)
        value: float

        @property
        def name(self):
            return f"constant_{np.float32(self.value).tobytes().hex()}"

    class Constant(Spell):
        def result(self, x, value):
            return View.dense([], dtypes.FLOAT32)

        def plan(self, program, out, x, value):
            spec = ConstantSpec(rank=1, dtype=out.dtype, value=value)
            program.launch(spec, 1, out.pointer, extra=0, terms=(), items=0, strides=())

    constant = register(Constant())
    zeros = [constant(X, value=value, backend=backend) for value in (0.0, -0.0)]
    assert np.signbit(zeros).tolist() == [False, True]


def test_an_op_need_not_be_hashable():
    class Comparable(Join):
        def __eq__(self, other):
            return isinstance(other, Join)

    assert register(Comparable())([X]).tolist() == X.tolist()


def test_it_may_take_the_name_of_a_later_built_in(monkeypatch):
    class Tile(Join):
        name = "tile"

    with pytest.raises(ValueError, match="'tile' is built in"):
        register(Tile())
    monkeypatch.setattr(tile.Tile, "reserves_name", False)
    own = register(Tile())
    assert own([X[:2]], 1).tolist() == [0, 1, 0]
    assert codegen.tile(X[:2], 2).tolist() == [0, 1, 0, 1]
    assert registry.find_op("tile") is own.op
    assert registry.find_op("tile", built_in=True) is tile.OP


INTEGER = OptionKind.INTEGER


@pytest.mark.parametrize(
    ("members", "message"),
    [
        ({"options": ("gap",)}, "give a tuple of Option"),
        ({"options": Option("gap", INTEGER)}, "give a tuple of Option"),
        ({"options": (Option("gap", int),)}, "give a tuple of Option"),
        ({"options": (Option("a b", INTEGER),)}, "not a plain name"),
        ({"options": (Option("lambda", INTEGER),)}, "'lambda' is a keyword"),
        ({"options": (Option("parts", INTEGER),)}, "names two arguments"),
        ({"options": (Option("out", INTEGER),)}, "names two arguments"),
        ({"options": (Option("a", INTEGER, 0.5),)}, "a is 0.5; pass an integer"),
        ({"options": (Option("a", OptionKind.CHOICE),)}, "no `choices`"),
        ({"options": (Option("a", INTEGER, 0), Option("b", INTEGER))}, "b has no def"),
        ({"inputs": Input("x")}, "give a tuple of names"),
        ({"inputs": (Input("x", typed_like="y"), "y")}, "name an earlier input"),
        ({"inputs": (Input("x", optional=True),), "options": None}, "declare `opt"),
    ],
)
def test_mistaken_declarations(members, message):
    with pytest.raises((TypeError, ValueError), match=message):
        register(type("Wrong", (Join,), members)())
    assert "join" not in registry.op_names()


def test_explain_shows_the_values():
    plan = codegen.explain(register(Affine()), X, 2.5, 1)
    assert plan["launches"][-1]["fields"]["terms"] == [2.5, -1]
    fill = codegen.explain(register(Stretch()), X, 1.0)["launches"][0]
    assert fill["fields"]["pattern"][0] == struct.unpack("I", struct.pack("f", 1))[0]
