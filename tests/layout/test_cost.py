"""What planning costs: no more for more items, and few kernels for many shapes."""

import sys

import pytest

from codegen.backends.ascend_model import AscendModel
from codegen.ir import dtypes
from codegen.ir.slicing import Masks
from codegen.ops.registry import find_op
from codegen.ops.shared.call import plan_call
from codegen.targets.case_layouts import dense, padded
from codegen.targets.cuda.target import CudaTarget

F32, I64 = dtypes.FLOAT32, dtypes.INT64
NO_CAST = {"dtype": None, "order": "C"}


def scatter(x, n, deterministic):
    options = {"reduce": "add", "bounds": "raise", "deterministic": deterministic}
    inputs = [x, dense((n, 1), I64), dense((n, 33), F32)]
    return "scatter_nd", inputs, options


# From an extent to the op, its inputs and its options.
CALLS = {
    "transpose": lambda n: ("contiguous", [dense((n, 33), F32).transpose()], NO_CAST),
    "crop": lambda n: ("contiguous", [padded((n, 33), F32)], NO_CAST),
    "slice": lambda n: (
        "strided_slice",
        [dense((n, 66), F32)],
        {"subscript": ((-1, 1), (0, 66), (-1, 2), Masks())},
    ),
    "tile": lambda n: ("tile", [dense((3, 11), F32)], {"reps": (n, 1), **NO_CAST}),
    "gather": lambda n: (
        "gather_nd",
        [dense((n, 33), F32), dense((n, 1), I64)],
        {"batch_dims": 0, "bounds": "raise"},
    ),
    "scatter": lambda n: scatter(dense((n, 33), F32), n, False),
    "histogram": lambda n: scatter(dense((9, 33), F32), n, False),
    "sorted scatter": lambda n: scatter(dense((n, 33), F32), n, True),
}


def plan(call, target):
    op, inputs, options = call
    return plan_call(find_op(op), inputs, options, target)[1]


def lines_run(function):
    lines = 0

    def trace(frame, event, argument):
        nonlocal lines
        lines += 1
        return trace

    previous = sys.gettrace()
    sys.settrace(trace)
    try:
        function()
    finally:
        sys.settrace(previous)
    return lines


@pytest.mark.parametrize(
    "target", [CudaTarget(), AscendModel().target], ids=lambda t: t.name
)
@pytest.mark.parametrize("name", CALLS)
def test_a_thousand_times_the_items_take_about_the_same_steps(name, target):
    """A sorted scatter adds a launch for each level of its tree, hence the slack."""
    small, large = CALLS[name](1_000_003), CALLS[name](1_000_000_007)
    for call in (small, large):  # imports and caches
        plan(call, target)
    steps = [lines_run(lambda call=call: plan(call, target)) for call in (small, large)]
    assert steps[1] < 1.5 * steps[0]


@pytest.mark.parametrize("dtype", [dtypes.UINT8, dtypes.FLOAT16, F32], ids=str)
@pytest.mark.parametrize(
    "extents",
    [
        range(1, 201),
        range(1000, 1200),
        range(100_000, 100_200),
        range(50, 10_050, 50),
        [int(1.07**power) + power for power in range(1, 201)],
    ],
    ids=["small", "medium", "large", "round", "all sizes"],
)
def test_200_transposes_need_at_most_10_kernels(extents, dtype):
    names = set()
    for n in extents:
        call = "contiguous", [dense((n, 33), dtype).transpose()], NO_CAST
        names |= {launch.spec.name for launch in plan(call, CudaTarget()).launches}
    assert 1 <= len(names) <= 10, sorted(names)
