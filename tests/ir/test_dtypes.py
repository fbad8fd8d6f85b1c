import numpy as np
import pytest

from codegen.ir import dtypes
from codegen.ir.dtypes import as_dtype


@pytest.mark.parametrize("dtype", dtypes.ALL, ids=str)
def test_agrees_with_numpy(dtype):
    assert (dtype.numpy.name, dtype.numpy.itemsize) == (dtype.name, dtype.itemsize)
    assert as_dtype(dtype.numpy) is as_dtype(dtype.name) is as_dtype(dtype) is dtype


@pytest.mark.parametrize("name", ["fp16", "HALF", " torch.float16", "f16", np.float16])
def test_spellings(name):
    assert as_dtype(name) is dtypes.FLOAT16


@pytest.mark.parametrize(
    "value, message",
    [
        ("flaot32", "did you mean 'float32'"),
        ("i8", "ambiguous: it is int8 in Rust and MLIR, but int64 in NumPy"),
        ("int", "ambiguous: it is int32 in C and PyTorch, but int64 in NumPy"),
        ("float", "ambiguous"),
        ("u4", "ambiguous: it is uint32 in NumPy"),
        ("fp8", "float8_e4m3fn or"),
        (np.dtype(">f4"), "byte-swapped"),
        (np.dtype("M8[s]"), "unknown dtype"),
        (np.dtype([("a", "f4")]), "unknown dtype"),
        (object, "unknown dtype"),
        (3.5, "names no dtype"),
    ],
)
def test_refusals(value, message):
    with pytest.raises(TypeError, match=message):
        as_dtype(value)


@pytest.mark.parametrize("float8", dtypes.FLOAT8S, ids=str)
def test_float8_is_cast_to_and_from_floats_alone(float8):
    has_casts = float8 != dtypes.FLOAT8_E8M0FNU
    for other in dtypes.ALL:
        for pair in ((float8, other), (other, float8)):
            if other == float8 or (has_casts and other in dtypes.FLOATS):
                dtypes.check_cast(*pair)
                continue
            is_moved = dtypes.FLOAT8_E8M0FNU in pair
            words = "moved, not cast" if is_moved else "one of those first"
            with pytest.raises(TypeError, match=words):
                dtypes.check_cast(*pair)


def test_short_names_with_one_meaning():
    names = "i32", "u16", "c64", "torch.int", "torch.float"
    expected = ["int32", "uint16", "complex64", "int32", "float32"]
    assert [as_dtype(name).name for name in names] == expected
