"""The plan that C++ makes for a Case, in the form of Python's. No memory is touched."""

from dataclasses import replace

from codegen.backends.cpu import CpuBackend
from codegen.ir.program import Program
from codegen.ir.steps import FAULT_RECORD
from codegen.ir.view import Pointer
from codegen.targets.case_indices import draw_indices
from codegen.targets.cuda.target import CudaTarget
from codegen.verify.case import plan_case, run_case
from scripts.benchmark.cxx_library import view_at
from tests.host.library import load

# Each buffer gets the middle of its own range of addresses.
_SLOT_BYTES = 1 << 56
_FAULT_SLOT = 7


def address_of(slot, offset=0):
    return slot * _SLOT_BYTES + _SLOT_BYTES // 2 + offset


def cxx_view(view, slot):
    strides = [stride // view.dtype.itemsize for stride in view.strides]
    return view_at(address_of(slot, view.offset), view.dtype, view.shape, strides)


def plan_in_cxx(library, case, result):
    inputs = [
        cxx_view(view, slot)
        for slot, view in enumerate(case.inputs, start=1)
        if view is not case.out
    ]
    out, fault = cxx_view(result, 0), address_of(_FAULT_SLOT)
    return library.call(case.op, out, *inputs, fault=fault, **case.options)


def pointers_of(launch):
    slots = [address // _SLOT_BYTES for address in launch.addresses]
    return tuple(
        FAULT_RECORD if slot == _FAULT_SLOT else Pointer(slot, at - address_of(slot))
        for slot, at in zip(slots, launch.addresses, strict=True)
    )


def problem_on_shim(library, case):
    """Runs the C++ plan in guarded memory against NumPy; None if it is right."""
    result, _ = plan_case(case, CudaTarget())
    outcome = plan_in_cxx(library, case, result)
    if outcome.code:
        return outcome.message
    steps = [launch.as_launch(pointers_of(launch)) for launch in outcome.launches]
    for step in steps:
        load(step.spec)
    if len(case.inputs) > 1 and not case.values:
        x, indices = case.inputs[:2]
        extents = x.shape[case.options.get("batch_dims", 0) :][: indices.shape[-1]]
        drawn = draw_indices(indices.shape[:-1], extents, indices.dtype)
        case = replace(case, values={1: drawn})
    program = Program(CudaTarget(), 1 + len(case.inputs), steps=steps)
    return run_case(case, result, program, [CpuBackend()])
