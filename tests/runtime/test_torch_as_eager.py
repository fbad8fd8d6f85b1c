"""A compiled call gives the bits of the eager one, or its error."""

import math
import random
import re

import pytest

import codegen
from tests.proof.rounds import ROUNDS

torch = pytest.importorskip("torch")
forward_ad = torch.autograd.forward_ad

DTYPES = [
    *("bool", "int8", "uint8", "int16", "int32", "int64", "uint64", "float16"),
    *("bfloat16", "float32", "float64", "complex64", "float8_e4m3fn"),
]
NUMBERS = [
    *(True, 0, 1, -1, 255, 256, 2**24 + 2**16 + 1, 2**53 + 1, 2**63 + 1, 2**70),
    *(-0.0, 0.1, -2.5, 1 + 2**-8 + 2**-30, 1 + 2**-11 + 2**-30, 1e10, 1e300),
    *(math.inf, math.nan, 1 - 2j),
]
VIEWS = {
    "whole": lambda t: t,
    "transposed": lambda t: t.T,
    "conjugate": lambda t: t.conj(),
    "negative": lambda t: t.conj().imag if t.is_complex() else t,
    "real": lambda t: t.real,
}


@pytest.fixture(autouse=True)
def fresh_compiler():
    torch.compiler.reset()


def compiled(function, backend="aot_eager", **keywords):
    return torch.compile(function, fullgraph=True, backend=backend, **keywords)


def square(dtype, device, start=1):
    values = torch.arange(start, start + 9.0).reshape(3, 3)
    dtype = getattr(torch, dtype)
    return (values * (1 + 2j) if dtype.is_complex else values).to(dtype).to(device)


def outcome(function, tensors):
    """repr tells -0.0 from 0.0, and takes one NaN for another."""
    try:
        result = function(*tensors)
    except (TypeError, ValueError, IndexError, RuntimeError) as error:
        return error
    return [(t.dtype, repr(t.cpu().tolist())) for t in (result, *tensors)]


def words(message):
    return re.sub(r"\W+", " ", message.replace("torch.", "")).strip()


def assert_as_eager(function, make_tensors, backend="aot_eager"):
    expected = outcome(function, make_tensors())
    found = outcome(compiled(function, backend), make_tensors())
    if isinstance(expected, Exception):  # PyTorch wraps one that comes while tracing
        assert not isinstance(expected, RuntimeError)
        assert isinstance(found, Exception)
        # Some releases drop the text of one that the traced code itself raises.
        if not (str(expected).startswith("out has") and "Observed exc" in str(found)):
            assert words(str(expected).split(";")[0]) in words(str(found))
    else:
        assert found == expected


def random_call(rng):
    view_x, view_y = rng.choices(list(VIEWS.values()), k=2)
    number, listed = rng.choice(NUMBERS), rng.choices(
        NUMBERS[: rng.randint(1, 20)], k=3
    )
    value = rng.choice([lambda y: number, lambda y: listed, view_y, view_y])
    rows = rng.choice([[[2], [0], [1]], [[-1], [1], [0]], [[0], [2**70], [-2]]])
    reduce, bounds = rng.choice(["set", "add", "max"]), rng.choice(["drop", "raise"])
    dtype, step = rng.choice([None, *DTYPES]), rng.choice([-2, -1, 1, 2**70])

    def in_place(x, y):
        x = view_x(x)
        return codegen.scatter_nd(x, rows, value(y), reduce, bounds=bounds, out=x)

    return rng.choice(
        [
            lambda x, y: codegen.copy(view_x(x), value(y)),
            lambda x, y: codegen.copy(view_x(x), value(y)),
            lambda x, y: codegen.scatter_nd(view_x(x), rows, value(y), bounds=bounds),
            lambda x, y: codegen.scatter_nd_add(x, rows, value(y), bounds=bounds),
            in_place,
            lambda x, y: codegen.contiguous(view_y(y), dtype, out=view_x(x)),
            lambda x, y: codegen.tile(view_x(x), (2, 1), dtype, "F"),
            lambda x, y: codegen.gather_nd(view_x(x), rows, bounds=bounds),
            lambda x, y: codegen.strided_slice(view_x(x), [1], [0], [step], 0, 1),
        ]
    )


@pytest.mark.parametrize("seed", range(30 * len(ROUNDS)))
def test_random_call(device, seed):
    rng = random.Random(seed)
    of_x = rng.choice([*DTYPES, "complex64"])
    of_y = rng.choice([of_x, of_x, rng.choice(DTYPES)])
    assert_as_eager(
        random_call(rng), lambda: (square(of_x, device), square(of_y, device, 20))
    )


