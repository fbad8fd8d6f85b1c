"""segment_reduce against a plain loop, for any lengths, layouts and bad input."""

import itertools
import re

import numpy as np
import pytest
from ml_dtypes import bfloat16, float8_e5m2

import codegen
from codegen.ir import dtypes
from codegen.ir.case import Case
from codegen.ir.view import View
from codegen.targets.cuda.target import CudaTarget
from codegen.verify.case import plan_case
from codegen.verify.sparse import sparse_bytes
from tests.proof.devices import device_named
from tests.proof.rounds import ROUNDS

F32 = np.float32


def by_loop(x, offsets, reduce="add", indices=None, weights=None, **policy):
    entries = len(x if indices is None else indices)
    clips, skips = policy.get("bounds") == "clip", policy.get("negative") == "skip"
    result = np.zeros((len(offsets) - 1, *x.shape[1:]), x.dtype)
    wide = x.astype(F32) if x.dtype in (np.float16, bfloat16) else x
    picks = range(entries) if indices is None else indices.tolist()
    edges = [min(max(n, 0), entries) if clips else n for n in offsets.tolist()]
    for segment, (begin, end) in enumerate(itertools.pairwise(edges)):
        kept, rows = [], []
        for j in range(begin, end) if begin >= 0 and end <= entries else ():
            row = picks[j] + len(x) * (picks[j] < 0)
            row = min(max(row, 0), len(x) - 1) if clips else row
            if 0 <= row < len(x) and not (skips and picks[j] < 0):
                kept.append(j)
                rows.append(row)
        if rows:
            values = wide[rows]
            if weights is not None:
                values = (values.T * weights[kept].astype(F32)).T
            total = getattr(np, {"add": "sum", "mean": "sum"}.get(reduce, reduce))
            value = total(values, 0)
            result[segment] = value / F32(len(rows)) if reduce == "mean" else value
    return result


def draw_lengths(rng, entries):
    segments = int(rng.choice([1, 3, 40, entries + 1, 3 * entries + 2]))
    owners = rng.choice(
        [
            rng.integers(segments, size=entries),
            segments ** rng.random(entries) - 1,  # a few hold most
            np.full(entries, rng.integers(segments)),
        ]
    )
    return np.bincount(owners.astype(int), minlength=segments)


def spaced(rng, array):
    """The same items, perhaps reversed, stepped or transposed in memory."""
    if rng.random() < 0.5:
        return array
    steps = rng.choice([1, -1, 2], array.ndim)
    room = np.zeros(array.shape * abs(steps), array.dtype, rng.choice(["C", "F"]))
    view = room[tuple(slice(None, None, step) for step in steps)]
    view[...] = array
    return view


def as_integers(rng, values):
    types = [np.dtype(f"{kind}{size}") for kind in "iu" for size in (1, 2, 4, 8)]
    fit = [t for t in types if (values.astype(t).astype(object) == values).all()]
    return spaced(rng, values.astype(fit[rng.integers(len(fit))]))


