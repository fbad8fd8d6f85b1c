"""The derivatives of segment_reduce, against PyTorch's own."""

import pytest

import codegen

torch = pytest.importorskip("torch")

OFFSETS = [1, 4, 4, 5, 9]
PICKS = [3, 0, 2, 0, -1, 1, 4, -2, 1, 2]
NAMES = {"add": "sum", "mean": "mean", "min": "amin", "max": "amax"}


def theirs(x, offsets, reduce="add", indices=None, weights=None, negative="wrap"):
    picks = torch.arange(len(x), device=x.device) if indices is None else indices
    entries = torch.arange(len(picks), device=x.device)
    owners = torch.searchsorted(offsets, entries, right=True) - 1
    kept = (owners >= 0) & (owners < len(offsets) - 1)
    kept &= (picks >= 0) | (negative == "wrap")
    rows = x[picks] if weights is None else x[picks] * weights[:, None]
    # PyTorch counts a tie with the item that it was told to leave out.
    start = x.new_full((len(offsets) - 1, x.shape[1]), 99)
    wide = owners[kept, None].expand(-1, x.shape[1])
    result = start.scatter_reduce(
        0, wide, rows[kept], NAMES[reduce], include_self=False
    )
    return result.where(result != 99, 0)


def calls(backend, reduce, form):
    """Ours and PyTorch's, of the inputs that follow. x has many ties."""
    offsets = torch.tensor(OFFSETS, device=backend)
    options = {} if form == "rows" else {"indices": torch.tensor(PICKS, device=backend)}
    options |= {"negative": "skip"} if form == "padded" else {}
    x = torch.arange(30.0, device=backend).reshape(10, 3) ** 2 % 5
    weights = torch.linspace(-1, 2, 10, device=backend)

    def call_of(function, **more):
        return lambda x, weights=None: function(
            x, offsets, reduce, weights=weights, **options, **more
        )

    inputs = (x, weights) if reduce == "add" else (x,)
    return call_of(codegen.segment_reduce, backend=backend), call_of(theirs), inputs


def gradients(call, inputs):
    inputs = [tensor.clone().requires_grad_() for tensor in inputs]
    result = call(*inputs)
    seed = torch.arange(1.0, result.numel() + 1, device=result.device)
    return torch.autograd.grad(result, inputs, seed.reshape(result.shape))


@pytest.mark.parametrize("form", ["rows", "bags", "padded"])
@pytest.mark.parametrize("reduce", NAMES)
def test_both_modes(backend, reduce, form):
    ours, want, inputs = calls(backend, reduce, form)
    torch.testing.assert_close(gradients(ours, inputs), gradients(want, inputs))
    tangents = tuple(torch.cos(tensor * 3 + tensor.cumsum(0)) for tensor in inputs)
    got = torch.func.jvp(ours, inputs, tangents)[1]
    # By reverse mode twice, which shares ties as the gradient does.
    torch.testing.assert_close(
        got, torch.autograd.functional.jvp(want, inputs, tangents)[1]
    )


def test_second_derivatives(backend):
    ours, want, inputs = calls(backend, "add", "padded")

    def curvature(call):
        return torch.autograd.functional.hvp(
            lambda *given: call(*given).square().sum(), inputs, inputs
        )[1]

    torch.testing.assert_close(curvature(ours), curvature(want))


def test_complex_rows_with_real_weights(backend):
    ours, _, (x, weights) = calls(backend, "add", "bags")
    inputs = x * (1 - 2j), weights
    got = gradients(lambda x, w: (ours(x, w) * (3 + 1j)).real, inputs)
    want = gradients(lambda x, w: 3 * ours(x.real, w) - ours(x.imag, w), inputs)
    torch.testing.assert_close(got, want)


def test_16_bit_gradients_are_summed_in_float32(backend):
    x = torch.ones(2, 1, dtype=torch.float16, device=backend, requires_grad=True)
    picks = torch.zeros(3000, dtype=torch.int32, device=backend)
    offsets = torch.tensor([0, 3000], device=backend)
    codegen.segment_reduce(x, offsets, indices=picks, backend=backend).backward(x[:1])
    assert x.grad.tolist() == [[3000], [0]]


@pytest.mark.parametrize(
    ("bounds", "want"), [("drop", [1, 1, 0, 0]), ("clip", [2, 1, 1, 2])]
)
def test_bad_numbers_have_the_gradient_of_what_was_done(backend, bounds, want):
    x = torch.ones(4, device=backend, requires_grad=True)
    picks = torch.tensor([0, 9, 1, -7, 2, 3], device=backend)
    offsets = torch.tensor([0, 4, 8], device=backend)
    options = {"indices": picks, "bounds": bounds, "backend": backend}
    codegen.segment_reduce(x, offsets, **options).sum().backward()
    assert x.grad.tolist() == want


def test_an_entry_of_two_segments_has_no_gradient(backend):
    x = torch.ones(4, device=backend, requires_grad=True)
    offsets = torch.tensor([0, 3, 2, 4], device=backend)
    codegen.segment_reduce(x, offsets, bounds="drop", backend=backend).sum().backward()
    assert x.grad.nan_to_num(-1).tolist() == [1, 1, -1, 1]


def test_a_sum_does_not_keep_x(backend):
    leaf = torch.ones(3, device=backend, requires_grad=True)
    x, offsets = leaf * 2, torch.tensor([0, 2], device=backend)
    result = codegen.segment_reduce(x, offsets, backend=backend)
    x += 1
    assert torch.autograd.grad(result, leaf)[0].tolist() == [2, 2, 0]