LAZY_WRITES = {
    "into a conjugate": lambda x, y: codegen.copy(x.conj(), y),
    "from a conjugate": lambda x, y: codegen.copy(x, y.conj()),
    "into a negative": lambda x, y: codegen.copy(x.conj().imag, y.real),
    "from a negative": lambda x, y: codegen.copy(
        torch.ones_like(x.real), y.conj().imag
    ),
    "a number": lambda x, y: codegen.copy(x.conj(), 2j),
    "into a part": lambda x, y: codegen.copy(x.imag, 2.5),
    "in place": lambda x, y: codegen.scatter_nd_add(x, [[0]], y.conj()[1], out=x),
}


@pytest.mark.parametrize("name", LAZY_WRITES)
def test_write_with_a_lazy_view(device, name):
    assert_as_eager(
        LAZY_WRITES[name],
        lambda: (square("complex64", device), square("complex64", device, 20)),
    )


def test_inductor_writes_complex_views_and_rounds_once(device):
    def function(x, y, half):
        codegen.copy(x.conj(), y)
        codegen.copy(y.conj().imag, -0.0)
        codegen.copy(half[0], math.nan)
        return codegen.scatter_nd(half, [[1]], 2**24 + 2**16 + 1)

    dtypes = "complex64", "complex64", "bfloat16"
    assert_as_eager(function, lambda: [square(t, device) for t in dtypes], "inductor")


@pytest.mark.parametrize("dtype", ["uint64", "float8_e5m2"])
def test_inductor_takes_numbers_in_dtypes_that_it_cannot_compute_in(device, dtype):
    def function(x):
        y = codegen.scatter_nd(x, [[2]], 2**63 + 1)
        return codegen.scatter_nd(y, [[0]], [2**63 + 1, 1, 2])

    assert_as_eager(function, lambda: [square(dtype, device)], "inductor")


def test_update_that_the_dtype_cannot_hold():
    with pytest.raises(RuntimeError, match="updates holds -1, which uint8 cannot"):
        compiled(lambda x: codegen.scatter_nd(x, [[0]], -1))(square("uint8", "cpu"))


def test_number_that_changes_is_rounded_once_and_needs_one_graph():
    function = compiled(lambda x, n: codegen.scatter_nd(x, [[n % 3]], n), dynamic=True)
    x, number = square("bfloat16", "cpu"), 2**24 + 2**16 + 1
    assert function(x, 5)[2, 0] == 5
    with torch.compiler.set_stance("fail_on_recompile"):
        assert function(x, number)[number % 3, 0].item() == 2**24 + 2**17


def test_number_that_changes_must_still_fit():
    function = compiled(lambda x, n: codegen.scatter_nd(x, [[0]], n), dynamic=True)
    assert function(square("uint8", "cpu"), 200)[0, 0] == 200
    with pytest.raises(RuntimeError, match="updates holds 300, which uint8 cannot"):
        function(square("uint8", "cpu"), 300)


def listed_updates(u):
    return codegen.scatter_nd_add(u.new_zeros(2, 2), [[0], [1]], [u, [3 * u[0], 5.0]])


@pytest.mark.parametrize("wrap", [lambda f: f, compiled], ids=["eager", "compiled"])
def test_tensors_in_a_list_get_their_gradient(device, wrap):
    u = torch.ones(2, device=device, requires_grad=True)
    result = wrap(listed_updates)(u)
    assert result.tolist() == [[1, 1], [3, 5]]
    assert torch.autograd.grad(result.sum(), u)[0].tolist() == [4, 1]


def test_tensors_in_a_list_pass_their_tangent_on():
    with forward_ad.dual_level():
        u = forward_ad.make_dual(torch.ones(2), torch.tensor([1.0, 2.0]))
        tangent = forward_ad.unpack_dual(listed_updates(u)).tangent
        assert tangent.tolist() == [[1, 2], [3, 0]]
        assert forward_ad.unpack_dual(codegen.tile([u], 1)).tangent.tolist() == [[1, 2]]
        with pytest.raises(NotImplementedError, match="no gradient"):
            codegen.copy(torch.zeros(2, 2).numpy(), [u, u])


def test_ragged_list_of_tensors():
    with pytest.raises(ValueError, match=r"src has rows of shapes \[\(2,\), \(3,\)\]"):
        codegen.copy(torch.zeros(2, 2), [torch.ones(2), torch.ones(3)])
