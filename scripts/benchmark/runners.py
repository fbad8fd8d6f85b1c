"""Each library's way to run a workload, on the same device memory where it can."""

import os
from collections.abc import Callable
from functools import partial
from typing import Any

import torch

import codegen
from scripts.benchmark.contest import compiled
from scripts.benchmark.report import OURS
from scripts.benchmark.timing import Call
from scripts.benchmark.workload import Workload, torch_function


def with_stridegen(work: Workload, **scatter_or_gather: Any) -> Call:
    spec, x, parts = work.spec, work.x, work.index
    cast, order = spec.get("cast"), spec.get("order", "C")
    # No peer waits for a bounds check either.
    options = {"bounds": "defer", **scatter_or_gather}
    begin, end = [p.start or 0 for p in parts], [p.stop or 0 for p in parts]
    steps = [p.step or 1 for p in parts]
    begin_mask = sum(1 << axis for axis, p in enumerate(parts) if p.start is None)
    end_mask = sum(1 << axis for axis, p in enumerate(parts) if p.stop is None)

    calls: dict[str, Callable[[], Call]] = {
        "contiguous": lambda: partial(
            codegen.contiguous, x.permute(spec["permute"]), cast
        ),
        "strided_slice": lambda: partial(
            codegen.strided_slice, x, begin, end, steps, begin_mask, end_mask
        ),
        "copy": lambda: partial(codegen.copy, x[parts], work.src),
        "gather_nd": lambda: partial(codegen.gather_nd, x, work.indices, **options),
        "scatter_nd_add": lambda: partial(
            codegen.scatter_nd_add, x, work.indices, work.src, out=x, **options
        ),
        "tile": lambda: partial(codegen.tile, x, spec["reps"], cast, order),
    }
    return calls[work.op]()


def with_torch(work: Workload) -> Call:
    return partial(torch_function(work), work.x, work.src, work.indices)


def with_compile(work: Workload, autotune: bool = False) -> Call:
    function = compiled(torch_function(work), autotune)
    return partial(function, work.x, work.src, work.indices)


def with_cupy(work: Workload) -> Call:
    import cupy
    import ml_dtypes

    def share(value: Any) -> Any:
        if not isinstance(value, torch.Tensor):
            return value
        if value.dtype == torch.bfloat16:
            return cupy.from_dlpack(value.view(torch.int16)).view(ml_dtypes.bfloat16)
        return cupy.from_dlpack(value)

    spec, parts = work.spec, work.index
    x, src, indices = map(share, (work.x, work.src, work.indices))
    cast = spec.get("cast", spec["dtype"])
    columns = () if indices is None else tuple(indices.T)

    def copy() -> Any:
        x[parts] = src
        return work.x

    def scatter() -> Any:
        cupy.add.at(x, columns, src)
        return work.x

    def tile() -> Any:
        if work.is_fortran:
            return cupy.tile(x.astype(cast, copy=False).T, spec["reps"][::-1]).T
        return cupy.tile(x.astype(cast, copy=False), spec["reps"])

    calls: dict[str, Call] = {
        "contiguous": lambda: x.transpose(spec["permute"]).astype(cast, order="C"),
        "strided_slice": lambda: x[parts].copy(),
        "copy": copy,
        "gather_nd": lambda: x[columns],
        "scatter_nd_add": scatter,
        "tile": tile,
    }
    return calls[work.op]


def with_jax(work: Workload) -> Call:
    """JAX has no Fortran order, so it returns the transpose of such a result."""
    os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")
    import jax
    import jax.numpy as jnp

    jax.config.update("jax_enable_x64", True)
    spec, parts = work.spec, work.index
    cast, transposed = spec.get("cast", spec["dtype"]), spec.get("src") == "transposed"

    def own(value: Any) -> Any:
        if not isinstance(value, torch.Tensor):
            return value
        return jnp.array(jnp.from_dlpack(value), copy=True).block_until_ready()

    def strided_slice(x: Any, *_: Any) -> Any:
        slices, flips = work.forward_slices()
        bounds = [(s.start, s.stop, s.step) for s in slices]
        bounds += [(0, extent, 1) for extent in x.shape[len(slices) :]]
        return jax.lax.rev(jax.lax.slice(x, *zip(*bounds, strict=True)), flips)

    def tile(x: Any, *_: Any) -> Any:
        if work.is_fortran:
            return jnp.tile(x.astype(cast).T, spec["reps"][::-1])
        return jnp.tile(x.astype(cast), spec["reps"])

    functions: dict[str, Callable[[Any, Any, Any], Any]] = {
        "contiguous": lambda x, *_: x.transpose(spec["permute"]).astype(cast),
        "strided_slice": strided_slice,
        "copy": lambda x, src, _: x.at[parts].set(src.T if transposed else src),
        "gather_nd": lambda x, _, indices: x[tuple(indices.T)],
        "scatter_nd_add": lambda x, src, indices: x.at[tuple(indices.T)].add(src),
        "tile": tile,
    }
    in_place = work.writes_x
    function = jax.jit(functions[work.op], donate_argnums=(0,) if in_place else ())
    x, src, indices = map(
        own, (work.x, work.src.T if transposed else work.src, work.indices)
    )

    def call() -> Any:
        nonlocal x
        result = function(x, src, indices)
        x = result if in_place else x
        return result

    return call


def as_tensor(work: Workload, runner: str, result: Any) -> Any:
    if isinstance(result, torch.Tensor):
        return work.x if work.writes_x else result
    if runner == "cupy" and result.dtype.name == "bfloat16":
        return torch.from_dlpack(result.view("int16")).view(torch.bfloat16)
    tensor = torch.from_dlpack(result)
    return tensor.T if runner == "jax" and work.is_fortran else tensor


RUNNERS: dict[str, Callable[[Workload], Call]] = {
    OURS: with_stridegen,
    "torch": with_torch,
    "compile": with_compile,
    "tuned": partial(with_compile, autotune=True),
    "cupy": with_cupy,
    "jax": with_jax,
}
