"""Scales, biases and float8 casts on the model."""

import numpy as np
import pytest

import codegen
from codegen.backends.ascend_model import AscendModel
from codegen.ir import dtypes
from codegen.ir.matrix import Matrix
from codegen.ir.target import Primitive
from codegen.ops.shared.reference import cast, cast_scaled
from codegen.targets.ascend import primitives as ascend
from tests.ascend.draws import MODEL, draws, integers, into_random_view, laid_out
from tests.ascend.programs import assert_same_bits, random_model
from tests.ascend.test_cast import edge_values

FLOAT8S = [dtype for dtype in dtypes.FLOAT8S if not dtypes.is_only_moved(dtype)]
NARROW_FLOATS = [dtypes.FLOAT16, dtypes.BFLOAT16, dtypes.FLOAT32]
PLAIN = [dtypes.BOOL, *dtypes.INTEGERS, *NARROW_FLOATS]


def random_factor(draw, shape):
    own = [
        n if draw.random() < 0.5 else 1 for n in shape[draw.randint(0, len(shape)) :]
    ]
    dtype = draw.choice([*PLAIN, dtypes.FLOAT64, *dtypes.FLOAT8S])
    array = laid_out(draw, integers(draw, 1, 999, own) / 77, dtype)
    return draw.choice([None, draw.uniform(-9, 9), array, array])


def test_random_scaled_flips():
    for draw in draws(150):
        pair = draw.choice([[PLAIN, PLAIN], [NARROW_FLOATS, FLOAT8S]])
        source, target = draw.sample([draw.choice(kinds) for kinds in pair], 2)
        shape = [draw.choice([1, 2, 3, 13]) for _ in range(draw.randint(0, 4))]
        x = laid_out(
            draw, cast(np.asarray(integers(draw, -999, 999, shape) / 9), source)
        )
        scale, bias = random_factor(draw, shape), random_factor(draw, shape)
        if scale is None and bias is None:
            continue
        options = {"dtype": target.name, "scale": scale, "bias": bias}
        expected = cast_scaled(np.asarray(np.flip(x)), target, scale, bias)
        with into_random_view(draw, expected) as out:
            codegen.flip(x, **options, out=out, backend=random_model(draw))


def test_the_product_is_rounded_before_the_sum():
    x = np.array([1 + 2**-12], np.float32)
    y = codegen.contiguous(x, scale=1 + 2**-12, bias=-1 - 2**-11, backend=MODEL)
    assert y[0] == 0  # fused, it would be 2^-24


def test_special_values_have_the_bits_of_the_cuda_kernels():
    x = np.array([0.0, -0.0, np.inf, -np.nan, 1e-45, 3e38], np.float32)
    for factors in ({"scale": 2}, {"bias": 0.0}, {"scale": 1e39, "bias": -0.0}):
        ours = codegen.contiguous(x, **factors, backend=MODEL)
        assert_same_bits(ours, codegen.contiguous(x, **factors, backend="cpu"))


@pytest.mark.parametrize(("source", "target"), [("f64", "f32"), ("f32", "f64")])
def test_a_scale_in_float64_names_the_limit(source, target):
    x = np.ones((2, 3), dtypes.as_dtype(source).numpy)
    with pytest.raises(NotImplementedError, match=r"scale .* no float64 arithmetic"):
        codegen.contiguous(x, target, scale=2.0, backend=MODEL)
    with pytest.raises(NotImplementedError, match=r"scale .* no float64 arithmetic"):
        codegen.take(x, [0], 0, dtype=target, scale=2.0, backend=MODEL)


def with_one_nan(values):
    bits = values.copy().view(f"u{values.itemsize}")
    is_fnuz = values.dtype.name.endswith("fnuz")
    bits[np.isnan(values)] = 0x80 if is_fnuz else np.iinfo(bits.dtype).max >> 1
    return bits.view(values.dtype)


def test_float8_casts_round_once_and_saturate():
    pairs = [(wide, narrow) for wide in dtypes.FLOATS for narrow in FLOAT8S]
    both_ways = (*pairs, *(pair[::-1] for pair in pairs))
    specs = ascend.specs(Primitive.COPY, Matrix(casts=both_ways))
    AscendModel().load(
        [s for s in specs if s.strategy == "cast" and s.offset_bits == 32]
    )
    for wide, narrow in pairs:
        with np.errstate(all="ignore"):
            codes = np.arange(256, dtype=np.uint8).view(narrow.numpy)
            values = codes.astype(np.float32).astype(wide.numpy)
            ties = values[:-1] / 2 + values[1:] / 2
            near = [np.nextafter(ties, ties * factor) for factor in (0, 1, 2)]
            x = np.concatenate([values, *near, edge_values(wide)[::23]])
            x = np.append(x, np.array([np.inf, -np.inf], x.dtype))
            narrowed = with_one_nan(cast(x, narrow))
            widened = with_one_nan(values)
        assert_same_bits(codegen.contiguous(x, narrow.name, backend=MODEL), narrowed)
        assert_same_bits(codegen.contiguous(codes, wide.name, backend=MODEL), widened)
