"""One CUDA call as a source file that stands alone."""

import re
from collections.abc import Collection, Iterable, Iterator
from itertools import accumulate
from typing import Any

from codegen.emit.source import render, with_headers_inlined
from codegen.emit.templates import template
from codegen.explainer.cuda_scalars import ScalarParameters
from codegen.explainer.cuda_text import initializer_lines, parameter_name
from codegen.explainer.planning import Planned
from codegen.ir.indexing import Bounds
from codegen.ir.names import check_identifier
from codegen.ir.scalar import with_each
from codegen.ir.steps import FAULT_RECORD, Launch, pointers_of
from codegen.ir.view import ALIGNMENT, Pointer
from codegen.targets.cuda.indexed import BOUNDS_CODES

_SHIM = "stridegen/shim.h"


def source_of(call: Planned, function: str) -> str:
    check_identifier("function name", function)
    program = call.program
    if not program.launches:
        raise ValueError("nothing is moved, so there is no kernel; use another shape")
    names = [*map(parameter_name, call.arrays)]
    sizes = (size + -size % ALIGNMENT for size in program.scratch_bytes)
    scratch_starts = [*accumulate(sizes, initial=0)]
    reports = any(map(_reports, program.launches))
    scalars = ScalarParameters(call)

    def address(pointer: Pointer) -> str:
        if pointer == FAULT_RECORD:
            return "at(fault, 0)" if reports else "nullptr"
        if pointer.slot == 0 and not call.op.has_result:
            return "nullptr"
        if pointer.slot < program.operands:
            return f"at({names[pointer.slot]}, {pointer.offset})"
        start = scratch_starts[pointer.slot - program.operands]
        return f"at(scratch, {start + pointer.offset})"

    def launch_text(launch: Launch) -> dict[str, Any]:
        values, repeats = scalars.resolve(launch.spec.params, launch.fields)
        values = with_each(Pointer, lambda p: f"size_t({address(p)})", values)
        return {
            "spec": launch.spec,
            "blocks": launch.blocks,
            "pointers": [address(pointer) for pointer in launch.pointers],
            "params": initializer_lines(launch.spec.params, values),
            "repeats": repeats,
        }

    steps = [
        launch_text(it) if isinstance(it, Launch) else None for it in program.steps
    ]
    # An input that is empty, or is the destination in place, is no parameter.
    used = {p.slot for launch in program.launches for p in pointers_of(launch)}
    used = used | {0} if call.op.has_result else used - {0}
    views = enumerate(call.arrays.values())
    arrays = {names[slot]: view for slot, view in views if slot in used}
    unit = render(list(dict.fromkeys(launch.spec for launch in program.launches)))
    literals = " ".join(line for step in steps if step for line in step["params"])
    source = template("export/cuda.j2").render(
        op=call.op.name,
        function=function,
        arrays=arrays,
        array_parameters=list(_declarations(arrays)),
        lists=_lists(arrays),
        scalars=scalars.parameters,
        baked=scalars.baked,
        needs_math=bool(re.search(r"\b(NAN|INFINITY)\b", literals)),
        multiprocessors=program.target.multiprocessors,
        scratch_bytes=scratch_starts[-1],
        reports=reports,
        most_pool_bytes=program.target.pool_bytes,
        waits=program.waits,
        # Private kernels, so that any exports can be linked into one program.
        kernels=unit[unit.index("#include") :].replace(
            'extern "C" __global__', "static __global__"
        ),
        steps=steps,
    )
    source = with_headers_inlined(source, keep=[_SHIM])
    return re.sub(r"\n{3,}", "\n\n", source.replace(f'#else\n#include "{_SHIM}"\n', ""))


def _reports(launch: Launch) -> bool:
    """Whether it may write to the fault record."""
    if FAULT_RECORD not in pointers_of(launch):
        return False
    silent = BOUNDS_CODES[Bounds.DROP], BOUNDS_CODES[Bounds.CLIP]
    return launch.fields.get("lookup", {}).get("bounds") not in silent


def _lists(names: Iterable[str]) -> list[str]:
    return list(dict.fromkeys(name.partition("[")[0] for name in names if "[" in name))


def _declarations(names: Collection[str]) -> Iterator[str]:
    """The destination is first. A list of arrays is one parameter."""
    stems = dict.fromkeys(name.partition("[")[0] for name in names)
    for number, stem in enumerate(stems):
        pointer = "const void*" if number else "void*"
        yield f"{pointer} {stem}" if stem in names else f"{pointer} const* {stem}"
