"""The derivatives and batches of the gathers, against PyTorch's own."""

import pytest

import codegen
from tests.machine import CUDA_BACKENDS

torch = pytest.importorskip("torch")

PICKS = [[2, -1, 2], [0, 9, -3]]


@pytest.fixture(params=CUDA_BACKENDS)
def device(request):
    return request.param


def ramp(*shape, device, dtype=torch.float32):
    steps = torch.arange(torch.Size(shape).numel(), device=device)
    return (steps * 7 % 11 - 5).reshape(shape).to(dtype)


def resolved(picks, length, bounds, negative):
    """Indices for PyTorch, and which of them select anything."""
    at = torch.where(picks < 0, picks + length, picks)
    found = (at < length) | (bounds == "clip")
    return at.clamp(max=length - 1), found & ((picks >= 0) | (negative == "wrap"))


# Ours, then PyTorch's. x has the shape (2, 3, 3), and the indices (2, 3).
GATHERS = {
    "take": (
        lambda x, i, **policy: codegen.take(x, i, -2, **policy),
        lambda x, i, found: x[:, i] * found[..., None],
    ),
    "take with a scale and a cast": (
        lambda x, i, **policy: codegen.take(
            x, i, 2, scale=x[0, 0].detach(), dtype="float16", **policy
        ),
        lambda x, i, found: (x[..., i] * found * x[0, 0].detach()).half(),
    ),
    "take_along_axis": (
        lambda x, i, **policy: codegen.take_along_axis(x, i[:, None], **policy),
        lambda x, i, found: x.take_along_dim(i[:, None], -1) * found[:, None],
    ),
    "take_along_axis of a broadcast x": (
        lambda x, i, **policy: codegen.take_along_axis(
            x[:1], i[..., None], 1, **policy
        ),
        lambda x, i, found: x[0, i] * found[..., None],
    ),
    "gather_nd": (
        lambda x, i, **policy: codegen.gather_nd(x[0], i.T, **policy),
        lambda x, i, found: x[0][i[0], i[1]] * found.all(0),
    ),
    "gather_nd in batches": (
        lambda x, i, **policy: codegen.gather_nd(x, i[..., None], 1, **policy),
        lambda x, i, found: x.take_along_dim(i[..., None], 1) * found[..., None],
    ),
    "gather_nd of pairs in batches": (
        lambda x, i, **policy: codegen.gather_nd(x, i[:, 1:], 1, **policy),
        lambda x, i, found: x[[0, 1], i[:, 1], i[:, 2]] * found[:, 1:].all(1),
    ),
}


@pytest.mark.parametrize("bounds, negative", [("drop", "wrap"), ("clip", "skip")])
@pytest.mark.parametrize("name", GATHERS)
def test_gradient_and_tangent(name, bounds, negative, device):
    x, picks = ramp(2, 3, 3, device=device), torch.tensor(PICKS, device=device)
    ours, theirs = GATHERS[name]
    results = []
    for call in (
        lambda x: ours(x, picks, bounds=bounds, negative=negative),
        lambda x: theirs(x, *resolved(picks, 3, bounds, negative)),
    ):
        y = call(leaf := x.clone().requires_grad_())
        seed = ramp(*y.shape, device=device, dtype=y.dtype)
        tangent = torch.func.jvp(call, (x,), (x + 1,))[1]
        results.append((y, torch.autograd.grad(y, leaf, seed), tangent))
    torch.testing.assert_close(*results, rtol=0, atol=0)


@pytest.mark.parametrize("width", [2, 64])
@pytest.mark.parametrize(
    "gather",
    [
        lambda x, i: codegen.take(x, i, 1),
        lambda x, i: codegen.take_along_axis(x, i[None, :, None], 1),
        lambda x, i: codegen.gather_nd(x[0], i[:, None]),
        lambda x, i: codegen.gather_nd(x, i[None, :, None], 1),
    ],
    ids=["take", "take_along_axis", "gather_nd", "gather_nd in batches"],
)
def test_halves_are_summed_in_float32(gather, width, device):
    """In bfloat16, 256 + 1 is 256."""
    x = torch.zeros(1, 3, width, dtype=torch.bfloat16, device=device).requires_grad_()
    y = gather(x, torch.tensor([2] * 400 + [0], device=device))
    y.backward(torch.ones_like(y))
    assert x.grad[0].tolist() == [[1] * width, [0] * width, [400] * width]


@pytest.mark.parametrize("name", [name for name in GATHERS if "take" in name])
def test_vmap(name, device):
    x, (ours, _) = ramp(2, 2, 3, 3, device=device), GATHERS[name]
    picks = torch.tensor([PICKS, PICKS[::-1]], device=device)
    policy = {"bounds": "drop", "negative": "skip"}
    each = [ours(*member, **policy) for member in zip(x, picks, strict=True)]
    assert torch.equal(torch.vmap(ours)(x, picks, **policy), torch.stack(each))


def test_vmap_never_indexes_the_batch_axis():
    x, picks = torch.ones(2, 3), torch.zeros(2, 1, dtype=torch.int64)
    for gather in (codegen.take, codegen.take_along_axis):
        with pytest.raises(ValueError, match="axis is -2"):
            torch.vmap(gather)(x, picks, axis=-2)


def test_scale_has_no_derivative():
    x, picks = torch.ones(3), torch.tensor([0])
    scale = torch.ones(1, requires_grad=True)
    with pytest.raises(NotImplementedError, match="scale requires a gradient"):
        codegen.take(x, picks, scale=scale).sum().backward()
    with pytest.raises(NotImplementedError, match="scale has a tangent"):
        torch.func.jvp(lambda s: codegen.take(x, picks, scale=s), (x[:1],), (x[:1],))
