"""Every legal plan of our call as a runner, to tell wrong choices from slow kernels."""

from collections.abc import Callable
from functools import partial
from typing import Any

import codegen
from codegen.backends.base import Backend
from codegen.backends.cuda import CudaBackend
from codegen.ir.program import Program
from codegen.ir.target import Target
from codegen.verify.choices import legal_plans
from scripts.benchmark.contest import Contest, Runners
from scripts.benchmark.report import OURS


class OverruledGpu(CudaBackend):
    """Plans for another target, and shares the kernels of a GPU's backend."""

    def __init__(self, gpu: Backend, target: Target) -> None:
        vars(self).update(vars(gpu), _target=target)


def plans_as_runners(
    contest: Contest,
    backend: Backend,
    with_target: Callable[[Backend, Target], Backend] = OverruledGpu,
) -> Runners:
    """There are none unless ours is one call of an op.

    The plan that the call gets runs as ours and under its own name, so that a right
    choice scores 1.
    """
    ours: Any = contest.runners[OURS]()
    if not hasattr(getattr(ours, "func", None), "op"):
        return {}

    def plan(target: Target) -> Program:
        options = ours.keywords | {"backend": with_target(backend, target)}
        call = codegen.explain(ours.func, *ours.args, **options).call
        assert call is not None
        return call.closed()

    plans = list(legal_plans(plan, backend.target))
    return {
        name: partial(partial, ours, backend=with_target(backend, legal.target))
        for name, legal in [(OURS, plans[0]), *((legal.name, legal) for legal in plans)]
    }
