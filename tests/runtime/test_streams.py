"""Calls run on the caller's stream, and replay in a CUDA graph.

A kernel that spins holds back a write on one stream. A call that ran on any other
would read the value from before it.
"""

import gc

import numpy as np
import pytest

import codegen
from tests.runtime.kinds import torch_on
from tests.runtime.producers import CudaInterface, DLPack

pytestmark = pytest.mark.gpu

SPIN_CYCLES = 100_000_000
LATE_FILL = f"""
extern "C" __global__ void late_fill(float* x, float value) {{
  for (long long start = clock64(); clock64() - start < {SPIN_CYCLES}LL;) {{}}
  x[threadIdx.x] = value;
}}
"""
# The first round compiles and allocates, which waits; the later ones do not.
ROUNDS = (1, 2, 3)


@pytest.fixture(autouse=True)
def no_dead_graphs():
    """Destroying an earlier test's graph would invalidate a capture."""
    gc.collect()


@pytest.fixture
def cupy():
    return pytest.importorskip("cupy")


@pytest.fixture
def torch():
    return torch_on("cuda")


@pytest.fixture
def late_fill(cupy):
    kernel = cupy.RawKernel(LATE_FILL, "late_fill")
    return lambda x, value: kernel((1,), (x.size,), (x, np.float32(value)))


def test_cupy_stream(cupy, late_fill):
    with cupy.cuda.Stream(non_blocking=True):
        x = cupy.zeros(32, np.float32)
        for value in ROUNDS:
            late_fill(x, value)
            assert (codegen.contiguous(x).get() == value).all()


def test_torch_stream(torch):
    with torch.cuda.stream(torch.cuda.Stream()):
        x = torch.zeros(32, device="cuda")
        for value in ROUNDS:
            torch.cuda._sleep(SPIN_CYCLES)
            x.fill_(value)
            assert (codegen.contiguous(x).cpu() == value).all()


def test_two_libraries_on_their_own_streams(cupy, torch, late_fill):
    with cupy.cuda.Stream(non_blocking=True), torch.cuda.stream(torch.cuda.Stream()):
        src, dst = cupy.zeros(32, np.float32), torch.zeros(32, device="cuda")
        for value in ROUNDS:
            late_fill(src, value)
            assert (codegen.copy(dst, src).cpu() == value).all()
        for value in ROUNDS:  # CuPy must not overwrite src before the copy has read it
            src.fill(value)
            torch.cuda._sleep(SPIN_CYCLES)
            codegen.copy(dst, src)
            src.fill(-1)
            assert (dst.cpu() == value).all()


def test_cuda_interface_stream_is_waited_for(cupy, late_fill):
    x, theirs = cupy.zeros(32, np.float32), cupy.cuda.Stream(non_blocking=True)
    cupy.cuda.runtime.deviceSynchronize()
    for value in ROUNDS:
        with theirs:
            late_fill(x, value)
        result = codegen.contiguous(CudaInterface(x, stream=theirs.ptr))
        assert (result.get() == value).all()


def test_dlpack_producer_is_told_the_stream(cupy):
    producer = DLPack(cupy.zeros(32, np.float32))
    codegen.contiguous(producer)
    with cupy.cuda.Stream(non_blocking=True) as stream:
        codegen.contiguous(producer)
    assert producer.streams == [1, stream.ptr]


def test_write_to_a_producer_is_done_when_the_call_returns(cupy, late_fill):
    src, dst = cupy.zeros(32, np.float32), cupy.zeros(32, np.float32)
    ours = cupy.cuda.Stream(non_blocking=True)
    cupy.cuda.runtime.deviceSynchronize()
    for value in ROUNDS:
        with ours:
            late_fill(src, value)
            codegen.copy(DLPack(dst), src)
        assert (dst.get() == value).all()


def step(x, indices):
    y = codegen.tile(codegen.contiguous(x.T), (2, 1))
    y = codegen.strided_slice(y, [-1], [0], [-1])
    y = codegen.scatter_nd(y, indices, y[:2] * 2, bounds="defer")
    y = codegen.scatter_nd_add(y, indices, 1, bounds="defer")
    return codegen.gather_nd(y, indices, bounds="defer")


