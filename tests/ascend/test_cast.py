"""Casts on the model. They are done in integer arithmetic, so every pair is checked."""

import itertools
import math

import numpy as np
import pytest

import codegen
from codegen.backends.ascend_model import AscendModel
from codegen.ir import dtypes
from codegen.ir.matrix import Matrix
from codegen.ir.target import Primitive
from codegen.targets.ascend import primitives as ascend
from tests.ascend.programs import assert_same_bits, random_array

REAL = (dtypes.BOOL, *dtypes.INTEGERS, *dtypes.FLOATS)


def edge_values(dtype):
    """Random bits, and the neighbours of every limit and of many ties."""
    noise = random_array((500,), dtype.numpy)
    if dtype == dtypes.BOOL:
        return noise
    if dtype.itemsize == 2:
        return np.arange(2**16, dtype=np.uint16).view(dtype.numpy)[
            :: 1 if dtype.kind == "float" else 7
        ]
    ties = [1 + odd * 2.0**-bit for bit in (8, 11, 24, 53) for odd in (1, 3, -0.5)]
    if dtype.is_integer:
        whole = [int(tie * 2**power) for tie in (1, *ties) for power in range(64)]
        near = [
            sign * n + step for n in whole for sign in (1, -1) for step in (-1, 0, 1)
        ]
        edges = np.array([n % 2**64 for n in near], np.uint64).astype(dtype.numpy)
    else:
        powers = (*range(-152, -124), *range(-27, 17), 31, 32, 63, 64, 127, 128)
        exact = [tie * 2.0**power for tie in (1, 1.5, *ties) for power in powers]
        edges = np.array([*exact, 0, math.inf, math.nan]).astype(dtype.numpy)
        edges = np.concatenate(
            [edges, *(np.nextafter(edges, e) for e in (0, math.inf))]
        )
        edges = np.concatenate([edges, -edges])
    return np.concatenate([noise, edges])


def by_policy(x, source, target):
    """astype, but saturating, and with one NaN."""
    y = x.astype(target.numpy)
    if source.kind != "float" or source == target:
        return y
    wide = x.astype(np.float64)
    if target.is_integer:
        limits = np.iinfo(target.numpy)
        y = wide.astype(target.numpy)
        y[wide <= limits.min], y[wide >= limits.max] = limits.min, limits.max
        y[np.isnan(wide)] = 0
    elif target.kind == "float":
        bits = y.view(f"i{target.itemsize}")
        bits[np.isnan(wide)] = np.iinfo(bits.dtype).max
    return y


@pytest.mark.parametrize("source", REAL, ids=str)
def test_cast_to_every_real_dtype(source):
    specs = ascend.specs(
        Primitive.COPY, Matrix(casts=tuple((source, to) for to in REAL))
    )
    AscendModel().load(
        [s for s in specs if s.strategy == "cast" and s.offset_bits == 32]
    )
    with np.errstate(all="ignore"):
        x = edge_values(source)
        for target in REAL:
            y = codegen.contiguous(x, target.name, backend="ascend-model")
            assert_same_bits(y, by_policy(x, source, target))


@pytest.mark.parametrize(
    ("source", "target"),
    [
        *itertools.permutations(["complex64", "complex128"]),
        *itertools.product(["int8", "float32"], ["complex64", "complex128"]),
    ],
)
def test_complex_is_cast_part_by_part(source, target):
    x = np.arange(-60, 60).astype(source).reshape(6, 20).T
    if x.dtype.kind == "c":
        x *= 0.1 - 0.7j
    y = codegen.contiguous(x, target, backend="ascend-model")
    assert_same_bits(y, x.astype(target))
