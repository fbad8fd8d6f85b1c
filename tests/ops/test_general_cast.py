"""The kernel whose dtypes are chosen at run time, beside the tuned casts."""

import itertools

import numpy as np
import pytest

import codegen
from codegen.ir import dtypes
from codegen.ir.view import MAX_BYTES
from codegen.ops.shared.reference import cast
from tests.conformance import assert_same_bits
from tests.ops.test_float8 import ALL_CODES, values_to_round
from tests.proof.devices import device_named
from tests.proof.test_casts import edge_values


def hard_values(source, target):
    if source.kind == "float8":
        return ALL_CODES.view(source.numpy)
    values = values_to_round(source) if target.kind == "float8" else edge_values(source)
    return values[:: 7 if values.size == 2**16 else 1]


def cast_on(device, backend, values, target):
    out = device.put(np.zeros(values.shape, target.numpy))
    return device.get(codegen.copy(out, device.put(values), backend=backend))


def test_every_pair_of_dtypes(backend):
    device = device_named(backend)
    general = device.recorder(typed_cast_from_bytes=MAX_BYTES)
    for source, target in itertools.permutations(dtypes.ALL, 2):
        if dtypes.can_cast(source, target):
            values = hard_values(source, target)
            got = cast_on(device, general, values, target)
            assert_same_bits(got, cast(values, target))
    assert {spec.name for spec in general.specs} == {"copy_any_cast_r9_o32"}


@pytest.mark.parametrize(
    "pair",
    [
        "float32:complex64",
        "float16:float64",
        "complex128:complex64",
        "float32:float8_e5m2",
    ],
)
def test_even_a_nan_has_the_bits_of_the_tuned_cast(pair, backend):
    device = device_named(backend)
    source, target = map(dtypes.as_dtype, pair.split(":"))
    general, tuned = (
        cast_on(
            device,
            device.recorder(typed_cast_from_bytes=least),
            edge_values(source),
            target,
        )
        for least in (MAX_BYTES, 0)
    )
    assert general.tobytes() == tuned.tobytes()