def test_torch_graph_replays_forward_and_backward(torch):
    def forward_and_backward():
        result = step(x, indices)
        return result.detach(), *torch.autograd.grad(result.square().sum(), x)

    with torch.cuda.stream(torch.cuda.Stream()):
        x = torch.zeros(3, 4, device="cuda", requires_grad=True)
        indices = torch.tensor([[0], [1]], device="cuda")
        forward_and_backward()
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        captured = forward_and_backward()
    with torch.no_grad():
        x.copy_(torch.arange(12.0).reshape(3, 4))
    indices.fill_(2)
    graph.replay()
    torch.testing.assert_close(captured, forward_and_backward())
    codegen.check_bounds()

    indices[1] = 99
    graph.replay()
    with pytest.raises(IndexError, match="is 99"):
        codegen.check_bounds()


def test_first_call_can_be_captured_and_a_waiting_one_is_refused(torch):
    x = torch.zeros(5, 7, 3, dtype=torch.int16, device="cuda")
    indices = torch.tensor([[1]], device="cuda")
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        result = codegen.contiguous(x.permute(2, 0, 1), torch.float64)
        with pytest.raises(RuntimeError, match="pass bounds='defer'"):
            codegen.gather_nd(x, indices)
    x.fill_(3)
    graph.replay()
    assert (result == 3).all()


def last_of_each(indices, extent):
    """What a deterministic "set" of the rows' numbers leaves in an array of -1."""
    last = np.full(extent, -1)
    np.maximum.at(last, indices[:, 0], np.arange(len(indices)))
    return last.tolist()


@pytest.mark.parametrize("rows", [100, 20_000, 500_000])
def test_a_deterministic_scatter_replays_with_new_indices(torch, rows):
    x, updates = torch.full((3000,), -1).cuda(), torch.arange(rows).cuda()
    indices = torch.zeros(rows, 1, dtype=torch.int64, device="cuda")
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        got = codegen.scatter_nd(x, indices, updates, bounds="drop", deterministic=True)
    for _ in ROUNDS:
        indices.random_(len(x))
        graph.replay()
        assert got.tolist() == last_of_each(indices.cpu().numpy(), len(x))


def test_a_deterministic_scatter_in_a_cupy_graph(cupy):
    drawn = np.random.default_rng(0).integers(0, 3000, (20_000, 1))
    with cupy.cuda.Stream(non_blocking=True) as stream:
        x, updates = cupy.full(3000, -1), cupy.arange(len(drawn))
        indices = cupy.asarray(drawn)
        options = {"bounds": "drop", "deterministic": True, "out": x}
        stream.begin_capture()
        codegen.scatter_nd(x, indices, updates, **options)
        graph = stream.end_capture()
        for _ in ROUNDS:
            x.fill(-1)
            graph.launch(stream)
            assert x.get().tolist() == last_of_each(drawn, len(x))


@pytest.mark.parametrize("rows", [100, 500_000])
def test_a_deterministic_scatter_of_tensors_takes_no_cupy_memory(torch, cupy, rows):
    x, ones = torch.zeros(3000).cuda(), torch.ones(rows).cuda()
    indices = torch.randint(len(x), (rows, 1)).cuda()
    pool = cupy.cuda.MemoryPool()
    with cupy.cuda.using_allocator(pool.malloc):
        got = codegen.scatter_nd_add(x, indices, ones, deterministic=True)
        assert pool.total_bytes() == 0
        cupy.empty(1)
        assert pool.total_bytes() > 0
    assert got.tolist() == indices[:, 0].bincount(minlength=len(x)).tolist()


def test_cupy_graph(cupy):
    with cupy.cuda.Stream(non_blocking=True) as stream:
        x, indices = cupy.zeros((3, 4), np.float32), cupy.asarray([[2], [2]])
        updates = cupy.ones((2, 4), np.float32)
        stream.begin_capture()
        codegen.scatter_nd_add(x, indices, updates, bounds="defer", out=x)
        graph = stream.end_capture()
        for _ in range(3):
            graph.launch(stream)
        assert x.get()[:, 0].tolist() == [0, 0, 6]
