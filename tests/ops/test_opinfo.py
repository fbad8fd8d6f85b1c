"""PyTorch's own samples for the matching ops, from the installed package.

Each becomes one call of ours, on views of its tensors. Values and gradients must agree.
"""

import functools

import pytest

import codegen

torch = pytest.importorskip("torch")
pytest.importorskip("expecttest")  # which torch.testing._internal imports

REDUCTIONS = {"sum": "add", "prod": "mul", "amin": "min", "amax": "max", "mean": "mean"}
PAD_MODES = {"replicate": "edge", "circular": "wrap"}


def cat(parts, dim=0, memory_format=None):
    # PyTorch passes over any part of the shape (0,).
    kept = [x for x in parts if x.shape != (0,)]
    return codegen.concat(kept, dim) if kept else codegen.concat(parts)


def stack(parts, dim=0):
    return codegen.stack(parts, dim)


def flip(x, dims):
    return codegen.flip(x, dims if x.ndim else ())


def roll(x, shifts, dims=None):
    return codegen.roll(x, shifts, None if dims == () else dims)


def pad(x, ends, mode="constant", value=None):
    pairs = [*zip(ends[::2], ends[1::2], strict=True)][::-1]
    pairs = [(0, 0)] * (x.ndim - len(pairs)) + pairs
    # A negative width crops.
    cropped = x[tuple(slice(-min(a, 0), min(b, 0) or None) for a, b in pairs)]
    widths = [(max(a, 0), max(b, 0)) for a, b in pairs]
    return codegen.pad(
        cropped, widths or 0, PAD_MODES.get(mode, mode), constant_values=value or 0
    )


def ranked(function):
    """PyTorch takes a tensor of rank 0 as one of the shape (1,)."""

    def call(x, dim, index, *others, **options):
        others = [torch.atleast_1d(t) if torch.is_tensor(t) else t for t in others]
        return function(*torch.atleast_1d(x, index), dim, *others, **options)

    return call


@ranked
def index_select(x, index, dim):
    return codegen.take(x, index, dim)


@ranked
def index_add(x, index, dim, source, alpha=None):
    return codegen.index_reduce(x, index, source, dim, scale=alpha)


@ranked
def index_copy(x, index, dim, source):
    return codegen.index_reduce(x, index, source, dim, "set")


@ranked
def index_reduce(x, index, dim, source, reduce, include_self=True):
    how = REDUCTIONS[reduce]
    return codegen.index_reduce(x, index, source, dim, how, include_self=include_self)


def reach_of(index, dim, ndim):
    """PyTorch lets an index be shorter than x along the other axes."""
    parts = [slice(extent) for extent in index.shape]
    parts[dim % ndim] = slice(None)
    return tuple(parts)


@ranked
def gather(x, index, dim):
    if index.ndim != x.ndim:  # allowed if it is empty
        return codegen.take(x.flatten(), index)
    return codegen.take_along_axis(x[reach_of(index, dim, x.ndim)], index, dim)


def take_along_dim(x, index, dim=None):
    if dim is None:
        return codegen.take_along_axis(x.flatten(), index.flatten(), 0)
    return codegen.take_along_axis(x, index, dim)


def take(x, index):
    return codegen.take(x.flatten(), index)


@ranked
def scatter_reduce(x, index, dim, src, reduce="set", include_self=True):
    if not index.numel():
        index = index.new_zeros([0] * x.ndim)
        src = src.new_zeros(index.shape) + src.sum() if torch.is_tensor(src) else src
    reach = reach_of(index, dim, x.ndim)
    updates = src[tuple(map(slice, index.shape))] if torch.is_tensor(src) else src
    how = (REDUCTIONS | {"multiply": "mul"}).get(reduce, reduce)
    result = x.clone()
    result[reach] = codegen.put_along_axis(
        x[reach],
        index,
        updates,
        dim,
        how,
        include_self=include_self,
        deterministic=True,
    )
    return result


def embedding(weight, tokens):
    return codegen.take(weight, tokens, 0)


def embedding_bag(weight, tokens, offsets=None, mode="mean", **options):
    if tokens.ndim == 2:
        offsets = torch.arange(len(tokens) + 1, device=tokens.device) * tokens.shape[1]
    elif not options.get("include_last_offset"):
        offsets = torch.nn.functional.pad(offsets, (0, 1), value=len(tokens))
    if (padding := options.get("padding_idx")) is not None:
        tokens = tokens.where(tokens != padding % len(weight), -1)
    scales = options.get("per_sample_weights")
    return codegen.segment_reduce(
        weight,
        offsets,
        REDUCTIONS.get(mode, mode),
        indices=tokens.flatten(),
        weights=None if scales is None else scales.flatten(),
        negative="skip",
    )


CALLS = {
    "cat": cat,
    "stack": stack,
    "flip": flip,
    "roll": roll,
    "constant_pad_nd": lambda x, ends, value=0: pad(x, ends, value=value),
    **{
        f"nn.functional.pad.{mode}": pad
        for mode in ("constant", "reflect", "replicate", "circular")
    },
    "index_select": index_select,
    "take": take,
    "gather": gather,
    "take_along_dim": take_along_dim,
    "index_add": index_add,
    "index_copy": index_copy,
    **{f"index_reduce.{how}": index_reduce for how in REDUCTIONS if how != "sum"},
    "scatter": scatter_reduce,
    "scatter_add": functools.partial(scatter_reduce, reduce="add"),
    **{f"scatter_reduce.{how}": scatter_reduce for how in REDUCTIONS},
    "nn.functional.embedding": embedding,
    "nn.functional.embedding_bag": embedding_bag,
}


@functools.cache
def op_infos():
    from torch.testing._internal.common_methods_invocations import op_db

    return {info.full_name: info for info in op_db}


def is_only_a_move(name, sample):
    """Embeddings can also renormalise their table, or reweigh its gradient."""
    extras = ("max_norm", "scale_grad_by_freq", "sparse")
    pads = name == "nn.functional.embedding" and "padding_idx" in sample.kwargs
    return not (pads or any(map(sample.kwargs.get, extras)))


def gradients(result, leaves):
    seed = torch.linspace(1, 2, result.numel(), device=result.device)
    given = torch.autograd.grad(
        result, leaves, seed.reshape(result.shape), allow_unused=True
    )
    return [
        torch.zeros_like(x) if g is None else g
        for x, g in zip(leaves, given, strict=True)
    ]


@pytest.mark.parametrize("name", CALLS)
def test_samples(name, backend):
    info = op_infos()[name]
    # A product has no gradient of ours, nor a scatter's `reduce` one of PyTorch's.
    differentiates = not name.endswith("prod")
    samples = info.sample_inputs(backend, torch.float32, requires_grad=differentiates)
    samples = [sample for sample in samples if is_only_a_move(name, sample)]
    assert samples
    for sample in samples:
        assert_agrees(CALLS[name], info.op, sample)


def assert_agrees(ours, theirs, sample):
    arguments, options = (sample.input, *sample.args), sample.kwargs
    expected = theirs(*arguments, **options)
    result = ours(*arguments, **options).reshape(expected.shape)
    values = torch.utils._pytree.tree_leaves((arguments, options))
    if leaves := [x for x in values if getattr(x, "requires_grad", False)]:
        result = result, gradients(result, leaves)
        expected = expected, gradients(expected, leaves)
    torch.testing.assert_close(result, expected, msg=lambda text: f"{sample}: {text}")
