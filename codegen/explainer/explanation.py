"""What a call would launch, and why."""

from collections.abc import Callable, Iterator, Mapping
from typing import Any

from codegen.explainer.arguments import plan_arguments
from codegen.explainer.named_kernels import remember
from codegen.explainer.planning import Planned
from codegen.explainer.targets import EXPLAINERS
from codegen.explainer.text import Row, aligned, listed
from codegen.ir.program import Program


class Explanation(dict[str, Any]):
    """The facts of a plan, as JSON can hold them. Printing it gives them as text."""

    call: Planned | None = None

    def export(self, name: str | None = None) -> str:
        """The call as a file that stands alone. `name` is its host function's."""
        if self.call is None:
            raise ValueError("a copy holds only the facts; call codegen.explain again")
        return EXPLAINERS[self["target"]].export(self.call, name)

    def __getstate__(self) -> None:
        """A plan holds functions, which do not pickle."""

    def __str__(self) -> str:
        return "\n".join(aligned(label, text) for label, text in _rows(self))

    __repr__ = __str__


def explain(
    function: Callable[..., Any] | str, /, *args: Any, **kwargs: Any
) -> Explanation:
    """What `function(*args, **kwargs)` would launch, and why, without running it.

    `function` is one of the ops, such as `codegen.tile`, or its name.
    """
    return explanation_of(plan_arguments(function, args, kwargs))


def explanation_of(call: Planned) -> Explanation:
    for launch in call.program.launches:
        remember(launch.spec)
    arrays = {
        name: {
            "dtype": view.dtype.name,
            "shape": list(view.shape),
            "strides": list(view.strides),
            "offset": view.offset,
        }
        for name, view in call.arrays.items()
    }
    explanation = Explanation(op=call.op.name, arrays=arrays, **facts_of(call.closed()))
    explanation.call = call
    return explanation


def facts_of(program: Program) -> dict[str, Any]:
    explainer = EXPLAINERS[program.target.name]
    return {
        "target": program.target.name,
        "platform": explainer.platform_facts(program.target),
        "launches": [
            {
                "kernel": launch.spec.name,
                "tiling_key": launch.spec.tiling_key,
                "strategy": launch.spec.strategy,
                **explainer.launch_facts(launch),
            }
            for launch in program.launches
        ],
        "scratch_bytes": list(program.scratch_bytes),
        "notes": list(dict.fromkeys(program.notes)),
        "sorts": any(it.spec.strategy.startswith("sort_") for it in program.launches),
        "waits": program.waits,
    }


def _rows(facts: Mapping[str, Any]) -> Iterator[Row]:
    explainer, platform = EXPLAINERS[facts["target"]], facts["platform"]
    figures = listed({name: platform[name] for name in explainer.FIGURES})
    yield "Op", f"{facts['op']} on {facts['target']} ({figures})"
    result, *inputs = facts["arrays"].items()
    for name, array in (*inputs, result):
        offset = f", from byte {array['offset']}" if array["offset"] else ""
        layout = f"{tuple(array['shape'])}, byte strides {tuple(array['strides'])}"
        yield f"  {name}", f"{array['dtype']} {layout}{offset}"
    for number, note in enumerate(facts["notes"]):
        yield "" if number else "Reasons", note
    for launch in facts["launches"]:
        yield "Kernel", launch["kernel"]
        yield "  tiling key", f"{launch['tiling_key']} ({launch['strategy']})"
        yield from explainer.launch_rows(launch, platform)
    if not facts["launches"]:
        yield "Kernel", "none, as there is nothing to move"
    if facts["scratch_bytes"]:
        yield "Scratch", f"{sum(facts['scratch_bytes'])} bytes"
    if facts["sorts"]:
        yield "Sorts", "the rows of the updates, by their indices"
    if facts["waits"]:
        yield "Waits", "for the check of the indices; bounds='defer' does not"