def draw_call(rng, dtype, most_entries):
    row = [(), (3,), (8,), (36,), (2, 5), (3, 1, 4), (261,), (528,)][rng.integers(8)]
    entries = int(rng.integers(most_entries // (1 + np.prod(row, dtype=int) // 16)))
    first, unused = rng.integers(4, size=2)
    offsets = first + np.cumsum([0, *draw_lengths(rng, entries)])
    entries += first + unused
    reduce = rng.choice(["add", "add", "mean", "min", "max"])
    options = {"bounds": rng.choice(["raise", "defer", "drop", "clip"])}
    margin = 3 * (options["bounds"] in ("drop", "clip"))
    if margin and rng.random() < 0.6:
        spoiled = rng.integers(len(offsets), size=rng.integers(1, 6))
        offsets[spoiled] = rng.integers(-9, entries + 9, len(spoiled))
    rows = entries
    if rng.random() < 0.6:
        rows = int(rng.integers(1, 50))
        picks = rng.integers(-rows - margin, rows + margin, entries)
        options["indices"] = as_integers(
            rng, picks if rng.random() < 0.7 else picks % rows
        )
        options["negative"] = rng.choice(["wrap", "skip"])
    if reduce == "add" and rng.random() < 0.5:
        kind = [np.float16, bfloat16, F32, np.float64][rng.integers(4)]
        options["weights"] = spaced(
            rng, (rng.integers(-4, 5, entries) / 2).astype(kind)
        )
    x = spaced(rng, rng.integers(-9, 10, (rows, *row)).astype(dtype))
    return x, as_integers(rng, offsets), reduce, options


def on_device(device, array):
    """With the same strides."""
    if device.xp is np or not isinstance(array, np.ndarray):
        return array
    if array.base is None:
        return device.put(array)
    offset = array.ctypes.data - array.base.ctypes.data
    view = View(array.shape, array.strides, dtypes.as_dtype(array.dtype), offset)
    return device.view(device.put(array.base.ravel("K")), view)


def check_random_call(device, backend, rng, most_entries, dtype=F32):
    x, offsets, reduce, options = draw_call(rng, dtype, most_entries)
    want = by_loop(x, offsets, reduce, **options)
    out = (
        on_device(device, spaced(rng, np.ones_like(want)))
        if rng.random() < 0.4
        else None
    )
    options = {name: on_device(device, value) for name, value in options.items()}
    arrays = on_device(device, x), on_device(device, offsets)
    got = codegen.segment_reduce(*arrays, reduce, out=out, backend=backend, **options)
    np.testing.assert_array_equal(device.get(got.copy()), want, strict=True)


@pytest.mark.parametrize("number", ROUNDS)
@pytest.mark.parametrize("multiprocessors", [1, 16])
def test_random_calls(backend, multiprocessors, number):
    device, rng = device_named(backend), np.random.default_rng(
        [multiprocessors, number]
    )
    recorder = device.recorder(multiprocessors=multiprocessors)
    for _ in range(50):
        check_random_call(device, recorder, rng, 6000)
    codegen.check_bounds()
    assert {"walk", "join"} <= {spec.strategy for spec in recorder.specs}


@pytest.mark.parametrize("number", ROUNDS)
def test_random_calls_on_the_ascend_model(number):
    device, rng = device_named("ascend-model"), np.random.default_rng(number)
    for _ in range(4):
        check_random_call(device, "ascend-model", rng, 100)


def on(backend, *arrays, **options):
    device = device_named(backend)
    arrays = (on_device(device, array) for array in arrays)
    options = {name: on_device(device, value) for name, value in options.items()}
    return device.get(codegen.segment_reduce(*arrays, backend=backend, **options))


def test_16_bit_floats_are_summed_in_float32(backend):
    ones = np.ones((5000, 1), np.float16)  # a sum in float16 stops at 2,048
    assert on(backend, ones, np.array([0, 5000])).tolist() == [[5000]]
    assert on(backend, 60000 * ones, np.array([0, 5000]), "mean").tolist() == [[60000]]


def test_a_nan_wins_and_negative_zero_is_less(backend):
    x, offsets = F32([1, -np.nan, np.inf, 0, -0.0, -np.inf, np.nan, 2]), np.array(
        [0, 3, 5, 6, 8, 8]
    )
    for reduce, zero in (("min", -0.0), ("max", 0.0)):
        got = on(backend, x, offsets, reduce)
        np.testing.assert_array_equal(got, [np.nan, zero, -np.inf, np.nan, 0])
        assert np.signbit(got[[1, 4]]).tolist() == [reduce == "min", False]


def test_integers_wrap_and_keep_their_order(backend):
    offsets = np.array([0, 3, 3, 4])
    for x in (np.int8([100, -128, 127, -5]), np.uint8([200, 1, 255, 9])):
        for reduce in ("add", "min", "max"):
            want = by_loop(x.astype(int), offsets, reduce).astype(x.dtype)
            np.testing.assert_array_equal(
                on(backend, x, offsets, reduce), want, strict=True
            )
    flags = np.array([True, False, True, True])
    assert on(backend, flags, offsets).view(np.uint8).tolist() == [1, 0, 1]
    assert on(backend, flags, offsets, "min").tolist() == [False, False, True]


def test_complex_rows(backend):
    x, offsets = np.complex64([1 + 2j, 3 - 4j, 5j]), np.array([0, 2, 3])
    assert on(backend, x, offsets, "mean").tolist() == [2 - 1j, 5j]
    assert on(backend, x, offsets, weights=F32([2, 1, -1])).tolist() == [5, -5j]


def test_nothing_to_reduce(backend):
    assert on(backend, np.ones((3, 2), F32), np.array([1])).shape == (0, 2)
    assert on(backend, np.ones((3, 0), F32), np.array([0, 3])).shape == (1, 0)
    none, picks = np.ones((0, 2), F32), np.array([0, -1])
    assert on(backend, none, np.array([0, 0]), "max").tolist() == [[0, 0]]
    got = on(backend, none, np.array([0, 2]), "mean", indices=picks, bounds="clip")
    assert got.tolist() == [[0, 0]]


def test_the_order_of_threads_changes_no_bit():
    rng = np.random.default_rng(0)
    x, offsets = rng.normal(size=(9000, 3)).astype(F32), np.array([0, 7, 8000, 9000])
    shuffled = device_named("cpu").backend
    first, second = (
        codegen.segment_reduce(x, offsets, backend=b) for b in ("cpu", shuffled)
    )
    assert first.tobytes() == second.tobytes()


BAD_OFFSETS = [
    ([0, 4, 2, 1, 6], "offsets[2] is 2, below the offset before it"),
    ([0, 7, 6], "offsets[1] is 7, out of range"),
    ([-1, 3], "offsets[0] is -1, out of range"),
    ([9], "offsets[0] is 9, out of range"),
    (np.uint64([0, 2**64 - 1]), f"offsets[1] is {2**64 - 1}, out of range"),
]


@pytest.mark.parametrize(("offsets", "message"), BAD_OFFSETS)
@pytest.mark.parametrize("indices", [None, np.arange(6)[::-1].copy()])
def test_bad_offsets_are_named_and_change_nothing(backend, offsets, message, indices):
    device, offsets = device_named(backend), np.array(offsets)
    x, out = np.ones((6, 2), F32), device.put(np.full((len(offsets) - 1, 2), 7, F32))
    message = re.escape(f"{message}; use offsets from 0 to 6 that never decrease")
    for destination in (None, out):
        with pytest.raises(IndexError, match=message):
            on(backend, x, offsets, indices=indices, out=destination)
    assert (device.get(out) == 7).all()


def test_deferred_errors(backend):
    x = F32([1, 2, 4])
    assert on(backend, x, np.array([0, 2, 1, 3]), bounds="defer").tolist() == [3, 0, 6]
    with pytest.raises(IndexError, match=r"offsets\[2\] is 1, below the offset before"):
        codegen.check_bounds()
    got = on(
        backend, x, np.array([0, 2]), "mean", indices=np.array([1, 3]), bounds="defer"
    )
    assert got.tolist() == [2]
    with pytest.raises(IndexError, match=r"indices.flat\[1\] is 3, out of range"):
        codegen.check_bounds()


def test_only_indices_in_a_segment_are_checked(backend):
    x, picks = F32([1, 2]), np.array([99, 1, -2, -3, 5])
    assert on(backend, x, np.array([1, 3]), indices=picks).tolist() == [3]
    assert on(
        backend, x, np.array([1, 4]), indices=picks, negative="skip"
    ).tolist() == [2]
    with pytest.raises(
        IndexError, match=r"indices\[3\] is -3, out of range for axis 0"
    ):
        on(backend, x, np.array([1, 5]), indices=picks)


@pytest.mark.parametrize(
    ("change", "error", "message"),
    [
        ({"reduce": "mul"}, ValueError, "reduce is 'mul'; use 'add', 'mean'"),
        ({"x": np.ones((), F32)}, ValueError, "x has rank 0"),
        ({"x": np.ones(3, float8_e5m2)}, TypeError, "x has dtype float8_e5m2"),
        ({"x": np.ones(3, int), "reduce": "mean"}, TypeError, "cannot hold a mean"),
        ({"x": np.ones(3, complex), "reduce": "max"}, TypeError, "has no order"),
        ({"offsets": np.ones(2)}, TypeError, "offsets has dtype float64"),
        ({"offsets": [[0, 3]]}, ValueError, "offsets has shape (1, 2); give it one"),
        ({"offsets": np.ones(0, int)}, ValueError, "offsets is empty"),
        ({"indices": np.ones(3)}, TypeError, "indices has dtype float64"),
        ({"indices": [[0]]}, ValueError, "indices has shape (1, 1)"),
        ({"weights": np.ones(2)}, ValueError, "weights has shape (2,); pass one for"),
        ({"weights": np.ones(3, int)}, TypeError, "weights has dtype int64"),
        ({"weights": np.ones(3), "reduce": "max"}, ValueError, "with reduce='max'"),
        ({"weights": np.ones(3), "x": np.ones(3, int)}, TypeError, "x has dtype int64"),
    ],
)
def test_bad_arguments(change, error, message):
    arguments = {"x": np.ones(3, F32), "offsets": [0, 3], **change}
    with pytest.raises(error, match=re.escape(message)):
        codegen.segment_reduce(**arguments, backend="cpu")


@pytest.mark.parametrize("entries", [2**20, 2**26])
def test_scratch_memory_does_not_grow_with_the_entries(entries):
    x, picks = View.dense((9, 64), dtypes.FLOAT32), View.dense([entries], dtypes.INT64)
    offsets = View.dense([entries // 8], dtypes.INT64)
    case = Case("", "segment_reduce", (x, offsets, picks))
    _, program = plan_case(case, CudaTarget())
    assert 0 < sum(program.scratch_bytes) < 2**20


def test_explain_names_the_kernel():
    x, offsets = np.ones((5, 4), F32), np.array([0, 3])
    text = str(codegen.explain(codegen.segment_reduce, x, offsets))
    assert "segment_walk_f32" in text


def test_entries_past_2_to_the_32_in_sparse_memory():
    x, first = sparse_bytes(4 * (2**32 + 2**20)).view(F32), 2**32 - 1000
    x[first : first + 3000] = np.arange(3000)
    backend = device_named("cpu").recorder(multiprocessors=1)
    got = codegen.segment_reduce(x, first + np.array([0, 2, 3000]), backend=backend)
    assert got.tolist() == [1, sum(range(2, 3000))]


@pytest.mark.gpu
def test_more_than_2_to_the_31_items():
    cupy, rows = device_named("cuda").xp, 2**28 + 5
    x = cupy.ones((rows, 8), np.float16)
    x[-3:] = 4
    offsets = cupy.array([0, 2**20, rows - 4, rows])
    assert codegen.segment_reduce(x, offsets, "mean")[:, 7].tolist() == [1, 1, 3.25]
    edges = 8 * offsets
    assert codegen.segment_reduce(x.ravel(), edges, "max").tolist() == [1, 1, 4]
