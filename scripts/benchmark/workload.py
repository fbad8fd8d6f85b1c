"""A workload as tensors, its PyTorch spelling, and the check of a result."""

import json
import math
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch

from scripts.benchmark.contest import check_sum

Spec = dict[str, Any]  # one line of a workload file

# Sums in these dtypes round at every step, in an order that varies.
_SUM_TOLERANCE = {"bfloat16": 0.15, "float16": 0.03}


@dataclass
class Workload:
    spec: Spec
    x: Any
    index: tuple[slice, ...] = ()
    src: Any = None  # of a copy, or the updates of a scatter
    indices: Any = None

    @property
    def op(self) -> str:
        return str(self.spec["op"])

    @property
    def writes_x(self) -> bool:
        return self.op in ("copy", "scatter_nd_add")

    @property
    def indexed_extents(self) -> list[int]:
        return list(self.spec["shape"][: self.spec.get("depth", 0)])

    @property
    def is_fortran(self) -> bool:
        return self.spec.get("order") == "F"

    def forward_slices(self) -> tuple[tuple[slice, ...], list[int]]:
        """The index with positive steps, as PyTorch needs, and the axes to flip."""
        picked = [
            range(n)[part] for n, part in zip(self.x.shape, self.index, strict=False)
        ]
        flips = [axis for axis, items in enumerate(picked) if items.step < 0]
        rising = [items[::-1] if items.step < 0 else items for items in picked]
        return tuple(slice(r.start, r[-1] + 1, r.step) for r in rising), flips


def read_specs(path: Path) -> list[Spec]:
    return [json.loads(line) for line in path.read_text().splitlines()]


def described(spec: Spec) -> str:
    """Its shapes and dtypes, in few words."""
    x = f"{spec['dtype']} {tuple(spec['shape'])}"
    if "rows" in spec:
        side = "of" if spec["op"] == "gather_nd" else "into"
        return f"{spec['rows']} {spec['draw']} {spec['depth']}-tuples {side} {x}"
    how = {
        "index": "[{}]",
        "permute": " by {}",
        "reps": " times {}",
        "src": " from {}",
        "cast": " to {}",
        "order": " in {} order",
    }
    given = {key: spec[key] for key in how if key in spec}
    return x + "".join(
        how[key].format(tuple(value) if isinstance(value, list) else value)
        for key, value in given.items()
    )


def random_tensor(shape: list[int], dtype_name: str) -> Any:
    dtype = getattr(torch, dtype_name)
    if dtype.is_floating_point or dtype.is_complex:
        return torch.randn(shape, dtype=dtype)
    return torch.randint(1, 100, shape, dtype=dtype)


def make_workload(spec: Spec) -> Workload:
    dtype = spec["dtype"]
    work = Workload(spec, random_tensor(spec["shape"], dtype))
    if "index" in spec:
        bounds = (part.strip().split(":") for part in spec["index"].split(","))
        work.index = tuple(
            slice(*(int(n) if n else None for n in part)) for part in bounds
        )
    if "rows" in spec:
        work.indices = _draw_indices(work)
    if work.op == "scatter_nd_add":
        work.src = random_tensor([spec["rows"], *spec["shape"][spec["depth"] :]], dtype)
    elif work.op == "copy":
        window, source = list(work.x[work.index].shape), spec["src"]
        if source == "scalar":
            work.src = 7
        elif source == "transposed":
            work.src = random_tensor(window[::-1], dtype).T
        else:
            work.src = random_tensor(window if source == "dense" else source, dtype)
    return work


def zipf_indices(targets: int, count: int) -> Any:
    """The nth most popular target is drawn about 1/n as often as the first."""
    popularity = targets ** torch.rand(count, dtype=torch.float64)
    return torch.randperm(targets)[popularity.long() - 1]


def _draw_indices(work: Workload) -> Any:
    rows, draw, targets = (
        work.spec["rows"],
        work.spec["draw"],
        math.prod(work.indexed_extents),
    )
    is_skewed = draw == "zipf"
    flat = zipf_indices(targets, rows) if is_skewed else torch.randint(targets, (rows,))
    if draw == "sorted":
        flat = flat.sort().values
    tuples = torch.stack(torch.unravel_index(flat, work.indexed_extents), -1)
    return tuples.to(getattr(torch, work.spec["index_dtype"])).contiguous()


def row_numbers(indices: Any, extents: list[int]) -> Any:
    numbers = indices[:, 0]
    for axis in range(1, len(extents)):
        numbers = numbers * extents[axis] + indices[:, axis]
    return numbers


def torch_function(work: Workload) -> Callable[[Any, Any, Any], Any]:
    """The fastest usual PyTorch spelling, as a function of x, src and indices."""
    spec, extents = work.spec, work.indexed_extents
    dtype = getattr(torch, spec.get("cast") or spec["dtype"])
    slices, flips = work.forward_slices()

    def densify(view: Any) -> Any:
        return view.to(dtype, memory_format=torch.contiguous_format, copy=True)

    def copy(x: Any, src: Any, _: Any) -> Any:
        x[slices] = src
        return x

    def gather(x: Any, _: Any, indices: Any) -> Any:
        if len(extents) == 1:
            return x.index_select(0, indices[:, 0])
        return x[indices.unbind(-1)]

    def scatter(x: Any, src: Any, indices: Any) -> Any:
        x.flatten(0, len(extents) - 1).index_add_(0, row_numbers(indices, extents), src)
        return x

    def tile(x: Any, *_: Any) -> Any:
        if fortran:
            return x.to(dtype).T.repeat(spec["reps"][::-1]).T
        return x.to(dtype).repeat(spec["reps"])

    fortran = work.is_fortran
    functions: dict[str, Callable[[Any, Any, Any], Any]] = {
        "contiguous": lambda x, *_: densify(x.permute(spec["permute"])),
        "strided_slice": lambda x, *_: (
            x[slices].flip(flips) if flips else densify(x[slices])
        ),
        "copy": copy,
        "gather_nd": gather,
        "scatter_nd_add": scatter,
        "tile": tile,
    }
    return functions[work.op]


def expected_result(work: Workload) -> Any:
    function = torch_function(work)
    if work.op == "scatter_nd_add":
        return function(
            work.x.to(torch.float64, copy=True), work.src.double(), work.indices
        )
    return function(work.x.clone() if work.writes_x else work.x, work.src, work.indices)


def check(work: Workload, result: Any, expected: Any) -> None:
    """Raises AssertionError unless the tensor is right, and in the layout asked for."""
    if work.op == "scatter_nd_add":
        check_sum(result, expected, _SUM_TOLERANCE.get(work.spec["dtype"], 1e-4))
    elif not torch.equal(result, expected):
        raise AssertionError("wrong result")
    elif not (result.T if work.is_fortran else result).is_contiguous():
        raise AssertionError("the result is not in the layout asked for")
