"""Producers of DLPack and of the CUDA array interface."""

import gc
import weakref

import ml_dtypes
import numpy as np
import pytest
from numpy.testing import assert_array_equal

import codegen
from codegen.frameworks import dlpack
from codegen.ir import dtypes
from tests.runtime.kinds import CuPyArrays, NumPyArrays, torch_on
from tests.runtime.producers import CudaInterface, DLPack, OldDLPack, standard_array

X = np.arange(12, dtype=np.uint32).reshape(3, 4)


@pytest.fixture(
    params=[
        pytest.param((NumPyArrays, DLPack), id="dlpack-host"),
        pytest.param((CuPyArrays, DLPack), id="dlpack-gpu", marks=pytest.mark.gpu),
        pytest.param((CuPyArrays, CudaInterface), id="cuda", marks=pytest.mark.gpu),
    ]
)
def protocol(request):
    make_kind, wrap = request.param
    return make_kind(), wrap


@pytest.mark.parametrize(
    "view",
    [lambda a: a, lambda a: a[::-1].T, lambda a: a[1:, ::-2], lambda a: a[:0]],
    ids=["dense", "flipped", "stepped", "empty"],
)
def test_input_in_any_layout(protocol, view):
    kind, wrap = protocol
    result = codegen.contiguous(wrap(view(kind.put(X))))
    assert_array_equal(kind.get(result), view(X), strict=True)


def test_destination_with_lists_and_scalars(protocol):
    kind, wrap = protocol
    x = kind.put(X)
    flipped = wrap(x[::-1])
    assert codegen.scatter_nd_add(flipped, [[0]], 5, out=flipped) is flipped
    codegen.copy(wrap(x[0]), 1)
    assert_array_equal(kind.get(x), [[1] * 4, X[1], X[2] + 5])


def test_producer_as_indices(protocol):
    kind, wrap = protocol
    result = codegen.gather_nd(kind.put(X), wrap(kind.put([[2]])))
    assert_array_equal(kind.get(result), X[2:])


@pytest.mark.parametrize("dtype", dtypes.ALL, ids=str)
def test_every_dtype_there_and_back(dtype):
    torch = pytest.importorskip("torch")
    x = (torch.arange(32, dtype=torch.uint8) % 2).view(getattr(torch, dtype.name))
    kept = codegen.contiguous(DLPack(x))
    assert kept.dtype == dtype.numpy
    handed_back = codegen.contiguous(standard_array(x, torch.from_dlpack)).array
    assert handed_back.dtype == x.dtype
    assert kept.tobytes() == bytes(handed_back.view(torch.uint8)) == bytes([0, 1] * 16)


def test_negative_strides_that_the_producer_divided_as_unsigned():
    class Unsigned(DLPack):
        def __dlpack__(self, **how):
            capsule = self.array.__dlpack__(**how)
            tensor, _ = dlpack._open(capsule)
            tensor.strides[1] = self.array.strides[1] % 2**64 // self.array.itemsize
            return capsule

    assert_array_equal(codegen.contiguous(Unsigned(X[::-1].T)), X[::-1].T)


def test_rank_0():
    assert codegen.contiguous(DLPack(np.array(7))).tolist() == 7


@pytest.mark.parametrize("writable", [False, True])
def test_memory_that_may_be_read_only_is_only_read(writable):
    x = X.copy()
    x.flags.writeable = writable
    producer = OldDLPack(x) if writable else DLPack(x)  # the old one has no flag
    assert_array_equal(codegen.contiguous(producer), X)
    with pytest.raises(ValueError, match="dst is read-only"):
        codegen.copy(producer, 0)
    assert_array_equal(x, X)


def test_export_that_is_a_copy_is_not_written():
    class Copying(DLPack):
        def __dlpack__(self, **how):
            return self.array.__dlpack__(**how, copy=True)

    with pytest.raises(ValueError, match="dst is read-only"):
        codegen.copy(Copying(X), 0)


def test_memory_is_let_go_after_the_call():
    x = X.copy()
    alive = weakref.ref(x)
    codegen.contiguous(DLPack(x))
    del x
    gc.collect()
    assert alive() is None


def test_refusals():
    class OnMetal(DLPack):
        def __dlpack_device__(self):
            return 8, 0

    with pytest.raises(ValueError, match="x is on DLPack device type 8; move it"):
        codegen.contiguous(OnMetal(X))
    with pytest.raises(
        TypeError, match=r"x cannot be read through DLPack \(.+\); pass"
    ):
        codegen.contiguous(DLPack(X.astype(ml_dtypes.int4)))


@pytest.mark.gpu
def test_cuda_interface_refusals():
    x = CuPyArrays().put(X)
    with pytest.raises(ValueError, match="dst is read-only"):
        codegen.copy(CudaInterface(x, data=(x.data.ptr, True)), 0)
    with pytest.raises(TypeError, match="x has a mask"):
        codegen.contiguous(CudaInterface(x, mask=x))
    with pytest.raises(ValueError, match="dst is on cuda:0, src is on the host"):
        codegen.copy(CudaInterface(x), DLPack(X))
    assert_array_equal(x.get(), X)


@pytest.mark.gpu
@pytest.mark.parametrize("name", ["bfloat16", "float8_e4m3fn"])
def test_narrow_floats_on_the_gpu(name):
    torch = torch_on("cuda")
    x = torch.arange(12.0).reshape(3, 4).to(getattr(torch, name))
    result = codegen.contiguous(standard_array(x.cuda().T, torch.from_dlpack)).array
    assert result.is_cuda and result.dtype == x.dtype
    assert torch.equal(result.cpu().float(), x.float().T)
