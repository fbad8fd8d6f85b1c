"""One small call of each op that joins, pads, scales or indexes, beside PyTorch's."""

import torch
import torch.nn.functional as F

import codegen

QUIET = {"bounds": "defer"}


def operands(device, rows=5):
    """A matrix, a row index with a repeat, and offsets that cut that into segments."""
    x = torch.linspace(-3, 4, rows * 6, device=device).reshape(rows, 6).sin() * 4
    picks = torch.tensor([2, 0, 2, rows - 1], device=device)
    return x, picks, torch.tensor([0, 3, 3, 4], device=device)


def wide(picks, x):
    return picks[:, None].expand(-1, x.shape[1])


def swapped(x):
    a, b = x.detach().clone(), x.detach() * 2
    codegen.copy_many([a, b[:, 1:]], [b, a[:, :-1]])
    return torch.stack([a, b])


# Ours, then PyTorch's. Each takes what `operands` gives.
CALLS = {
    "concat": (
        lambda x, *_: codegen.concat([x, x[:, ::2], x[:, :0]], -1),
        lambda x, *_: torch.cat([x, x[:, ::2]], -1),
    ),
    "concat flat": (
        lambda x, *_: codegen.concat([x, x.T], None),
        lambda x, *_: torch.cat([x.flatten(), x.T.flatten()]),
    ),
    "stack": (
        lambda x, *_: codegen.stack((x, 2 * x), 1),
        lambda x, *_: torch.stack((x, 2 * x), 1),
    ),
    "copy_many": (
        lambda x, *_: swapped(x) + x,
        lambda x, *_: torch.stack(
            [2 * x, torch.cat([2 * x[:, :1], x[:, :-1]], 1)]
        ).detach()
        + x,
    ),
    "roll": (
        lambda x, *_: codegen.roll(x, (1, -8), (0, 1)),
        lambda x, *_: x.roll((1, -8), (0, 1)),
    ),
    "pad": (
        lambda x, *_: codegen.pad(x, ((0, 1), (2, 0)), constant_values=1.5),
        lambda x, *_: F.pad(x, (2, 0, 0, 1), value=1.5),
    ),
    "pad reflect": (
        lambda x, *_: codegen.pad(x, 2, "reflect"),
        lambda x, *_: F.pad(x[None], (2, 2, 2, 2), "reflect")[0],
    ),
    "flip": (
        lambda x, *_: codegen.flip(x, 1, scale=0.5, bias=x[0].detach()),
        lambda x, *_: x.flip(1) * 0.5 + x[0].detach(),
    ),
    "contiguous": (
        lambda x, *_: codegen.contiguous(x.T, scale=x[:, 0].detach(), bias=1),
        lambda x, *_: x.T * x[:, 0].detach() + 1,
    ),
    "copy": (
        lambda x, *_: codegen.copy(torch.empty_like(x), 3.0, scale=x.detach()) * x,
        lambda x, *_: 3 * x.detach() * x,
    ),
    "take": (
        lambda x, picks, _: codegen.take(x.T, picks, 1, scale=2.0, **QUIET),
        lambda x, picks, _: 2 * x.T[:, picks],
    ),
    "take skipping": (
        lambda x, picks, _: codegen.take(x, picks - 1, 0, negative="skip", **QUIET),
        lambda x, picks, _: x[picks - 1] * (picks > 0)[:, None],
    ),
    "take_along_axis": (
        lambda x, picks, _: codegen.take_along_axis(x, picks[:, None], 0, **QUIET),
        lambda x, picks, _: x[picks],
    ),
    "index_reduce": (
        lambda x, picks, _: codegen.index_reduce(x, picks, x[:4], scale=3, **QUIET),
        lambda x, picks, _: x.index_add(0, picks, x[:4], alpha=3),
    ),
    "index_reduce mean": (
        lambda x, picks, _: codegen.index_reduce(
            x, picks, x[:4], 0, "mean", include_self=False, **QUIET
        ),
        lambda x, picks, _: x.scatter_reduce(
            0, wide(picks, x), x[:4], "mean", include_self=False
        ),
    ),
    "put_along_axis": (
        lambda x, picks, _: codegen.put_along_axis(
            x, wide(picks, x), -x[:4], 0, "max", **QUIET
        ),
        lambda x, picks, _: x.scatter_reduce(0, wide(picks, x), -x[:4], "amax"),
    ),
    "segment_reduce": (
        lambda x, picks, offsets: codegen.segment_reduce(
            x, offsets, indices=picks, weights=x[0, :4], **QUIET
        ),
        lambda x, picks, offsets: F.embedding_bag(
            picks, x, offsets[:-1], mode="sum", per_sample_weights=x[0, :4]
        ),
    ),
    "segment_reduce max": (
        lambda x, _, offsets: codegen.segment_reduce(x, offsets, "max", **QUIET),
        lambda x, *_: torch.stack([x[:3].amax(0), 0 * x[0], x[3]]),
    ),
}


def value_and_gradient(call, x, *others):
    x = x.clone().requires_grad_()
    result = call(x, *others)
    seed = torch.linspace(1, 2, result.numel(), device=x.device).reshape(result.shape)
    return result, *torch.autograd.grad(result, x, seed)
