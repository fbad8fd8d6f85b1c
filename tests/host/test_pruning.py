"""A subset's C++ puts an answer in the place of some rules. Python must agree."""

import sys

import pytest

from codegen.emit.host.declining import declines
from codegen.emit.host.planner import planner
from codegen.emit.host.project import folder_of
from codegen.emit.host.pruning import known_answers
from codegen.ir.matrix import Matrix
from codegen.ops.registry import BUILT_IN, kernels_of
from codegen.ops.shared.call import plan_call
from codegen.ops.shared.operands import Sharing
from codegen.targets.cuda.launch import NotBuiltError, launch
from codegen.targets.cuda.target import CudaTarget
from codegen.verify.case import arrays_of, inputs_of


def tries_widths(program, widths):
    for width in widths:
        if width > 1 and launch(program, width):
            return True
    return tries_widths(program, widths[1:]) or launch(program, 1)


def gives_up_at_once(program):
    if not tries_widths(program, [2]):
        return False
    program.mark()
    return True


def may_have_no_work(program, size):
    return not size or launch(program, size)


def may_have_no_part(program, parts):
    for part in parts:  # noqa: SIM110
        if not launch(program, part):
            return False
    return True


def may_stop_early(program, sizes):
    for size in sizes:
        if not launch(program, size):
            break
        return False
    return may_have_no_work(program, 0)


def test_only_rules_that_must_launch_are_known_to_decline():
    assert all(map(declines, (tries_widths, gives_up_at_once)))
    assert not any(map(declines, (may_have_no_work, may_have_no_part, may_stop_early)))


def returns_of(functions, plan):
    """What each call of the functions returned during `plan`, and whether it passed."""
    by_code, returns = {function.__code__: function for function in functions}, []

    def watch(frame, event, value):
        if event == "return" and frame.f_code in by_code:
            returns.append((by_code[frame.f_code], value))

    sys.setprofile(watch)
    try:
        plan()
    except NotBuiltError:
        return returns, False
    finally:
        sys.setprofile(None)
    return returns, True


@pytest.mark.parametrize("op", BUILT_IN, ids=lambda op: op.name)
def test_no_call_of_an_op_needs_a_rule_that_its_folder_drops(op):
    kernels = kernels_of(Matrix(ops=(op.name,), targets=("cuda",)))
    folder = folder_of(kernels)._replace(has_workspace=True)
    one_of_each = {type(spec): spec for spec in sorted(folder.specs, key=str)}
    answers = known_answers(planner().library.definitions, one_of_each.keys())
    cases = [case for spec in one_of_each.values() for case in spec.cases()]
    served = 0
    for case in [*op.cases(), *(case for case in cases if case.op == op.name)]:
        sharing = [
            Sharing.SAME_VIEW if view is case.out else Sharing.NONE
            for view in arrays_of(case, op)
        ]
        target = CudaTarget().for_small_arrays()
        call = op, inputs_of(case, op), case.options, target, case.out, sharing, folder
        returns, is_served = returns_of(answers, lambda call=call: plan_call(*call))
        served += is_served
        for function, value in returns:
            if answers[function] == "false":
                assert not value, (function.__name__, case.label)
            else:
                assert not is_served, (function.__name__, case.label)
    assert served
