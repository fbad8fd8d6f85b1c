"""Time the C++ entry points on the layout workloads that need no cast.

python -m scripts.benchmark.cxx scripts/benchmark/workloads.jsonl
"""

import argparse
import ctypes
import statistics
import tempfile
from pathlib import Path
from typing import Any

import torch

from codegen.ir.slicing import Masks
from scripts.benchmark import cxx_library
from scripts.benchmark.cxx_build import build_wrapper
from scripts.benchmark.floor import copy_bandwidth, floor_bytes
from scripts.benchmark.timing import Call, free_memory, seconds_per_call
from scripts.benchmark.workload import (
    Spec,
    Workload,
    check,
    expected_result,
    make_workload,
    read_specs,
)

LAYOUT_OPS = ("contiguous", "strided_slice", "copy", "tile")


def view_of(tensor: Any) -> cxx_library.View:
    return cxx_library.view_at(
        tensor.data_ptr(), tensor.dtype, tensor.shape, tensor.stride()
    )


def slice_of(index: tuple[slice, ...]) -> cxx_library.Slice:
    masks = Masks(
        begin=sum((part.start is None) << n for n, part in enumerate(index)),
        end=sum((part.stop is None) << n for n, part in enumerate(index)),
    )
    begin, end = [p.start or 0 for p in index], [p.stop or 0 for p in index]
    return cxx_library.slice_of(begin, end, [p.step or 1 for p in index], masks)


def arguments_of(work: Workload, out: Any) -> tuple[Any, ...]:
    """The name of the entry point, then its arguments but for the stream."""
    if work.op == "contiguous":
        return work.op, view_of(out), view_of(work.x.permute(work.spec["permute"]))
    if work.op == "strided_slice":
        return work.op, view_of(out), view_of(work.x), slice_of(work.index)
    if work.op == "tile":
        reps = cxx_library.integers(work.spec["reps"])
        return work.op, view_of(out), view_of(work.x), reps, len(reps)
    if isinstance(work.src, torch.Tensor):
        return "copy", view_of(out[work.index]), view_of(work.src)
    item = torch.tensor([work.src], dtype=out.dtype).view(torch.uint8)
    return "fill", view_of(out[work.index]), bytes(item.tolist())


def destination_of(work: Workload, expected: Any) -> Any:
    if work.writes_x:
        return work.x
    # Zeroed, since recycled memory could hold the right answer already.
    if work.is_fortran:
        return expected.new_zeros(expected.shape[::-1]).T
    return expected.new_zeros(expected.shape)


def bind(library: ctypes.CDLL, work: Workload, out: Any, stream: int) -> Call:
    op, *arguments = arguments_of(work, out)

    def call() -> Any:
        status = cxx_library.call(library, op, *arguments, ctypes.c_void_p(stream))
        if status.code:
            raise RuntimeError(status.text.decode())
        return out

    return call


def measure(library: ctypes.CDLL, spec: Spec) -> tuple[int, float]:
    """The bytes of the floor, and the seconds of a call whose result was right."""
    with torch.device("cuda"):
        work = make_workload(spec)
    expected = expected_result(work)
    stream = torch.cuda.current_stream().cuda_stream
    call = bind(library, work, destination_of(work, expected), stream)
    check(work, call(), expected)
    return floor_bytes(work, expected), seconds_per_call(call)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("workloads", type=Path)
    parser.add_argument(
        "--emitted", type=Path, default=Path("generated"), help="what `build` wrote"
    )
    arguments = parser.parse_args()
    specs = [
        spec
        for spec in read_specs(arguments.workloads)
        if spec["op"] in LAYOUT_OPS and not spec.get("cast")
    ]
    arch = "{}{}-real".format(*torch.cuda.get_device_capability())
    with tempfile.TemporaryDirectory(prefix="stridegen-") as folder:
        library = ctypes.CDLL(str(build_wrapper(arguments.emitted, Path(folder), arch)))

    torch.manual_seed(0)
    bandwidth = copy_bandwidth()
    print(f"{torch.cuda.get_device_name()}, copying at {bandwidth / 1e9:.0f} GB/s")
    print(f"{'microseconds':28}{'floor':>9}{'C++':>9}{'share':>7}")
    shares = []
    for spec in specs:
        try:
            moved, seconds = measure(library, spec)
        except (AssertionError, RuntimeError) as error:
            print(f"{spec['id']:28}{error}", flush=True)
            continue
        floor = moved / bandwidth
        shares.append(floor / seconds)
        times = f"{floor * 1e6:9.1f}{seconds * 1e6:9.1f}"
        print(f"{spec['id']:28}{times}{shares[-1]:7.0%}", flush=True)
        free_memory()
    if shares:
        mean = statistics.geometric_mean(shares)
        print(f"geometric mean {mean:.1%} of the floor, worst {min(shares):.0%}")
    print(f"{len(shares)} of {len(specs)} right")
    if len(shares) < len(specs):
        raise SystemExit(1)


if __name__ == "__main__":
    main()
