"""One CUDA call as a source file that stands alone."""

import re
from collections.abc import Iterable, Mapping
from typing import Any

from codegen.emit.source import render, with_headers_inlined
from codegen.emit.templates import template
from codegen.explainer.planning import Planned
from codegen.ir.dtypes import DType
from codegen.ir.names import check_identifier
from codegen.ir.steps import FAULT_RECORD, Launch
from codegen.ir.struct import Struct
from codegen.ir.view import ALIGNMENT, Pointer

_SHIM = "stridegen/shim.h"
_LONGEST_LITERAL = 66


def source_of(call: Planned, function: str) -> str:
    check_identifier("function name", function)
    program = call.program
    if not program.launches:
        raise ValueError("nothing is moved, so there is no kernel; use another shape")
    if program.sorts:
        raise NotImplementedError(
            "this call sorts with CuPy, which a standalone file cannot;"
            " leave out --deterministic"
        )
    scratch_starts = [0]
    for size in program.scratch_bytes:
        scratch_starts.append(scratch_starts[-1] + size + -size % ALIGNMENT)
    reports = call.options.get("bounds") not in ("drop", "clip") and any(
        FAULT_RECORD in launch.pointers for launch in program.launches
    )

    names, used = list(call.arrays), {0}

    def address(pointer: Pointer) -> str:
        if pointer == FAULT_RECORD:
            return "at(fault, 0)" if reports else "nullptr"
        if pointer.slot < program.operands:
            used.add(pointer.slot)
            return f"at({names[pointer.slot]}, {pointer.offset})"
        start = scratch_starts[pointer.slot - program.operands]
        return f"at(scratch, {start + pointer.offset})"

    steps = [
        (
            {
                "spec": step.spec,
                "blocks": step.blocks,
                "pointers": [address(pointer) for pointer in step.pointers],
                "params": _initializer_lines(step.spec.params, step.fields),
            }
            if isinstance(step, Launch)
            else None
        )
        for step in program.steps
    ]
    specs = list(dict.fromkeys(launch.spec for launch in program.launches))
    unit = render(specs)
    source = template("cuda/export.j2").render(
        op=call.op.name,
        function=function,
        # In place, the first input is the destination.
        arrays={
            n: v for slot, (n, v) in enumerate(call.arrays.items()) if slot in used
        },
        multiprocessors=program.target.multiprocessors,
        scratch_bytes=scratch_starts[-1],
        reports=reports,
        waits=program.waits,
        # Private kernels, so that any exports can be linked into one program.
        kernels=unit[unit.index("#include") :].replace(
            'extern "C" __global__', "static __global__"
        ),
        steps=steps,
    )
    source = with_headers_inlined(source, keep=[_SHIM])
    return re.sub(r"\n{3,}", "\n\n", source.replace(f'#else\n#include "{_SHIM}"\n', ""))


def _initializer_lines(struct: Struct, values: Mapping[str, Any]) -> list[str]:
    """A line for each field, or several if it is long."""
    struct.pack(values)  # refuses a value that its field would cut short
    lines = []
    for field in struct.fields:
        value = values[field.name]
        if field.count is None:
            text = _literal(field.type, value)
        else:
            text = _braced(_literal(field.type, item) for item in value)
        if len(text) <= _LONGEST_LITERAL or isinstance(field.type, DType):
            lines.append(f"{text},  // {field.name}")
            continue
        inner = (
            _initializer_lines(field.type, value)
            if field.count is None
            else [f"{_literal(field.type, item)}," for item in value]
        )
        lines += [f"{{  // {field.name}", *(f"  {line}" for line in inner), "},"]
    return lines


def _literal(kind: DType | Struct, value: Any) -> str:
    if isinstance(kind, Struct):
        return _braced(
            (
                _literal(field.type, value[field.name])
                if field.count is None
                else _braced(_literal(field.type, item) for item in value[field.name])
            )
            for field in kind.fields
        )
    # A plain literal cannot hold either end of 64 bits.
    if value == -(1 << 63):
        return f"{value + 1} - 1"
    return f"{int(value)}{'u' if value >= 1 << 63 else ''}"


def _braced(items: Iterable[str]) -> str:
    return "{" + ", ".join(items) + "}"
