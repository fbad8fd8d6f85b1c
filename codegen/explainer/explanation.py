"""What a call would launch, and why."""

import textwrap
from collections.abc import Callable, Iterator, Mapping
from typing import Any

from codegen.explainer import ascend
from codegen.explainer.named_kernels import remember
from codegen.explainer.planning import Planned, plan_arrays
from codegen.ir.program import Program
from codegen.ir.steps import Launch


class Explanation(dict[str, Any]):
    """The facts of a plan, as JSON can hold them. Printing it gives them as text."""

    def __str__(self) -> str:
        return "\n".join(_aligned(label, text) for label, text in _rows(self))

    __repr__ = __str__


def explain(
    function: Callable[..., Any] | str, /, *args: Any, **kwargs: Any
) -> Explanation:
    """What `function(*args, **kwargs)` would launch, and why, without running it.

    `function` is one of the ops, such as `codegen.tile`, or its name.
    """
    return explanation_of(plan_arrays(function, args, kwargs))


def explanation_of(call: Planned) -> Explanation:
    program = call.program
    for launch in program.launches:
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
    is_ascend = program.target.name == "ascend"
    facts = ascend.explain(program) if is_ascend else _cuda_facts(program)
    return Explanation(
        op=call.op.name,
        arrays=arrays,
        **facts,
        sorts=program.sorts,
        waits=program.waits,
    )


def _cuda_facts(program: Program) -> dict[str, Any]:
    return {
        "target": "cuda",
        "platform": {"multiprocessors": program.target.multiprocessors},
        "launches": [_cuda_launch(launch) for launch in program.launches],
        "scratch_bytes": list(program.scratch_bytes),
        "notes": list(dict.fromkeys(program.notes)),
    }


def _cuda_launch(launch: Launch) -> dict[str, Any]:
    spec = launch.spec
    return {
        "kernel": spec.name,
        "tiling_key": spec.tiling_key,
        "strategy": spec.strategy,
        "blocks": launch.blocks,
        "threads": spec.threads,
        "word_bytes": spec.word_bytes,
        "offset_bits": spec.offset_bits,
        "fields": _plain(launch.fields),
    }


def _plain(value: Any) -> Any:
    if isinstance(value, Mapping):
        return {name: _plain(inner) for name, inner in value.items()}
    return [_plain(item) for item in value] if hasattr(value, "__len__") else int(value)


def _rows(facts: Mapping[str, Any]) -> Iterator[tuple[str, str]]:
    yield "Op", f"{facts['op']} on {facts['target']} ({_listed(facts['platform'])})"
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
        if facts["target"] == "ascend":
            yield from _ascend_rows(launch, facts["platform"]["ub_bytes"])
        else:
            yield "  launch", _grid(launch["blocks"], launch["threads"])
    if not facts["launches"]:
        yield "Kernel", "none, as there is nothing to move"
    if facts["scratch_bytes"]:
        yield "Scratch", f"{sum(facts['scratch_bytes'])} bytes"
    if facts["sorts"]:
        yield "Sorts", "the indices, with CuPy"
    if facts["waits"]:
        yield "Waits", "for the check of the indices; bounds='defer' does not"


def _grid(blocks: int, threads: int) -> str:
    return f"{blocks} block{'' if blocks == 1 else 's'} of {threads} threads"


def _ascend_rows(launch: Mapping[str, Any], ub_bytes: int) -> Iterator[tuple[str, str]]:
    yield "  why", launch["why"]
    yield "  cores", f"{launch['blocks']} in use; {_listed(launch['cores'])}"
    if launch["tiles"]:
        yield "  tiles", _listed(launch["tiles"])
    buffers = [
        f"{purpose} {buffer['count']} x {buffer['bytes']}"
        for purpose, buffer in launch["buffers"].items()
    ]
    used = f"{launch['ub_bytes']} of {ub_bytes} bytes of UB"
    yield "  buffers", f"{used}: {', '.join(buffers)}" if buffers else used
    yield "  fields", _listed(launch["fields"])


def _listed(values: Mapping[str, Any]) -> str:
    return ", ".join(f"{k}={str(v).replace(' ', '')}" for k, v in values.items())


def _aligned(label: str, text: str) -> str:
    return textwrap.fill(
        text,
        width=100,
        initial_indent=f"{label:13} ",
        subsequent_indent=" " * 14,
        break_long_words=False,
        break_on_hyphens=False,
    )
