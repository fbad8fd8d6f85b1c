"""The native path launches what Python would, for every call, with any kernel."""

import ctypes
import random
from collections import Counter
from dataclasses import replace

import pytest

from codegen.ir import dtypes
from codegen.ir.steps import Launch
from codegen.ir.view import View
from codegen.ops.registry import find_op
from codegen.ops.shared.call import plan_call
from codegen.ops.shared.operands import sharing_of
from codegen.runtime.native.path import new_path
from codegen.targets.cuda.target import CudaTarget
from codegen.verify.case import arrays_of
from tests.host.draws import random_cases, spoiled
from tests.host.library import STREAM
from tests.host.op_draws import random_op_cases
from tests.host.plans import FIRST_SCRATCH_SLOT, address_of, as_enqueued
from tests.native.stand_ins import Driver, Phantom, phantom_hooks


class Machine:
    def __init__(self, native):
        self.driver, self.path, self.scratch = Driver(runs=False), new_path(native), []
        self.path.add_cupy(phantom_hooks(self._allocate))
        self.path.add_device(self.driver.hooks)

    def _allocate(self, size):
        self.scratch.append(size)
        return address_of(FIRST_SCRATCH_SLOT + len(self.scratch) - 1)

    def call(self, case, slots):
        self.driver.steps, self.scratch = [], []
        op = find_op(case.op)
        inputs = op.with_arrays(case.inputs, map(Phantom, arrays_of(case, op), slots))
        out = case.out and Phantom(case.out, 0)
        return self.path.call(op, inputs, out, (*case.options.items(),))


@pytest.fixture
def machine(native):
    return Machine(native)


def varied(case, rng):
    """With what only a call from Python can ask: waits, order and new results."""
    op = find_op(case.op)
    options = op.default_options | dict(case.options)
    if op.needs_destination:
        del options["shape"], options["dtype"]
    elif rng.random() < 0.4:
        case = replace(case, out=None)
    if "bounds" in options and rng.random() < 0.5:
        options["bounds"] = "raise"
    if "deterministic" in options:
        options["deterministic"] = rng.random() < 0.3
    case = replace(case, inputs=op.completed(case.inputs), options=options)
    return spoiled(case, rng) if rng.random() < 0.3 and op.inputs else case


def assert_same_steps(machine, case, rng):
    """Returns what kind of call it was."""
    op = find_op(case.op)
    arrays = arrays_of(case, op)
    # Slot 0 puts an input on top of the destination.
    slots = [
        0 if case.out and (view is case.out or rng.random() < 0.05) else slot
        for slot, view in enumerate(arrays, start=1)
    ]
    sharing = [
        sharing_of(
            view,
            case.out,
            address_of(slot, view.offset - case.out.offset) - address_of(0),
        )
        for view, slot in zip(arrays, slots, strict=True)
        if case.out
    ]
    array = machine.call(case, slots)
    try:
        result, program = plan_call(
            op, case.inputs, case.options, CudaTarget(), case.out, sharing
        )
    except (ValueError, TypeError, IndexError):
        assert (array, machine.driver.steps) == (None, []), case
        return "refused"
    if op.has_result:
        assert (array.shape, array.dtype) == (result.shape, result.dtype.numpy), case
        assert array.strides == result.strides or not result.size
    assert machine.scratch == program.scratch_bytes, case

    scratch = range(FIRST_SCRATCH_SLOT, FIRST_SCRATCH_SLOT + len(machine.scratch))
    records = machine.driver.records if program.waits else [machine.driver.deferred]
    bases = [*map(address_of, [0, *slots, *scratch]), ctypes.addressof(records[0])]
    bases[0] *= op.has_result
    for ours, theirs in zip(machine.driver.steps, program.steps, strict=True):
        if not isinstance(theirs, Launch):
            assert ours == "wait", case
            continue
        shape = ours.spec, ours.blocks, ours.threads, ours.stream
        assert shape == (theirs.spec, theirs.blocks, theirs.spec.threads, STREAM), case
        assert ours.pool_bytes == theirs.pool_bytes, case
        assert (ours.addresses, ours.params) == as_enqueued(theirs, bases), case
    return "waits" if program.waits else "scratch" if machine.scratch else "plain"


def test_every_call_has_the_same_steps(machine):
    rng = random.Random(2)
    cases = (varied(case, rng) for case in random_cases()[:5000] + random_op_cases())
    kinds = Counter(assert_same_steps(machine, case, rng) for case in cases)
    assert set(kinds) == {"refused", "waits", "scratch", "plain"}
    # Python was asked for each kernel once.
    assert len(machine.driver.specs) == len(set(machine.driver.specs)) > 300


def reverse(machine, device=0):
    """A call that needs scratch memory."""
    x = View.dense([64], dtypes.FLOAT32)
    src, dst = Phantom(x[::-1], 0, device), Phantom(x, 0, device)
    return machine.path.call(find_op("copy"), (src, None, None), dst, ())


def test_a_cupy_graph_is_given_no_scratch_from_the_pool(machine):
    assert reverse(machine) is not None
    machine.driver.capturing, machine.driver.steps = True, []
    assert (reverse(machine), machine.driver.steps) == (None, [])


def test_another_device_is_left_to_python(machine):
    assert reverse(machine, device=1) is None
    machine.driver.device = 1
    assert (reverse(machine), machine.driver.steps) == (None, [])


def test_a_failed_launch_raises_and_ends_the_call(machine):
    machine.driver.status = 700
    with pytest.raises(RuntimeError, match="returned 700"):
        reverse(machine)
    assert len(machine.driver.steps) == 1


def test_nothing_is_launched_without_all_memory_and_kernels(machine):
    def refuse(*_):
        raise MemoryError

    kernel, machine.driver.hooks.kernel = machine.driver.hooks.kernel, refuse
    with pytest.raises(MemoryError):
        reverse(machine)
    machine.driver.hooks.kernel = kernel
    machine.scratch = type("Full", (), {"append": refuse})()
    with pytest.raises(MemoryError):
        reverse(machine)
    assert machine.driver.steps == []
