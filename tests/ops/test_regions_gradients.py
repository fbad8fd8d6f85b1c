"""The gradients of concat, stack, roll and pad, beside PyTorch's own."""

import itertools

import numpy as np
import pytest

import codegen

torch = pytest.importorskip("torch")

MODES = ("constant", "edge", "reflect", "symmetric", "wrap")


def leaf(shape, device, dtype=torch.float32):
    return torch.zeros(shape, dtype=dtype, device=device, requires_grad=True)


def gradients(result, inputs):
    """From small whole numbers, whose sums are exact in any order."""
    numbers = torch.arange(result.numel(), device=result.device) % 251 + 1
    seed = numbers.reshape(result.shape).to(result)
    grads = torch.autograd.grad(result, inputs, seed)
    assert torch.equal(seed.flatten(), numbers), "the result's gradient was written to"
    return grads


def assert_same_gradients(ours, theirs, inputs):
    got, right = gradients(ours, inputs), gradients(theirs, inputs)
    torch.testing.assert_close(got, right, rtol=0, atol=0)


def padded_by_indexing(x, widths, mode):
    numbers = np.pad(np.arange(1, x.numel() + 1).reshape(x.shape), widths, mode)
    items = torch.cat([x.new_zeros(1), x.flatten()])
    return items[torch.from_numpy(numbers).to(x.device)]


@pytest.mark.parametrize("mode", MODES)
def test_pad_of_any_width(mode, backend):
    for length, before, after in itertools.product((1, 2, 4), (0, 3, 7), (0, 1, 4, 13)):
        x, widths = leaf((2, length), backend), ((after % 3, 1), (before, after))
        ours = codegen.pad(x, widths, mode)
        assert_same_gradients(ours, padded_by_indexing(x, widths, mode), x)


@pytest.mark.parametrize("mode", MODES[1:])
def test_borders_are_summed_in_float32(mode, backend):
    x = leaf((2, 2), backend, torch.bfloat16)
    result = codegen.pad(x, 1, mode)
    # In bfloat16 each 1 is lost beside 256, but three of them round up together.
    seed = torch.ones_like(result)
    seed[1:3, 1:3] = 256
    (grad,) = torch.autograd.grad(result, x, seed)
    assert grad.flatten().tolist() == [260] * 4


@pytest.mark.parametrize("mode", MODES)
def test_pad_under_transforms(mode, backend):
    def ours(x):
        return codegen.pad(x, (2, 1), mode, constant_values=3).square().sum()

    def theirs(x):
        return padded_by_indexing(x, (2, 1), mode).square().sum()

    x = torch.arange(1.0, 7, device=backend).reshape(2, 3)
    for transform in (torch.func.hessian, torch.func.jacfwd):
        torch.testing.assert_close(transform(ours)(x), transform(theirs)(x))


def test_one_graph_folds_the_borders_of_every_size(backend):
    def ours(x):
        return codegen.pad(codegen.pad(x, (1, 2), "wrap"), (0, 1), "edge")

    torch.compiler.reset()
    compiled = torch.compile(ours, backend="aot_eager", fullgraph=True, dynamic=True)
    for length, stance in ((4, "default"), (7, "fail_on_recompile")):
        x = leaf([length], backend)
        theirs = padded_by_indexing(
            padded_by_indexing(x, (1, 2), "wrap"), (0, 1), "edge"
        )
        with torch.compiler.set_stance(stance):
            assert_same_gradients(compiled(x), theirs, x)


def test_roll(backend):
    x = leaf((3, 4), backend)
    for shift, axis in (((1, -7, 1), (0, -1, 0)), (5, None)):
        assert_same_gradients(codegen.roll(x, shift, axis), x.roll(shift, axis), x)


def test_parts_that_repeat_cast_or_need_no_gradient(backend):
    x, half = leaf((3, 2), backend), leaf((3, 2), backend, torch.float16)
    parts = [x, x.detach(), half, x]
    wide = [part.float() for part in parts]
    for ours, theirs in (
        (codegen.concat(parts, -1, dtype=x.dtype), torch.cat(wide, -1)),
        (codegen.concat(parts, None, dtype=x.dtype), torch.cat(wide).flatten()),
        (codegen.stack(parts, -2, dtype=x.dtype), torch.stack(wide, -2)),
    ):
        assert_same_gradients(ours, theirs, (x, half))


@pytest.mark.parametrize("op", [codegen.concat, codegen.stack])
def test_the_gradients_of_many_parts_are_views_of_one_array(op, backend):
    parts = [leaf((2, 3), backend) for _ in range(300)]
    grads = gradients(op(parts, 1), parts)
    assert len({grad.untyped_storage().data_ptr() for grad in grads}) == 1
    theirs = torch.cat if op is codegen.concat else torch.stack
    torch.testing.assert_close(grads, gradients(theirs(parts, 1), parts))
