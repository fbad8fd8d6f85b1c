"""Verifies ops: a kernel can be right, and the op that plans it wrong."""

import itertools
from collections.abc import Iterator, Sequence
from dataclasses import replace

from codegen.ir.case import Case
from codegen.ir.matrix import Matrix
from codegen.ir.op import Op
from codegen.ir.spec import Spec
from codegen.ir.target import TARGETS, Target
from codegen.ops.registry import Kernel, find_op, has_kernels, is_built_in, op_names
from codegen.verify.case import plan_case
from codegen.verify.matrix import Result, Tools, describe_error, record_case

# How many of its kernels' cases stand in for an op that has none of its own.
_BORROWED_CASES = 3


def verify_ops(
    matrix: Matrix, kernels: Sequence[Kernel], tools: Tools
) -> Iterator[Result]:
    """A result for each selected op, on each target that takes any of its cases."""
    narrows = replace(matrix, ops=(), targets=()) != Matrix()
    for name in dict.fromkeys(matrix.ops or op_names()):
        op = find_op(name)
        if narrows and not matrix.ops and is_built_in(op):
            continue  # the filters ask for a few kernels, and its cases use others
        specs = [kernel.spec for kernel in kernels if name in kernel.ops]
        targets = [
            target
            for target in dict.fromkeys(matrix.targets or TARGETS)
            if not has_kernels(op) or any(spec.target == target for spec in specs)
        ]
        results = [_verify(op, specs, target, tools) for target in targets]
        # Another target may lack what an op needs, as long as some target has it.
        yield from [r for r in results if r.cases or r.errors] or [
            _unrun(result, tools) for result in results
        ]


def _unrun(result: Result, tools: Tools) -> Result:
    if tools.backends(result.target):
        result.errors.append(f"none of its cases can be planned for {result.target}")
    return result


def _verify(op: Op, specs: Sequence[Spec], target: str, tools: Tools) -> Result:
    result = Result(op.name, target)
    backends = tools.backends(target)
    if not backends:
        return result
    try:
        cases = list(op.cases()) or _borrowed(op, specs, backends[0].target)
        if not cases:
            result.errors.append(
                f"no case calls {op.name}, so nothing checks its plan against its"
                " reference; give it a `cases` method"
            )
        for case in cases:
            if case.op != op.name:
                result.errors.append(f"case {case.label!r} calls {case.op!r} instead")
                continue
            planned_for = case.target or backends[0].target
            if planned_for.name != target:
                continue
            try:
                view, program = plan_case(case, planned_for, op)
            except NotImplementedError:
                if target == "cuda":
                    raise
                continue
            result.compiled_with = [backends[0].compiled_with]
            record_case(result, case, op, view, program, backends, tools)
    except Exception as error:  # in the op's own cases, plan or reference
        result.errors.append(describe_error(error))
    result.ok = bool(result.cases) and not result.errors
    return result


def _borrowed(op: Op, specs: Sequence[Spec], target: Target) -> list[Case]:
    cases = (
        replace(case, target=case.target or spec.case_target(target))
        for spec in specs
        if spec.target == target.name
        for case in spec.cases()
        if case.op == op.name
    )
    return list(itertools.islice(cases, _BORROWED_CASES))
