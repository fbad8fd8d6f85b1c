import numpy as np
import pytest

from codegen.cli import spellings
from codegen.ir import dtypes
from codegen.ir.slicing import resolve_slice
from codegen.ir.view import View


@pytest.mark.parametrize(
    "text",
    [
        "64,48",
        "64x48",
        "64 X 48",
        "(64, 48)",
        "[64 48]",
        "64,48,",
        "torch.Size([64, 48])",
    ],
)
def test_shapes(text):
    assert spellings.extents("shape", text) == (64, 48)


def test_shapes_of_few_axes():
    shapes = [spellings.extents("shape", text) for text in ("()", "(7,)", "1_000")]
    assert shapes == [(), (7,), (1000,)]


@pytest.mark.parametrize(
    "text", ["64,,48", "64.5", "a,b", "-1,3", "(64,48", "9" * 5000]
)
def test_bad_shapes(text):
    with pytest.raises(ValueError, match="shape is"):
        spellings.extents("shape", text)


@pytest.mark.parametrize("form", ["{}", "[{}]", "x[{}]", " np.s_[{}] "])
@pytest.mark.parametrize(
    ("text", "index"),
    [
        ("::2, 1:", np.s_[::2, 1:]),
        ("-1", np.s_[-1]),
        ("..., ::-1", np.s_[..., ::-1]),
        ("None, 3, ..., 4:0:-2,", np.s_[None, 3, ..., 4:0:-2]),
        (":, np.newaxis, None:-2", np.s_[:, None, :-2]),
        ("0:100, -100:3, :", np.s_[0:100, -100:3, :]),
    ],
)
def test_slices_mean_what_numpy_means(form, text, index):
    x = np.arange(5 * 6 * 7, dtype=np.uint8).reshape(5, 6, 7)
    slicing = resolve_slice(x.shape, spellings.subscript(form.format(text)))
    view = slicing.apply(View.dense(x.shape, dtypes.UINT8))
    picked = np.ndarray(view.shape, x.dtype, x, view.offset, view.strides)
    assert np.array_equal(picked, x[index])


@pytest.mark.parametrize(
    "text", ["1:2:3:4", "a:b", "1,,2", "..., ...", "1.5", "print(1)"]
)
def test_bad_slices(text):
    with pytest.raises(ValueError, match="slice is"):
        spellings.subscript(text)


@pytest.mark.parametrize(
    ("text", "shape"),
    [
        ("50,000x768", (50000, 768)),
        ("(50,000, 768)", (50000, 768)),
        ("50\N{NO-BREAK SPACE}000 x 1,024", (50000, 1024)),
        ("8 x 1,048,576", (8, 1048576)),
        ("8,224,224,3", (8, 224, 224, 3)),
        ("8 224 224", (8, 224, 224)),
        ("50,0,768", (50, 0, 768)),
    ],
)
def test_thousands_with_one_reading(text, shape):
    assert spellings.extents("shape", text) == shape


@pytest.mark.parametrize(
    "text", ["50,000", "50,000,768", "1,024,768", "128,256x4096", "50 000", "4,096,3x2"]
)
def test_thousands_with_two_readings(text):
    with pytest.raises(ValueError, match="thousands separator"):
        spellings.extents("shape", text)


@pytest.mark.parametrize(
    ("read", "text"),
    [(spellings.subscript, ":50,000"), (spellings.literal, "1,000")],
)
def test_thousands_in_a_slice_or_a_value(read, text):
    with pytest.raises(ValueError, match="thousands separator"):
        read(text)
