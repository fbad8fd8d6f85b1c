"""Tensors that are more than their memory: lazy views, versions, subclasses."""

import numpy as np
import pytest

import codegen
from codegen.frameworks.pytorch.tensors import torch_library
from codegen.runtime import convert

torch = pytest.importorskip("torch")


def complex_values(device):
    return (torch.arange(6) * (1 + 2j)).reshape(2, 3).to(device)


LAZY_VIEWS = {"conjugate": lambda z: z.conj(), "negative": lambda z: z.conj().imag}


@pytest.mark.parametrize("name", LAZY_VIEWS)
def test_lazy_view_as_input(device, name):
    z = complex_values(device)
    view = LAZY_VIEWS[name](z)
    assert view.is_conj() or view.is_neg()
    codegen.contiguous(z), codegen.contiguous(z.imag)  # plans for the same layouts
    assert codegen.contiguous(view).tolist() == view.tolist()


@pytest.mark.parametrize("name", LAZY_VIEWS)
def test_lazy_view_as_destination(device, name):
    view = LAZY_VIEWS[name](complex_values(device))
    values = view.clone()
    assert codegen.scatter_nd_add(view, [[0]], view[1:], out=view) is view
    assert torch.equal(view, torch.stack([values[0] + values[1], values[1]]))
    assert torch.equal(codegen.copy(view, values), values)
    assert (codegen.copy(view, 3) == 3).all()


WRITES = {
    "copy": lambda t: codegen.copy(t, torch.ones_like(t)),
    "fill": lambda t: codegen.copy(t, 2),
    "view": lambda t: codegen.copy(t[1:], t[:1]),
    "out": lambda t: codegen.contiguous(torch.ones_like(t), out=t),
    "scatter": lambda t: codegen.scatter_nd_add(t, [[0]], 1, out=t),
}


@pytest.mark.parametrize("name", WRITES)
def test_write_invalidates_a_saved_tensor(device, name):
    saved = torch.ones(2, 4, device=device)
    for _ in range(2):  # the second write finds its plan
        loss = (torch.ones_like(saved, requires_grad=True) * saved).sum()
        WRITES[name](saved)
        with pytest.raises(RuntimeError, match="modified by an inplace operation"):
            loss.backward()


def test_read_leaves_the_version():
    x = torch.ones(2, 4)
    codegen.scatter_nd_add(x, [[0]], 1)
    assert x._version == 0


def test_inference_mode(device):
    with torch.inference_mode():
        result = codegen.contiguous(torch.ones(2, 4, device=device))
        assert result.is_inference()
        assert codegen.copy(result, 2).sum() == 16


def test_plain_call_takes_the_short_path(device, monkeypatch):
    x, weights = torch.ones(2, 4, device=device), torch.ones(2, 4, device=device)
    codegen.contiguous(x)
    monkeypatch.delattr(convert, "call_converted")
    assert torch.equal(codegen.contiguous(x), x)
    with torch.no_grad():
        assert torch.equal(codegen.contiguous(weights.requires_grad_()), x)


@pytest.mark.parametrize("name", ["bfloat16", "float8_e4m3fn", "float8_e5m2", "bool"])
def test_dtypes_that_numpy_spells_otherwise(device, name):
    x = torch.arange(12.0).reshape(3, 4).to(getattr(torch, name))
    result = codegen.contiguous(x.to(device).T).cpu()
    assert result.dtype == x.dtype and torch.equal(result.float(), x.float().T)


def test_subclass_is_kept():
    class Tagged(torch.Tensor):
        pass

    result = codegen.tile(torch.arange(2).as_subclass(Tagged), 2)
    assert type(result) is Tagged and result.tolist() == [0, 1, 0, 1]


def test_tensors_without_memory():
    assert codegen.tile(torch.empty(2, 3, device="meta"), 2).shape == (2, 6)
    assert codegen.tile(torch._efficientzerotensor(2), 2).tolist() == [0] * 4


def test_mixed_devices():
    with pytest.raises(ValueError, match="dst is on cpu, src is on meta; move"):
        codegen.copy(torch.ones(2), torch.ones(2, device="meta"))


def test_numpy_and_tensors_mix_on_the_host():
    dst = np.zeros(2, np.int64)
    codegen.copy(dst, codegen.gather_nd(torch.arange(4), np.array([[3], [1]])))
    assert dst.tolist() == [3, 1]


