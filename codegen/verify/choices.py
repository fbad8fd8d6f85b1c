"""Every plan that a call may take, besides the one that is expected to be fastest."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

from codegen.ir.program import Program
from codegen.ir.target import Target
from codegen.targets.cuda.target import OverruledTarget, overruled


class LegalPlan(NamedTuple):
    target: OverruledTarget  # that leads to it
    program: Program

    @property
    def name(self) -> str:
        """Its kernels, and the answers that were overruled."""
        kernels = dict.fromkeys(launch.spec.name for launch in self.program.launches)
        answers = self.target.answers.items()
        changes = [choice if answer else f"no {choice}" for choice, answer in answers]
        return " + ".join(kernels) + (f" ({', '.join(changes)})" if changes else "")


def legal_plans(
    plan: Callable[[Target], Program], target: Target
) -> Iterator[LegalPlan]:
    """A CUDA target's own plan first, then those that change ever more answers."""
    waiting: list[dict[str, bool]] = [{}]
    paths, found = set(), []
    for answers in waiting:  # which grows
        tried = overruled(target, **answers)
        program, path = plan(tried), tuple(tried.asked)
        if path in paths:
            continue
        paths.add(path)
        waiting += [answers | {c: not answer} for c, answer in path if c not in answers]
        if program.steps not in found:
            found.append(program.steps)
            yield LegalPlan(tried, program)
