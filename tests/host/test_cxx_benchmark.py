"""The benchmark's calls, on small host tensors and the CPU shim."""

import importlib

import pytest

from codegen.backends.base import Region
from tests.host.library import run

torch = pytest.importorskip("torch")
cxx = importlib.import_module("scripts.benchmark.cxx")
workloads = importlib.import_module("scripts.benchmark.workload")

WORKLOADS = [
    {"op": "contiguous", "permute": [1, 0]},
    {"op": "strided_slice", "index": "1:-1, ::-2"},
    {"op": "copy", "index": ":, 1:-1", "src": "transposed"},
    {"op": "copy", "index": ":", "src": [6, 1]},
    {"op": "copy", "index": ":, 2:", "src": "scalar"},
    {"op": "tile", "reps": [2, 3]},
    {"op": "tile", "reps": [2, 3], "order": "F"},
]


@pytest.mark.parametrize("workload", WORKLOADS, ids=lambda workload: workload["op"])
def test_each_kind_of_workload_is_called_rightly(library, workload, monkeypatch):
    memory = [Region(0, 1 << 62, True)]
    monkeypatch.setattr(library, "on_launch", lambda launch: run(launch, memory))
    work = workloads.make_workload({"dtype": "bfloat16", "shape": [6, 9], **workload})
    expected = workloads.expected_result(work)
    out = cxx.destination_of(work, expected)
    assert not torch.equal(out, expected)
    workloads.check(work, cxx.bind(library.dll, work, out, stream=0)(), expected)
