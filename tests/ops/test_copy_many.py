import numpy as np
import pytest

import codegen
from tests.machine import CUDA_BACKENDS

everywhere = pytest.mark.parametrize("where", [*CUDA_BACKENDS, "ascend-model"])


def random_view(rng, memory):
    """Up to two axes of some part of a flat array, with steps of either sign."""
    rows, columns = rng.integers(0, 5), rng.integers(1, 9)
    start = rng.integers(len(memory) - 2 * rows * columns)
    block = memory[start:][: 2 * rows * columns].reshape(rows, 2 * columns)
    return block[:: rng.choice([1, -1]), :: rng.choice([2, -2])]


@everywhere
def test_every_source_is_read_before_anything_is_written(where):
    rng = np.random.default_rng(0)
    for _ in range(25):
        memory = rng.random(400).astype(np.float32)
        before, dsts, srcs = memory.copy(), [], []
        for _ in range(rng.integers(1, 8)):
            dst = random_view(rng, memory)
            if not any(np.shares_memory(dst, other) for other in dsts):
                start = rng.integers(len(memory) - dst.size)
                dsts.append(dst)
                srcs.append(memory[start:][: dst.size].reshape(dst.shape))
        for dst, src in [
            (dst, src.copy()) for dst, src in zip(dsts, srcs, strict=True)
        ]:
            dst[...] = src
        expected, memory[:] = memory.copy(), before
        assert codegen.copy_many(dsts, srcs, backend=where) is None
        np.testing.assert_array_equal(memory, expected)


@everywhere
def test_pairs_differ_in_dtype_shape_and_layout(where):
    matrix, halves = np.zeros((3, 4), np.float32), np.zeros(5, np.float16)
    ids = np.zeros((), np.int64)
    srcs = np.float32([1, 2, 3]), np.arange(5, dtype=np.float32)[::-1], np.int64([7])
    codegen.copy_many((matrix.T, halves, ids), srcs, backend=where)
    assert matrix.T.tolist() == [[1, 2, 3]] * 4
    assert (halves.tolist(), ids) == ([4, 3, 2, 1, 0], 7)


def test_sources_may_be_numbers_and_lists(backend):
    a, b = np.zeros(2, np.int64), np.zeros(2, np.int64)
    codegen.copy_many([a, b], [5, [1, 2]], backend=backend)
    assert (a.tolist(), b.tolist()) == ([5, 5], [1, 2])


def test_thousands_of_interleaved_destinations(backend):
    matrix = np.zeros((3, 2000), np.int32)
    columns = [np.full(3, n, np.int32) for n in range(2000)]
    codegen.copy_many(list(matrix.T), columns, backend=backend)
    assert (matrix == np.arange(2000)).all()


def test_unaligned_destinations(backend):
    records = np.zeros(4, [("tag", "u1"), ("a", "f4"), ("b", "f4")])
    x = np.arange(4, dtype=np.float32)
    codegen.copy_many([records["a"], records["b"]], [x, -x], backend=backend)
    assert records.tolist() == [(0, n, -n) for n in range(4)]


def test_no_pairs():
    assert codegen.copy_many([], []) is None


def test_a_plan_serves_other_addresses():
    a, b, c = (np.full(4, n, np.float32) for n in (1, 2, 3))
    codegen.copy_many([a, b], [c, c])
    a[:] = 1
    codegen.copy_many([a, b], [b, a])
    assert (a[0], b[0]) == (3, 1)
    with pytest.raises(ValueError, match="overlaps"):
        codegen.copy_many([a, a], [b, c])


FROZEN = np.broadcast_to(np.float32(0), (1,))


@pytest.mark.parametrize(
    ("spoil", "error", "words"),
    [
        (
            lambda x: ([x[:4], x[3:7]], [1, 2]),
            ValueError,
            r"dsts\[0\] overlaps dsts\[1",
        ),
        (
            lambda x: ([x[:4], x[4:]], [x[:4] + 1]),
            ValueError,
            "2 arrays and srcs has 1",
        ),
        (
            lambda x: ([x[:4], x[4:]], [1, x[:3]]),
            ValueError,
            r"srcs\[1\] has shape \(3,",
        ),
        (lambda x: ([x, FROZEN], [1, 1]), ValueError, r"dsts\[1\] is read-only"),
        (
            lambda x: ([x[:4], x[4:]], [1, 1j]),
            TypeError,
            r"srcs\[1\] has dtype complex128",
        ),
        (lambda x: ([x, [0, 0]], [1, 1]), TypeError, r"dsts\[1\] is a list"),
        (lambda x: (x, [1]), TypeError, "pass a list or a tuple"),
    ],
)
def test_bad_input_changes_nothing(spoil, error, words):
    x = np.zeros(8, np.float32)
    with pytest.raises(error, match=words):
        codegen.copy_many(*spoil(x))
    assert not x.any()


def test_tensors(backend):
    torch = pytest.importorskip("torch")
    x = torch.tensor([1 + 2j, 3j], device=backend)
    plain, lazy = torch.zeros_like(x), torch.zeros_like(x)
    codegen.copy_many([plain, lazy.conj()], [x.conj(), x])
    assert plain.tolist() == lazy.tolist() == [1 - 2j, -3j]
    assert plain._version and lazy._version
    with pytest.raises(NotImplementedError, match="srcs requires a gradient"):
        codegen.copy_many([plain], [x.requires_grad_()])
