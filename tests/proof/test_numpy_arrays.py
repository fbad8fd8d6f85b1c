"""Arrays as NumPy really hands them over get the right result, or a refusal."""

import numpy as np
import pytest
from numpy.lib.stride_tricks import as_strided, sliding_window_view

import codegen
from tests.machine import CUDA_BACKENDS

pytestmark = pytest.mark.parametrize("name", [*CUDA_BACKENDS, "ascend-model"])


def numbers(dtype=np.float32):
    return np.arange(1, 25).astype(dtype).reshape(4, 6)


def records(*fields):
    """Packed, so that every field but the first is unaligned."""
    array = np.zeros((4, 6), [("tag", "u1"), *fields, ("end", "u2")])
    for field in array.dtype.names:
        array[field] = numbers()
    return array


def read_only(array):
    array.flags.writeable = False
    return array


INPUTS = {
    "unaligned field": lambda: records(("value", "f4"))["value"],
    "unaligned buffer": lambda: np.ndarray((4, 6), "f4", b"?" + numbers().tobytes(), 1),
    "imaginary parts": lambda: (numbers(np.complex64) * 1j).imag,
    "read-only": lambda: read_only(numbers()),
    "broadcast": lambda: np.broadcast_to(numbers()[0], (4, 6)),
    "sliding windows": lambda: sliding_window_view(numbers().ravel()[:9], 6),
    "flipped Fortran order": lambda: np.asfortranarray(numbers())[::-1, ::-1],
    "wild stride on a unit axis": lambda: as_strided(numbers(), (1, 6), (2**60 + 1, 4)),
    "a subclass": lambda: numbers().view(np.recarray),
}


@pytest.mark.parametrize("kind", INPUTS)
def test_input_in_every_op(kind, name):
    x, rows = INPUTS[kind](), [[-1], [0]]
    plain, added, copied = np.array(x), np.array(x), np.zeros(x.shape, x.dtype)
    np.add.at(added, [-1, 0], plain[0])
    for got, expected in (
        (codegen.contiguous(x, order="F", backend=name), plain),
        (codegen.copy(copied, x, backend=name), plain),
        (
            codegen.strided_slice(x, [0, 5], [4, 0], [1, -2], backend=name),
            plain[:, 5:0:-2],
        ),
        (codegen.tile(x, [2, 1, 2], backend=name), np.tile(plain, [2, 1, 2])),
        (codegen.gather_nd(x, rows, backend=name), plain[[-1, 0]]),
        (codegen.scatter_nd_add(x, rows, x[0], backend=name), added),
    ):
        np.testing.assert_array_equal(got, expected, strict=True)
    np.testing.assert_array_equal(x, plain)


def test_fields_of_one_record_array_as_destination_indices_and_updates(name):
    table = records(("value", "f4"), ("row", "i4"), ("other", "f4"))
    table["row"][:, 0] = [3, -1, 0, 1]
    expected = table.copy()
    np.add.at(expected["value"], table["row"][:, 0], table["other"])
    x, indices = table["value"], table["row"][:, :1]
    codegen.scatter_nd_add(x, indices, table["other"], out=x, backend=name)
    assert table.tobytes() == expected.tobytes()

    codegen.copy(table["other"], table["value"][::-1], backend=name)
    codegen.copy(table["end"], 7, backend=name)
    expected["other"], expected["end"] = expected["value"][::-1], 7
    assert table.tobytes() == expected.tobytes()


def test_rank_0(name):
    x, nothing = np.array(2.5, np.float32), np.zeros((3, 0), np.int64)
    for got, expected in (
        (codegen.contiguous(x, backend=name), x),
        (codegen.contiguous(x[()], backend=name), x),
        (codegen.copy(np.zeros((), np.float32), x, backend=name), x),
        (codegen.strided_slice(x, [], [], backend=name), x),
        (codegen.tile(x, [], backend=name), x),
        (codegen.tile(x, 3, backend=name), np.tile(x, 3)),
        (codegen.gather_nd(x, nothing, backend=name), np.tile(x, 3)),
        (codegen.gather_nd(numbers(), [1, 2], backend=name), numbers()[1, 2]),
        (codegen.scatter_nd_add(x, nothing, x, backend=name), 4 * x),
    ):
        np.testing.assert_array_equal(got, expected, strict=True)


def test_numpy_integers_as_arguments_do_not_overflow(name):
    x, i8 = np.arange(300, dtype=np.float32), np.int8
    got = codegen.strided_slice(
        x, np.array([-128], i8), (np.uint64(2**63),), [i8(127)], i8(0), backend=name
    )
    np.testing.assert_array_equal(got, x[-128::127])
    for reps in (np.uint8(2), np.array(2), np.array([2], i8)):
        np.testing.assert_array_equal(
            codegen.tile(x, reps, backend=name), np.tile(x, 2)
        )
    got = codegen.gather_nd(numbers(), [[i8(1)]] * 4, np.uint8(1), backend=name)
    np.testing.assert_array_equal(got, numbers()[:, 1])


@pytest.mark.parametrize("index", [2**32, 2**63, 2**64, -(2**64)])
def test_index_in_a_list_is_not_cut_to_a_valid_one(name, index):
    with pytest.raises(IndexError):
        codegen.gather_nd(numbers(), [[0], [index]], backend=name)


def test_mixed_integers_in_a_list_do_not_become_floats(name):
    got = codegen.gather_nd(numbers(), [[np.uint64(3)], [-2]], backend=name)
    np.testing.assert_array_equal(got, numbers()[[3, -2]])


@pytest.mark.parametrize("argument", ["x", "indices", "updates", "out"])
def test_byte_swapped_array_is_refused(name, argument):
    arrays = {"x": numbers(), "indices": np.array([[1]]), "updates": numbers()[:1]}
    arrays["out"] = numbers()
    array = arrays[argument]
    arrays[argument] = array.astype(array.dtype.newbyteorder())
    with pytest.raises(TypeError, match=f"{argument} is byte-swapped"):
        codegen.scatter_nd_add(**arrays, backend=name)
    np.testing.assert_array_equal(arrays["out"], numbers())


@pytest.mark.parametrize(
    "x",
    [
        numbers(object),
        numbers("M8[s]"),
        numbers("S4"),
        records(),
        np.ma.masked_less(numbers(), 5),
    ],
    ids=["objects", "dates", "strings", "records", "masked"],
)
def test_array_that_is_not_plain_numbers_is_refused(name, x):
    with pytest.raises(TypeError, match=r"\bx\b"):
        codegen.contiguous(x, backend=name)


def test_destination_that_cannot_be_written_is_refused(name):
    """The first call must not leave a plan that the second one reuses."""
    dst = numbers()
    codegen.copy(dst, numbers(), backend=name)
    with pytest.raises(ValueError, match="dst is read-only"):
        codegen.copy(read_only(dst), -numbers(), backend=name)
    for strides in ((0, 4), (4, 4), (24, 2)):
        with pytest.raises(ValueError, match="dst overlaps itself"):
            codegen.copy(as_strided(numbers(), (4, 6), strides), 0, backend=name)
    np.testing.assert_array_equal(dst, numbers())


def test_bool_with_other_bytes_than_0_and_1_counts_as_true(name):
    x = np.array([0, 1, 2, 128, 255], np.uint8).view(bool)
    assert codegen.contiguous(x, "int32", backend=name).tolist() == [0, 1, 1, 1, 1]
