"""The program that an op's `plan` is given: one that takes run-time scalars too."""

import struct
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from codegen.ir.dtypes import UINT64, DType
from codegen.ir.program import Program
from codegen.ir.scalar import Numbers, Scalar, holds_scalar, with_numbers
from codegen.ir.spec import Spec
from codegen.ir.steps import Launch, Step
from codegen.ir.view import Pointer, View
from codegen.ops.shared.items import as_item


class OpenProgram(Program):
    def fill(self, dst: View, value: bytes | complex | Scalar) -> None:
        """`value` is the bytes of one item, or a number to cast."""
        if not isinstance(value, Scalar):
            is_item = isinstance(value, bytes)
            known: Any = value if is_item else as_item("value", value, dst.dtype)
            return super().fill(dst, known)
        item = as_item_of(value, dst.dtype)
        if dst.dtype.itemsize <= 8:
            return self._fill_open(dst, item)
        # A target may choose its kernel by whether the halves are equal.
        half = replace(dst, dtype=UINT64)
        self._fill_open(half, item.map(lambda both: both[:8]))
        self._fill_open(
            replace(half, offset=dst.offset + 8), item.map(lambda both: both[8:])
        )

    def _fill_open(self, dst: View, item: Scalar) -> None:
        start = self.mark()
        super().fill(dst, bytes(dst.dtype.itemsize))
        for number, step in enumerate(self.steps[start:], start):
            if isinstance(step, Launch) and "pattern" in step.fields:
                self.steps[number] = _with_pattern(step, item)

    def launch(
        self, spec: Spec, blocks: int, *pointers: Pointer, **fields: Any
    ) -> None:
        if spec.target != self.target.name:
            remedy = "'cuda' or 'cpu'" if spec.target == "cuda" else "'ascend-model'"
            raise NotImplementedError(
                f"{self.op} has no kernel for {self.target.name}; it has only"
                f" {'CUDA' if spec.target == 'cuda' else 'Ascend'} kernels for this"
                f" call, so use backend={remedy}"
            )
        super().launch(spec, blocks, *pointers, **fields)


def as_item_of(scalar: Scalar, dtype: DType) -> Scalar:
    """It stands for the bytes of one item, which it may do already."""
    return scalar.map(
        lambda n: n if isinstance(n, bytes) else as_item(scalar.name, n, dtype)
    )


def with_values(program: Program, numbers: Numbers) -> Program:
    """The program for one call. A number that its field cannot hold is an error."""
    if not numbers:
        return program
    return replace(program, steps=[_closed(step, numbers) for step in program.steps])


def _closed(step: Step, numbers: Numbers) -> Step:
    if not isinstance(step, Launch) or not holds_scalar(step.fields):
        return step
    fields = with_numbers(step.fields, numbers)
    step.spec.params.pack(fields)
    return replace(step, fields=fields)


def _with_pattern(launch: Launch, item: Scalar) -> Launch:
    """Every target's fill kernel takes the item, repeated, in its field `pattern`."""
    (field,) = (f for f in launch.spec.params.fields if f.name == "pattern")
    count = field.count or 1
    words = struct.Struct(f"<{count}{'I' if field.type.itemsize == 4 else 'Q'}")

    def pattern(value: bytes) -> Sequence[int] | int:
        values = words.unpack(value * (words.size // len(value)))
        return values if field.count else values[0]

    return replace(launch, fields={**launch.fields, "pattern": item.map(pattern)})
