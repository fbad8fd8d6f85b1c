"""One Ascend call as a source file that stands alone."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from codegen.emit.source import structs_of, with_headers_inlined
from codegen.emit.templates import include_dir, template
from codegen.ir.program import Program
from codegen.ir.steps import FAULT_RECORD, AwaitBounds
from codegen.ir.view import Pointer
from codegen.targets.ascend.launch import AscendLaunch, launches_of
from codegen.targets.ascend.target import AscendTarget


def source_of(program: Program[AscendTarget]) -> str:
    """One Ascend C file with an entry function for each launch, and its plan inside."""
    launches = launches_of(program)
    if not launches:
        raise ValueError(
            "the result is empty, so there is no kernel; use another shape"
        )
    kernels: list[str] = []
    calls, algorithms = [], set()
    uses = Counter(launch.spec.name for launch in launches)
    for step in program.steps:
        if isinstance(step, AwaitBounds):
            calls.append("wait, and stop if the first 8 bytes of fault are not 0")
        elif isinstance(step, AscendLaunch):
            spec = step.spec
            suffix = f"_step{len(kernels) + 1}" if uses[spec.name] > 1 else ""
            pointers = _pointers_read(step)
            baked = {
                "name": spec.name + suffix,
                "offsets": {name: p.offset for name, p in pointers.items()},
                "literals": _literals(step.fields),
            }
            first = (spec.template, spec.rank) not in algorithms
            algorithms.add((spec.template, spec.rank))
            text = template(spec.template).render(
                spec=spec, params=spec.params, first=first, baked=baked
            )
            kernels.append(text.strip("\n"))
            arrays = ", ".join(_array_name(program, p) for p in pointers.values())
            calls.append(f"{baked['name']}<<<{step.blocks}, 0, stream>>>({arrays});")
    specs = [launch.spec for launch in launches]
    source = template("export/ascend.j2").render(
        platform=program.target.platform,
        needs=_needs(program, launches),
        calls=calls,
        headers=dict.fromkeys(h for spec in specs for h in _in_order(spec.headers)),
        structs=structs_of(specs),
        kernels=kernels,
    )
    return _tidy(with_headers_inlined(source))


def _pointers_read(launch: AscendLaunch) -> dict[str, Pointer]:
    named = zip(launch.spec.buffers, launch.pointers, strict=True)
    return {name: p for name, p in named if name not in launch.spec.unread}


def _literals(value: Any) -> Any:
    """The fields in C++, where a plain literal cannot hold either end of 64 bits."""
    if isinstance(value, Mapping):
        return {name: _literals(inner) for name, inner in value.items()}
    if not isinstance(value, int):
        return [_literals(item) for item in value]
    if value == -(1 << 63):
        return "INT64_MIN"
    return f"{value:#x}u" if value >= 1 << 63 else str(value)


def _array_name(program: Program[AscendTarget], pointer: Pointer) -> str:
    if pointer.slot == FAULT_RECORD.slot:
        return "fault"
    if pointer.slot >= program.operands:
        return f"scratch{pointer.slot - program.operands + 1}"
    return f"input{pointer.slot}" if pointer.slot else "result"


def _needs(program: Program[AscendTarget], launches: list[AscendLaunch]) -> list[str]:
    needs = [
        f"scratch{number} has {size} bytes, with any contents."
        for number, size in enumerate(program.scratch_bytes, start=1)
    ]
    if any(FAULT_RECORD in launch.pointers for launch in launches):
        needs.append("fault is a stridegen::Fault, all zeros at first.")
    return needs


def _in_order(headers: Iterable[str]) -> Iterator[str]:
    """Each header after those it includes, so that its comment stays by its code."""
    for header in headers:
        text = (include_dir() / "stridegen" / header).read_text(encoding="utf-8")
        yield from _in_order(re.findall(r'#include "stridegen/(.+)"', text))
        yield header


def _tidy(source: str) -> str:
    """Drop what pasting headers repeats: includes, and blank lines."""
    lines: list[str] = []
    for line in source.splitlines():
        if line.startswith("#include") and line in lines:
            continue
        if line or (lines and lines[-1]):
            lines.append(line)
    return "\n".join(lines) + "\n"
