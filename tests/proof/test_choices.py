"""A choice changes only the time: every legal plan of a call gives NumPy's result."""

import functools
import random
from dataclasses import replace

import numpy as np
import pytest

import codegen
from codegen.targets.cuda.target import CudaTarget
from codegen.verify.choices import legal_plans
from tests.proof.calls import DRAWS, Palette
from tests.proof.check import check, program_of_call
from tests.proof.devices import HostRecorder, changed
from tests.proof.rounds import ROUNDS

CALLS = 16  # in the first round; the others draw more
# What an overruled answer must lead to, in some call.
STRATEGIES = {
    "contiguous": {"strided", "channels", "bricks", "transpose", "staged", "pack"},
    "copy": {"strided", "fill"},
    "tile": {"strided", "repeat", "pack"},
    "gather_nd": {"words", "rows", "sweep"},
    "scatter_nd": {"atomic", "hot", "private", "keys"},
}


@pytest.mark.parametrize("op", STRATEGIES)
@pytest.mark.parametrize("number", ROUNDS)
def test_every_legal_plan_equals_numpy(number, op, device):
    rng, palette = random.Random(f"{op} {number}"), Palette.of_round(number)
    if not number:  # each dtype costs a compile of each strategy
        palette = replace(palette, dtypes=palette.dtypes[:1], casts=())
    calls, specs = [], []
    for call in (DRAWS[op](rng, palette) for _ in range(CALLS * (6 if number else 1))):
        plan = functools.partial(program_of_call, call)
        _, *others = legal_plans(plan, changed(device.backend.target, call.target))
        for target, program in rng.sample(others, min(len(others), 6)):
            calls.append(
                replace(call, target=call.target | {"answers": target.answers})
            )
            specs += [launch.spec for launch in program.launches]
    device.preload(specs)
    reached = {spec.strategy for call in calls for spec in check(call, device)}
    assert number or reached >= STRATEGIES[op]


def test_the_usual_plan_comes_first_and_each_other_once():
    x = np.empty((4096, 4096), np.float32).T

    def plan(target):
        backend = HostRecorder(None, target)
        return codegen.explain("contiguous", x, backend=backend).call.closed()

    assert [legal.name for legal in legal_plans(plan, CudaTarget())] == [
        "copy_transpose_b4_64x64_r9_o32",
        "copy_strided_w4_r2_o32 (no tuning)",
        "copy_staged_b4_p1_r9_o32 (overlap)",
        "copy_pack_b4_r9_o32 (no haste, pack)",
        "copy_bricks_b4_r9_o32 (no haste, bricks)",
        "copy_transpose_b4_32x128_shift_both_r9_o32 (overlap, transpose)",
    ]
