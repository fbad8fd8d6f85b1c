"""What a call of about 1 MB costs the host, beside PyTorch eager.

python -m scripts.benchmark.calls
"""

import itertools
import statistics
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import torch

import codegen
from scripts.benchmark.timing import Call, timed

Pair = tuple[Call, Call]  # ours, and PyTorch's
ROUNDS, REPEATS = 15, 200


def _random(*shape: int) -> Any:
    return torch.randn(shape, device="cuda")


def _permute(x: Any) -> Pair:
    return partial(codegen.contiguous, x), x.contiguous


def _gather(table: Any, rows: int, bounds: Any = "defer") -> Pair:
    flat = torch.randint(len(table), (rows,), device="cuda")
    ours = partial(codegen.gather_nd, table, flat[:, None], bounds=bounds)
    return ours, partial(table.index_select, 0, flat)


def _scatter(rows: int) -> Pair:
    x, updates = _random(300, 64), _random(rows, 64)
    flat = torch.randint(len(x), (rows,), device="cuda")
    tuples, twin = flat[:, None], x.clone()
    ours = partial(codegen.scatter_nd_add, x, tuples, updates, bounds="defer", out=x)
    return ours, partial(twin.index_add_, 0, flat, updates)


def _never_twice(pair_for: Callable[[int], Pair]) -> Pair:
    pairs = [pair_for(size) for size in range(256, 256 + 1 + ROUNDS * REPEATS)]
    ours, theirs = (itertools.cycle(side) for side in zip(*pairs, strict=True))
    return lambda: next(ours)(), lambda: next(theirs)()


def _with_backward(pair: Pair, leaf: Any) -> Pair:
    seed = torch.ones_like(pair[1]())
    ours, theirs = (
        partial(lambda forward: torch.autograd.grad(forward(), leaf, seed), side)
        for side in pair
    )
    return ours, theirs


def _pairs() -> Iterator[tuple[str, Pair]]:
    heads, table = _random(2, 128, 16, 64), _random(8000, 256)
    swapped = heads.transpose(1, 2)
    dst, twin = (_random(*swapped.shape) for _ in range(2))
    yield "Permute", _permute(swapped)
    yield "Copy", (partial(codegen.copy, dst, swapped), partial(twin.copy_, swapped))
    yield "Fill", (partial(codegen.copy, dst, 2.5), partial(twin.fill_, 2.5))
    yield "Gather", _gather(table, 1024)
    yield 'Gather with `bounds="raise"`', _gather(table, 1024, "raise")
    yield "Scatter in place", _scatter(1024)
    yield "Permute, a new shape each call", _never_twice(
        lambda n: _permute(table[:n].T)
    )
    yield "Gather, a new shape each call", _never_twice(partial(_gather, table))
    yield "Scatter, a new shape each call", _never_twice(_scatter)
    heads.requires_grad_(), table.requires_grad_()
    for name, pair, leaf in (
        ("Permute", _permute(heads.transpose(1, 2)), heads),
        ("Gather", _gather(table, 1024), table),
    ):
        yield f"{name} that needs a gradient", pair
        yield f"{name} and its backward pass", _with_backward(pair, leaf)


def main() -> None:
    print(f"{torch.cuda.get_device_name()}, PyTorch {torch.__version__}\n")
    print("| µs a call | stridegen | PyTorch | Over it |\n| --- | ---: | ---: | ---: |")
    for name, pair in _pairs():
        torch.testing.assert_close(pair[0](), pair[1](), rtol=1e-4, atol=1e-4)
        # In turns, so that both meet the same state of the machine.
        rounds = [[timed(call, REPEATS)[0] for call in pair] for _ in range(ROUNDS)]
        ours, theirs = (1e6 * statistics.median(t) for t in zip(*rounds, strict=True))
        print(f"| {name} | {ours:.1f} | {theirs:.1f} | {theirs / ours:.2f}x |")


if __name__ == "__main__":
    main()
