"""The native path launches what Python would, for every call, with any kernel."""

import random
from collections import Counter
from dataclasses import replace

import pytest

from codegen.ir import dtypes
from codegen.ir.steps import FAULT_RECORD, Launch
from codegen.ir.view import View
from codegen.ops.registry import find_op
from codegen.ops.shared.call import plan_call
from codegen.ops.shared.operands import sharing_of
from codegen.runtime.native.path import new_path
from codegen.targets.cuda.target import CudaTarget
from tests.host.draws import random_cases, spoiled
from tests.host.library import STREAM
from tests.host.plans import address_of
from tests.native.stand_ins import Driver, Phantom, phantom_hooks

# Scratch arrays follow the operands, as in Python.
FIRST_SCRATCH_SLOT = 16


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
        inputs = tuple(map(Phantom, case.inputs, slots))
        out = case.out and Phantom(case.out, 0)
        return self.path.call(find_op(case.op), inputs, out, (*case.options.items(),))


@pytest.fixture
def machine(native):
    return Machine(native)


def varied(case, rng):
    """With what only a call from Python can ask: waits, order and new results."""
    options, op = dict(case.options), find_op(case.op)
    if op.needs_destination:
        del options["shape"], options["dtype"]
    elif rng.random() < 0.4:
        case = replace(case, out=None)
    if "bounds" in options and rng.random() < 0.5:
        options["bounds"] = "raise"
    if "deterministic" in options:
        options["deterministic"] = rng.random() < 0.3
    case = replace(case, options=options)
    return spoiled(case, rng) if rng.random() < 0.3 and op.inputs else case


def assert_same_steps(machine, case, rng):
    """Returns what kind of call it was."""
    # Slot 0 puts an input on top of the destination.
    slots = [
        0 if case.out and (view is case.out or rng.random() < 0.05) else slot
        for slot, view in enumerate(case.inputs, start=1)
    ]
    sharing = [
        sharing_of(
            view,
            case.out,
            address_of(slot, view.offset - case.out.offset) - address_of(0),
        )
        for view, slot in zip(case.inputs, slots, strict=True)
        if case.out
    ]
    array = machine.call(case, slots)
    try:
        result, program = plan_call(
            find_op(case.op), case.inputs, case.options, CudaTarget(), case.out, sharing
        )
    except (ValueError, TypeError, IndexError):
        assert (array, machine.driver.steps) == (None, []), case
        return "refused"
    assert (array.shape, array.dtype) == (result.shape, result.dtype.numpy), case
    assert array.strides == result.strides or not result.size
    assert machine.scratch == program.scratch_bytes, case

    places = [0, *slots, *range(FIRST_SCRATCH_SLOT, 2 * FIRST_SCRATCH_SLOT)]
    for ours, theirs in zip(machine.driver.steps, program.steps, strict=True):
        if not isinstance(theirs, Launch):
            assert ours == "wait", case
            continue
        shape = ours.spec, ours.blocks, ours.threads, ours.stream
        assert shape == (theirs.spec, theirs.blocks, theirs.spec.threads, STREAM), case
        assert ours.params == theirs.spec.params.pack(theirs.fields), case
        for address, pointer in zip(ours.addresses, theirs.pointers, strict=True):
            if pointer != FAULT_RECORD:
                assert address == address_of(places[pointer.slot], pointer.offset), case
    return "waits" if program.waits else "scratch" if machine.scratch else "plain"


def test_every_call_has_the_same_steps(machine):
    rng = random.Random(2)
    cases = (varied(case, rng) for case in random_cases()[:5000])
    kinds = Counter(assert_same_steps(machine, case, rng) for case in cases)
    assert set(kinds) == {"refused", "waits", "scratch", "plain"}
    # Python was asked for each kernel once.
    assert len(machine.driver.specs) == len(set(machine.driver.specs)) > 300


def reverse(machine, device=0):
    """A call that needs scratch memory."""
    x = View.dense([64], dtypes.FLOAT32)
    src, dst = Phantom(x[::-1], 0, device), Phantom(x, 0, device)
    return machine.path.call(find_op("copy"), (src,), dst, ())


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
