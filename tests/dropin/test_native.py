"""Served calls through the native path, with CPU tensors as its device's."""

import functools

import pytest

import codegen
from codegen.runtime.direct import run_direct
from codegen.runtime.native.libraries import pytorch_hooks
from tests.native.conftest import native  # noqa: F401
from tests.native.stand_ins import Driver

torch = pytest.importorskip("torch")

from codegen.frameworks.pytorch.dropin import kernels, switch  # noqa: E402
from tests.dropin.test_samples import SERVED, served_among_samples  # noqa: E402


@pytest.fixture
def only_native(native, monkeypatch):  # noqa: F811
    def scratch(device, size):
        memory = torch.empty(size, dtype=torch.uint8)
        return memory, memory.data_ptr()

    def entry(backend):
        drivers.append(Driver())
        library, device = pytorch_hooks(kernels._LIBRARY, "cpu"), drivers[-1].hooks
        library.scratch = scratch
        device.deferred_record = backend.deferred_record
        return kernels.native_entry(library, device)

    def in_python(op, inputs, *others):
        """The native path declines an empty view that starts past its storage."""
        assert op.name == "concat" and not all(part.numel() for part in inputs[0])
        return run_direct(op, inputs, *others)

    drivers = []
    monkeypatch.setattr(switch, "DISPATCH_KEY", "CPU")
    monkeypatch.setattr(kernels, "_native_entry", entry)
    monkeypatch.setattr(
        kernels, "_runner", functools.cache(kernels._runner.__wrapped__)
    )
    monkeypatch.setattr(kernels, "run_direct", in_python)


@pytest.mark.parametrize(
    "name",
    [
        name
        for name in SERVED
        if not name.startswith(("scatter_reduce", "nn.functional.pad"))
    ]
    + ["scatter_reduce.mean", "nn.functional.pad.reflect"],
)
def test_it_serves_the_samples(only_native, name):
    calls = served_among_samples(name, "cpu", torch.float32)
    assert [op for op in SERVED[name] if not calls[op]] == []


def test_it_reports_to_our_record(only_native):
    x, bad = torch.ones(5, 3), torch.tensor([1, -1])
    with (
        pytest.raises(IndexError, match="got index -1"),
        codegen.accelerate(min_bytes=0),
    ):
        x.index_select(0, bad)
