"""Verification notices a kernel that reads scratch memory which nothing wrote."""

from dataclasses import replace

import numpy as np

from codegen.ir import dtypes
from codegen.targets.case_layouts import dense
from codegen.targets.cuda.scatter.base import scatter_case
from codegen.verify.case import plan_case, run_case


def test_scratch_holds_neither_zeros_nor_what_the_last_run_left(device):
    """Every update is 0, so either would pass for the partial sums."""
    x, updates = dense([4], dtypes.FLOAT32), dense([64], dtypes.FLOAT32)
    tuples = np.zeros((64, 1), np.int32)
    case = scatter_case("one row", "add", x, tuples, updates, deterministic=True)
    case = replace(case, values={0: np.zeros(4), 1: tuples, 2: np.zeros(64)})
    result, program = plan_case(case, device.backend.target)
    assert run_case(case, result, program, [device.backend]) is None

    sums = [step for step in program.launches if step.spec.strategy == "partials"]
    program.steps.remove(sums[-1])
    assert "wrong element [0]" in run_case(case, result, program, [device.backend])
