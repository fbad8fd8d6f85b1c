"""Every op equals NumPy on random layouts, and changes no byte outside its result."""

import functools
import random

import pytest
from hypothesis import HealthCheck, Phase, example, given, seed, settings
from hypothesis import strategies as st

from codegen.targets.ascend.tiling.slice_keys import SliceKey
from tests.machine import CUDA_BACKENDS
from tests.proof.calls import DRAWS, Palette
from tests.proof.check import check, kernels_of_call
from tests.proof.devices import device_named, tiling_keys
from tests.proof.rounds import ROUNDS, calls_reaching

EXAMPLES = 60
SEEDED_CALLS = 200
CALLS_FOR_EACH_KEY = 6


def for_all(calls, test, number, phases):
    limits = settings(
        max_examples=EXAMPLES,
        deadline=None,
        database=None,
        derandomize=False,
        phases=phases,
        suppress_health_check=list(HealthCheck),
        report_multiple_bugs=False,
    )
    return seed(number)(limits(given(calls)(lambda call: test(call))))


def has_no_ascend_kernel(call):
    is_double = call.views[0].dtype.name in ("float64", "complex128")
    return is_double and call.options.get("reduce") in ("add", "mul")


@pytest.mark.parametrize("op", DRAWS)
@pytest.mark.parametrize("name", [*CUDA_BACKENDS, "ascend-model"])
@pytest.mark.parametrize("number", ROUNDS)
def test_op_equals_numpy(number, name, op):
    device, reached = device_named(name), set()
    target = device.backend.target.name
    draw = functools.partial(DRAWS[op], palette=Palette.of_round(number))
    calls = st.randoms(use_true_random=False).map(draw)

    def equals_numpy(call):
        if target == "ascend" and has_no_ascend_kernel(call):
            with pytest.raises(NotImplementedError, match="float64"):
                check(call, device)
        else:
            reached.update(spec.tiling_key for spec in check(call, device))

    # The same examples are drawn twice, first to compile their kernels together.
    # Later rounds add evenly drawn calls, as hypothesis favours simple ones.
    rng = random.Random(number)
    seeded = [draw(rng) for _ in range(SEEDED_CALLS if number else 0)]
    specs = [spec for call in seeded for spec in kernels_of_call(call, device)]
    plan = lambda call: specs.extend(kernels_of_call(call, device))  # noqa: E731
    for_all(calls, plan, number, [Phase.generate])()
    device.preload(specs)

    # Key 201 takes 2^32 items, which test_sparse.py has. Every round searches with the
    # first one's dtypes, since its own may be too wide for some strategy.
    keys = tiling_keys(op, target) - {SliceKey.SIMT_BIG_SHAPE}
    search = functools.partial(DRAWS[op], palette=Palette.of_round(0))
    times = CALLS_FOR_EACH_KEY if target == "cuda" else 1
    seeded += calls_reaching(keys, search, device, f"{op} {number}", times)
    shrinking = [Phase.explicit, Phase.generate, Phase.shrink]
    test = for_all(calls, equals_numpy, number, shrinking)
    for call in seeded:
        test = example(call)(test)
    test()
    assert keys - reached == set()