def test_sparse_tensor_is_refused():
    with pytest.raises(TypeError, match=r"x is a torch\.sparse_coo tensor; pass"):
        codegen.contiguous(torch.eye(2).to_sparse())


@pytest.mark.filterwarnings("ignore")
def test_jit_trace_is_refused_rather_than_recording_nothing():
    codegen.contiguous(torch.ones(2))
    with pytest.raises(RuntimeError, match=r"use torch\.export"):
        torch.jit.trace(lambda x: codegen.contiguous(x), torch.ones(2))


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("requires_grad", [False, True])
def test_jit_trace_of_rank_0_is_refused_though_its_plan_is_known(requires_grad):
    x = torch.tensor(1.0, requires_grad=requires_grad)
    codegen.tile(x, 3)
    with pytest.raises(RuntimeError, match=r"use torch\.export"):
        torch.jit.trace(lambda x: codegen.tile(x, 3), x)


USES = {
    "x": lambda t: codegen.contiguous(t),
    "dst": lambda t: codegen.copy(t, 1),
    "src": lambda t: codegen.copy(torch.zeros_like(t), t.conj()),
    "out": lambda t: codegen.contiguous(torch.zeros_like(t), out=t),
    "updates": lambda t: codegen.scatter_nd(
        torch.zeros_like(t), [[]], t.requires_grad_()
    ),
}


@pytest.mark.parametrize("name", USES)
@pytest.mark.parametrize("left", [0, 8, 47])
@pytest.mark.parametrize("start", [0, 1])
def test_storage_too_small_for_its_view(device, name, left, start):
    USES[name](complex_values(device)[start:])  # so that its plan is known
    view = complex_values(device)[start:]
    view.untyped_storage().resize_(left)
    with pytest.raises(ValueError, match=f"{name} of .* needs 48 bytes .* has {left};"):
        USES[name](view)


def test_operator_checks_the_storage_too(device):
    x = torch.ones(4, device=device)
    codegen.tile(x.to("meta"), 2)  # registers the operators
    x.untyped_storage().resize_(0)
    with pytest.raises(ValueError, match="needs 16 bytes"):
        torch.ops.stridegen.tile(x, [2], None, "C", None)


@pytest.mark.skipif(not hasattr(torch, "float4_e2m1fn_x2"), reason="a later PyTorch's")
def test_packed_float4_is_moved(device):
    bits = torch.arange(12, dtype=torch.uint8, device=device).reshape(3, 4) * 20
    x = bits.view(torch.float4_e2m1fn_x2)
    for move in (
        lambda x: codegen.contiguous(x.T),
        lambda x: codegen.tile(x, 2),
        lambda x: codegen.strided_slice(x, [2], [0], [-1]),
        lambda x: codegen.gather_nd(x, [[2], [0]]),
        lambda x: codegen.scatter_nd(x, [[0]], x[2:]),
        lambda x: codegen.copy(torch.empty_like(x), x[1]),
    ):
        assert move(x).dtype == x.dtype
        assert torch.equal(move(x).view(torch.uint8), move(bits))
    with pytest.raises(TypeError, match="cannot cast float4_e2m1fn_x2"):
        codegen.contiguous(x, "float16")
    with pytest.raises(TypeError, match="view the tensor as uint8"):
        codegen.copy(x, 1.0)


@pytest.mark.parametrize("requires_grad", [False, True])
def test_default_device_sees_none_of_a_call(device, requires_grad):
    x = torch.ones(2, 4, device=device, requires_grad=requires_grad)
    codegen.contiguous(x)
    seen = []

    class Watching(torch.overrides.TorchFunctionMode):
        def __torch_function__(self, function, types, args=(), kwargs=None):
            seen.append(function)
            return function(*args, **(kwargs or {}))

    with Watching():
        result = codegen.contiguous(x)
    assert not seen and torch.equal(result, x) and result.requires_grad == requires_grad
    with torch.device("meta"):
        assert codegen.gather_nd(x, [[0]]).device == x.device


def test_rocm_tensor_is_named(monkeypatch):
    library = torch_library()
    _, layout = library.read(torch.ones(2))
    monkeypatch.setattr(torch.version, "hip", "6.2")
    assert library.describe(layout, "x").device is None
    with pytest.raises(ValueError, match="x is on an AMD GPU, and ROCm is not"):
        library.describe((*layout[:-1], torch.device("cuda", 0)), "x")
