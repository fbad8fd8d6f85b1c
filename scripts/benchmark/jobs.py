"""Whole jobs, each one call of ours, beside PyTorch eager and `torch.compile`."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any, NamedTuple

import torch
from torch.nn import functional

import codegen
from scripts.benchmark.contest import Contest, Entry, check_sum, compiled, shape_of
from scripts.benchmark.report import OURS
from scripts.benchmark.timing import Call
from scripts.benchmark.workload import zipf_indices

Size = Callable[[int], int]  # from an extent's usual size to the one to use
FLOAT8 = torch.float8_e4m3fn
_narrow = partial(torch.randn, dtype=torch.bfloat16)


class Job(NamedTuple):
    what: str
    ours: Call
    theirs: Call
    written: Any = None  # the array that both write, if they return no new one


def entries(size: Size) -> Iterator[Entry]:
    for group, makers in _GROUPS.items():
        for make in makers:
            name = make.__name__.replace("_", "-")
            yield Entry(name, group, partial(_contest, make, size))


def odd_size(usual: int) -> int:
    return usual - usual // 20 | 1


def _contest(make: Callable[[Size], Job], size: Size) -> Contest:
    what, ours, theirs, written = make(size)

    def reset() -> None:
        if written is not None:
            written.view(torch.uint8).zero_()

    def outcome(result: Any) -> Any:
        return (result if written is None else written).double()

    reset()
    expected = outcome(theirs())
    return Contest(
        what,
        {
            OURS: lambda: ours,
            "torch": lambda: theirs,
            "compile": lambda: compiled(theirs),
        },
        lambda _, result: check_sum(outcome(result), expected, 0.005),
        reset,
    )


def _joined(parts: list[Any], axis: int) -> Job:
    what = f"{len(parts)} parts, the first {shape_of(parts[0])}, along axis {axis}"
    return Job(
        what, partial(codegen.concat, parts, axis), lambda: torch.cat(parts, axis)
    )


def concat_channels(n: Size) -> Job:
    return _joined([_narrow(n(256), c, n(56), n(56)) for c in (64, 32, 32, 32)], 1)


def concat_many(n: Size) -> Job:
    widths = [16 * (part % 9 + 1) for part in range(300)]
    return _joined([_narrow(n(2048), width) for width in widths], 1)


def concat_narrow(n: Size) -> Job:
    return _joined([torch.randn(n(8_000_000), width) for width in (3, 1, 3)], 1)


def concat_views(n: Size) -> Job:
    tokens = n(4096)
    own, shared = _narrow(tokens, 128, 256), _narrow(tokens, 1, 192)
    return _joined([own[:, :, :128], shared[:, :, 128:].expand(tokens, 128, 64)], 2)


def stack_last(n: Size) -> Job:
    pair = [_narrow(n(16384), 32, 64), _narrow(n(16384), 32, 64)]
    ours = partial(codegen.stack, pair, 3)
    return Job(f"two of {shape_of(pair[0])}", ours, lambda: torch.stack(pair, 3))


def pack_shards(n: Size) -> Job:
    shards = [torch.randn(n(4096) * (37 * shard % 200 + 1)) for shard in range(100)]
    lengths = [len(shard) for shard in shards]
    bucket = _narrow(sum(lengths))
    places = bucket.split(lengths)
    return Job(
        f"100 float32 shards into {shape_of(bucket)}",
        partial(codegen.copy_many, places, shards),
        lambda: torch._foreach_copy_(places, shards),
        bucket,
    )


def roll_windows(n: Size) -> Job:
    x, shifts, axes = _narrow(n(384), n(56), n(56), 96), (-3, -3), (1, 2)
    ours = partial(codegen.roll, x, shifts, axes)
    return Job(f"{shape_of(x)} by {shifts}", ours, lambda: torch.roll(x, shifts, axes))


def _padded(x: Any, width: int, mode: Any) -> Job:
    ours = partial(codegen.pad, x, [(0, 0)] * 2 + [(width, width)] * 2, mode)
    what = f"{shape_of(x)} by {width}"
    return Job(what, ours, lambda: functional.pad(x, [width] * 4, mode))


def pad_zeros(n: Size) -> Job:
    return _padded(_narrow(n(128), 64, n(112), n(112)), 1, "constant")


def pad_reflect(n: Size) -> Job:
    return _padded(torch.randn(16, 3, n(1080), n(960)), 3, "reflect")


def normalise_images(n: Size) -> Job:
    side = n(224) + 32
    images = torch.randint(256, (n(512), side, side, 3), dtype=torch.uint8)
    crop = images.movedim(3, 1)[:, :, 16:-16, 16:-16]
    scale, bias = torch.rand(3, 1, 1) / 60, torch.rand(3, 1, 1) - 1
    return Job(
        f"a flipped crop of {shape_of(images)}, to planar float16",
        partial(codegen.flip, crop, 3, dtype="float16", scale=scale, bias=bias),
        lambda: torch.addcmul(bias, crop.flip(3), scale).half().contiguous(),
    )


def _quantised(x: Any, scale: Any) -> Any:
    limit = torch.finfo(FLOAT8).max
    return torch.clamp(x.float() * scale, -limit, limit).to(FLOAT8)


def float8_transpose(n: Size) -> Job:
    x, scale = _narrow(n(8192), n(12288)).T, torch.full((), 150.0)
    ours = partial(codegen.contiguous, x, FLOAT8, scale=scale)
    return Job(shape_of(x), ours, lambda: _quantised(x, scale).contiguous())


def float8_cache_write(n: Size) -> Job:
    keys, scale = _narrow(n(65536), 8, 128), torch.full((), 150.0)
    raw = torch.zeros(4 * len(keys), 8, 128, dtype=torch.uint8)
    cache, slots = raw.view(FLOAT8), torch.randperm(len(raw))[: len(keys)]
    options = {"scale": scale, "bounds": "defer", "out": cache}
    return Job(
        f"{shape_of(keys)} into {shape_of(cache)}",
        partial(codegen.index_reduce, cache, slots, keys, 0, "set", **options),
        lambda: raw.index_put_([slots], _quantised(keys, scale).view(torch.uint8)),
        cache,
    )


def take_columns(n: Size) -> Job:
    x = _narrow(n(16384), n(5120))
    columns = torch.randint(x.shape[1], (n(4096),))
    return Job(
        f"{len(columns)} columns of {shape_of(x)}",
        partial(codegen.take, x, columns, 1, bounds="defer"),
        lambda: torch.index_select(x, 1, columns),
    )


def _relative_positions(n: Size, dtype: torch.dtype) -> tuple[str, Any, Any]:
    x = torch.randn(16, 12, n(500), n(512), dtype=dtype)
    picks = torch.randint(x.shape[3], (*x.shape[:3], n(500)))
    return f"{picks.shape[3]} in each row of {shape_of(x)}", x, picks


def take_along_rows(n: Size) -> Job:
    what, x, picks = _relative_positions(n, torch.bfloat16)
    ours = partial(codegen.take_along_axis, x, picks, 3, bounds="defer")
    return Job(what, ours, lambda: torch.gather(x, 3, picks))


def add_along_rows(n: Size) -> Job:
    what, x, picks = _relative_positions(n, torch.float32)
    updates = torch.randn(picks.shape)
    ours = partial(codegen.put_along_axis, x, picks, updates, 3, "add", bounds="defer")
    return Job(what, ours, lambda: torch.scatter_add(x, 3, picks, updates))


def _offsets_of(lengths: Any) -> Any:
    return torch.cat([lengths.new_zeros(1), lengths.cumsum(0)])


def embedding_bag(n: Size) -> Job:
    table = torch.randn(n(2_000_000), n(128))
    offsets = _offsets_of(torch.randint(64, (n(32768),)))
    rows, starts = torch.randint(len(table), (int(offsets[-1]),)), offsets[:-1]
    return Job(
        f"{len(starts)} bags of up to 63 rows of {shape_of(table)}",
        partial(codegen.segment_reduce, table, offsets, indices=rows, bounds="defer"),
        lambda: functional.embedding_bag(rows, table, starts, mode="sum"),
    )


def expert_combine(n: Size) -> Job:
    chosen = (n(4096), 6)  # tokens, and experts for each
    x = _narrow(chosen[0] * chosen[1], n(7168))
    rows, weights = torch.randperm(len(x)), torch.rand(len(x))
    offsets = torch.arange(0, len(x) + 1, chosen[1])
    options = {"indices": rows, "weights": weights, "bounds": "defer"}
    return Job(
        f"weighted sums of 6 rows of {shape_of(x)}",
        partial(codegen.segment_reduce, x, offsets, **options),
        lambda: (weights[:, None] * x[rows]).unflatten(0, chosen).sum(1).bfloat16(),
    )


def skewed_segments(n: Size) -> Job:
    x, segments = torch.randn(n(2_000_000), n(64)), n(250_000)
    owners = zipf_indices(segments, len(x)).sort().values
    offsets = _offsets_of(torch.bincount(owners, minlength=segments))
    return Job(
        f"{segments} Zipf segments of {shape_of(x)}",
        partial(codegen.segment_reduce, x, offsets, bounds="defer"),
        lambda: x.new_zeros(segments, x.shape[1]).index_add_(0, owners, x),
    )


def _neighbours(n: Size, reduce: Any, in_pytorch: str) -> Job:
    nodes, messages = torch.randn(n(200_000), n(64)), torch.randn(n(2_000_000), n(64))
    targets = torch.randint(len(nodes), (len(messages),))
    each_item = targets[:, None].expand(messages.shape)
    options: dict[str, Any] = {"include_self": False, "bounds": "defer"}
    return Job(
        f"{len(messages)} rows into {shape_of(nodes)}",
        partial(codegen.index_reduce, nodes, targets, messages, 0, reduce, **options),
        lambda: nodes.scatter_reduce(
            0, each_item, messages, in_pytorch, include_self=False
        ),
    )


def neighbour_mean(n: Size) -> Job:
    return _neighbours(n, "mean", "mean")


def neighbour_max(n: Size) -> Job:
    return _neighbours(n, "max", "amax")


def embedding_gradient(n: Size) -> Job:
    table = _narrow(n(50257), n(1024), requires_grad=True)
    tokens = zipf_indices(len(table), n(131072))
    seed = 1 + _narrow(len(tokens), table.shape[1])  # sums that grow show any rounding

    def gradient_of(rows: Any) -> Call:
        return lambda: torch.autograd.grad(rows, table, seed, retain_graph=True)[0]

    return Job(
        f"{len(tokens)} Zipf tokens of {shape_of(table)}",
        gradient_of(codegen.gather_nd(table, tokens[:, None], bounds="defer")),
        gradient_of(functional.embedding(tokens, table)),
    )


_GROUPS: dict[str, list[Callable[[Size], Job]]] = {
    "Regions": [
        *(concat_channels, concat_many, concat_narrow, concat_views, stack_last),
        *(pack_shards, roll_windows, pad_zeros, pad_reflect),
    ],
    "Arithmetic": [normalise_images, float8_transpose, float8_cache_write],
    "Along an axis": [take_columns, take_along_rows, add_along_rows],
    "Reductions": [
        *(embedding_bag, expert_combine, skewed_segments),
        *(neighbour_mean, neighbour_max, embedding_gradient),
    ],
}
