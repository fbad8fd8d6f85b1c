"""What a CUDA graph captures stays valid, and what it cannot capture is refused."""

import numpy as np
import pytest

import codegen
from codegen.runtime import crossing
from tests.runtime.kinds import torch_on

VALUES = np.arange(256, dtype=np.float32)


@pytest.fixture
def cupy():
    return pytest.importorskip("cupy")


@pytest.fixture
def stream(cupy):
    with cupy.cuda.Stream(non_blocking=True) as stream:
        yield stream


def captured(stream, call):
    stream.synchronize()
    stream.begin_capture()
    try:
        call()
    finally:
        graph = stream.end_capture()
    return graph


@pytest.mark.gpu
@pytest.mark.parametrize(
    ("call", "expected"),
    [
        (lambda x, _: codegen.copy(x, x[::-1]), VALUES[::-1]),
        (
            lambda x, i: codegen.scatter_nd_add(x, i, 5.0, bounds="drop", out=x),
            VALUES + 15 * (VALUES == 1),
        ),
    ],
    ids=["scratch", "number"],
)
def test_replays_leave_later_arrays_alone(cupy, stream, call, expected):
    x, indices = cupy.asarray(VALUES), cupy.asarray([[1]])
    call(x.copy(), indices)  # leaves blocks of the right sizes in the pool
    graph = captured(stream, lambda: call(x, indices))
    later = [cupy.full(size, -1, np.float32) for size in (1, 256) * 8]
    for _ in range(3):
        graph.launch(stream)
    assert x.get().tolist() == expected.tolist()
    assert all((array.get() == -1).all() for array in later)


@pytest.mark.gpu
@pytest.mark.parametrize(
    ("call", "remedy"),
    [
        (lambda _: codegen.check_bounds(), "call it after a replay"),
        (lambda x: codegen.gather_nd(x, [[0]], bounds="drop"), "indices is a list"),
        (lambda x: codegen.copy(x, 2.0, backend="cpu"), "leave backend out"),
        (lambda _: codegen.tile(VALUES, 2, backend="cuda"), "move them to the GPU"),
    ],
)
def test_a_refusal_leaves_the_capture_usable(cupy, stream, call, remedy):
    x = codegen.copy(cupy.asarray(VALUES), 1.0)

    def refused_then_fill():
        with pytest.raises(RuntimeError, match=remedy):
            call(x)
        codegen.copy(x, 3.0)

    captured(stream, refused_then_fill).launch(stream)
    assert (x.get() == 3).all()


@pytest.mark.gpu
def test_two_libraries_in_a_torch_graph(cupy):
    torch = torch_on("cuda")
    src, dst = cupy.asarray(VALUES), torch.zeros(256, device="cuda")
    codegen.copy(dst, src)
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        codegen.copy(dst, src)
        with pytest.raises(RuntimeError, match="from_dlpack before the capture"):
            codegen.copy(src, dst)
        with pytest.raises(RuntimeError, match="call it after a replay"):
            codegen.check_bounds()
    src.fill(4)
    torch.cuda.synchronize()
    graph.replay()
    assert (dst == 4).all()


def test_which_streams_are_ordered(monkeypatch):
    def to_order(own, *others):
        return crossing.streams_to_order(own, [lambda n=n: n for n in others])

    monkeypatch.setattr(crossing, "is_capturing", lambda stream: stream >= 100)
    assert to_order(10, 0, 10, 20) == {0, 20}
    assert to_order(100, 0, 100, 200) == {200}
    with pytest.raises(RuntimeError, match="from_dlpack before the capture"):
        to_order(0, 100)
