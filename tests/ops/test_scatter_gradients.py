"""The derivatives of the scatters, against those of PyTorch's scatter_reduce."""

import numpy as np
import pytest

import codegen
from tests.ops.scatters import OPS, draw_scatter
from tests.proof.rounds import ROUNDS

torch = pytest.importorskip("torch")

THEIR_NAMES = {"add": "sum", "mean": "mean", "min": "amin", "max": "amax"}


def in_pytorch(call):
    """The same function, on flat arrays. Only the last duplicate of "set" is kept."""
    numbers = np.arange(call.x.size).reshape(call.x.shape)
    targets = [call.target_of(at) for at in np.ndindex(call.shape)]
    pairs = [(n, numbers[at]) for n, at in enumerate(targets) if at is not None]
    reduce, include_self = call.options["reduce"], call.options["include_self"]
    if reduce == "set":
        pairs = [(n, at) for at, n in {at: n for n, at in pairs}.items()]
        reduce, include_self = "add", False
    sources, places = torch.tensor(pairs, dtype=torch.int64).reshape(-1, 2).T

    def function(x, updates, scale=1):
        values = (updates.expand(call.shape) * scale).flatten()[sources]
        start = x.flatten()
        if reduce in ("min", "max") and not include_self:
            # PyTorch would count an ignored item of x among the ties.
            start = start.index_fill(0, places, np.inf if reduce == "min" else -np.inf)
        how = {"reduce": THEIR_NAMES[reduce], "include_self": include_self}
        return start.scatter_reduce(0, places, values, **how).view(x.shape)

    return function


def ours(call):
    def function(x, updates, *scale):
        options = call.options | dict(zip(["scale"], scale, strict=False))
        indices = torch.tensor(call.indices.copy())
        return getattr(codegen, call.op)(x, indices, updates, **options)

    return function


def draw_inputs(rng, op, reduce):
    call = draw_scatter(rng, op, np.float32, reduce)
    call.options["deterministic"] = False
    arrays = [call.x, call.updates]
    if op == "index_reduce" and rng.random() < 0.5:
        shape = [
            n if axis < len(call.shape) - 1 else 1 for axis, n in enumerate(call.shape)
        ]
        arrays.append(rng.choice([-1, 2, 0.5], shape).astype(np.float32))
    return call, [torch.tensor(np.array(a), requires_grad=True) for a in arrays]


@pytest.mark.parametrize("reduce", ["set", "add", "mean", "min", "max"])
@pytest.mark.parametrize("number", ROUNDS)
def test_both_modes(number, reduce):
    rng = np.random.default_rng(number)

    def noise(like):
        return torch.tensor(rng.normal(size=like.shape), dtype=like.dtype)

    for turn in range(18):
        call, inputs = draw_inputs(rng, OPS[turn % 3], reduce)
        seed, tangents = noise(inputs[0]), tuple(map(noise, inputs))
        got, wanted = (
            (
                torch.autograd.grad(function(*inputs), inputs, seed),
                torch.func.jvp(function, tuple(inputs), tangents),
            )
            for function in (ours(call), in_pytorch(call))
        )
        torch.testing.assert_close(got, wanted, msg=f"{call}")


def test_an_ignored_item_of_x_is_no_tie():
    x, updates = torch.ones(1, requires_grad=True), torch.ones(2, requires_grad=True)
    codegen.index_reduce(x, [0, 0], updates, 0, "max", include_self=False).backward()
    assert (x.grad.tolist(), updates.grad.tolist()) == ([0], [0.5, 0.5])


def test_a_nan_that_wins_gets_the_gradient():
    x = torch.ones(1, requires_grad=True)
    updates = torch.tensor([np.nan, 5], requires_grad=True)
    codegen.index_reduce(x, [0, 0], updates, 0, "max").backward()
    assert (x.grad.tolist(), updates.grad.tolist()) == ([0], [1, 0])


def test_what_padding_holds_reaches_no_gradient():
    updates = torch.tensor([[3.0], [np.nan]], requires_grad=True)
    scale = torch.tensor([[2.0], [np.nan]], requires_grad=True)
    options = {"scale": scale, "negative": "skip"}
    codegen.index_reduce(torch.ones(1, 1), [0, -1], updates, **options).backward()
    assert (updates.grad.tolist(), scale.grad.tolist()) == ([[2], [0]], [[3], [0]])


def test_a_second_derivative():
    updates = torch.tensor([1.0, 3.0], requires_grad=True)
    mean = codegen.index_reduce(torch.zeros(1), [0, 0], updates, 0, "mean")
    (first,) = torch.autograd.grad(9 * mean**2, updates, create_graph=True)
    torch.testing.assert_close(first, torch.tensor([8.0, 8.0]))
    torch.testing.assert_close(torch.autograd.grad(first[0], updates)[0], first / 4)


@pytest.mark.parametrize("op", OPS)
def test_a_product_is_refused_in_both_modes(op):
    call, inputs = draw_inputs(np.random.default_rng(0), op, "mul")
    with pytest.raises(NotImplementedError, match="reduce='mul' has none"):
        ours(call)(*inputs)
    with pytest.raises(NotImplementedError, match="reduce='mul' has none"):
        torch.func.jvp(ours(call), tuple(inputs), tuple(inputs))


@pytest.mark.parametrize("op", OPS)
def test_vmap(op):
    rng = np.random.default_rng(3)
    for _ in range(6):
        call, inputs = draw_inputs(rng, op, "add")
        batches = [torch.stack([one, 2 * one]).detach() for one in inputs]
        wanted = torch.vmap(in_pytorch(call))(*batches)
        torch.testing.assert_close(torch.vmap(ours(call))(*batches), wanted)
