"""A workload as tensors on the GPU, its PyTorch spelling, and the check of a result."""

import json
import math
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch

Spec = dict[str, Any]  # one line of a workload file

# Sums in these dtypes round at every step, in an order that varies.
_SUM_TOLERANCE = {"bfloat16": 0.15, "float16": 0.03}


@dataclass
class Job:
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


def random_tensor(shape: list[int], dtype_name: str) -> Any:
    dtype = getattr(torch, dtype_name)
    if dtype.is_floating_point or dtype.is_complex:
        return torch.randn(shape, dtype=dtype, device="cuda")
    return torch.randint(1, 100, shape, dtype=dtype, device="cuda")


def make_job(spec: Spec) -> Job:
    dtype = spec["dtype"]
    job = Job(spec, random_tensor(spec["shape"], dtype))
    if "index" in spec:
        bounds = (part.strip().split(":") for part in spec["index"].split(","))
        job.index = tuple(
            slice(*(int(n) if n else None for n in part)) for part in bounds
        )
    if "rows" in spec:
        job.indices = _draw_indices(job)
    if job.op == "scatter_nd_add":
        job.src = random_tensor([spec["rows"], *spec["shape"][spec["depth"] :]], dtype)
    elif job.op == "copy":
        window, source = list(job.x[job.index].shape), spec["src"]
        if source == "scalar":
            job.src = 7
        elif source == "transposed":
            job.src = random_tensor(window[::-1], dtype).T
        else:
            job.src = random_tensor(window if source == "dense" else source, dtype)
    return job


def _draw_indices(job: Job) -> Any:
    rows, draw, targets = (
        job.spec["rows"],
        job.spec["draw"],
        math.prod(job.indexed_extents),
    )
    if draw == "zipf":
        popularity = targets ** torch.rand(rows, device="cuda", dtype=torch.float64)
        flat = torch.randperm(targets, device="cuda")[popularity.long() - 1]
    else:
        flat = torch.randint(targets, (rows,), device="cuda")
    if draw == "sorted":
        flat = flat.sort().values
    tuples = torch.stack(torch.unravel_index(flat, job.indexed_extents), -1)
    return tuples.to(getattr(torch, job.spec["index_dtype"])).contiguous()


def row_numbers(indices: Any, extents: list[int]) -> Any:
    numbers = indices[:, 0]
    for axis in range(1, len(extents)):
        numbers = numbers * extents[axis] + indices[:, axis]
    return numbers


def torch_function(job: Job) -> Callable[[Any, Any, Any], Any]:
    """The fastest usual PyTorch spelling, as a function of x, src and indices."""
    spec, extents = job.spec, job.indexed_extents
    dtype = getattr(torch, spec.get("cast") or spec["dtype"])
    slices, flips = job.forward_slices()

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

    fortran = job.is_fortran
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
    return functions[job.op]


def expected_result(job: Job) -> Any:
    function = torch_function(job)
    if job.op == "scatter_nd_add":
        return function(
            job.x.to(torch.float64, copy=True), job.src.double(), job.indices
        )
    return function(job.x.clone() if job.writes_x else job.x, job.src, job.indices)


def check(job: Job, result: Any, expected: Any) -> None:
    """Raises AssertionError unless the tensor is right, and in the layout asked for."""
    if job.op == "scatter_nd_add":
        error = float((result.double() - expected).norm() / expected.norm())
        if not error < _SUM_TOLERANCE.get(job.spec["dtype"], 1e-4):
            raise AssertionError(f"wrong result, relative error {error:.2g}")
    elif not torch.equal(result, expected):
        raise AssertionError("wrong result")
    elif not (result.T if job.is_fortran else result).is_contiguous():
        raise AssertionError("the result is not in the layout asked for")
