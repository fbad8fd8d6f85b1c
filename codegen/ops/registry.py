"""The ops by name, and the kernels of a matrix."""

import importlib
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from codegen.ir.declarations import check_declarations
from codegen.ir.dtypes import DType
from codegen.ir.matrix import Matrix
from codegen.ir.names import check_identifier, unknown_choice
from codegen.ir.op import Op
from codegen.ir.program import strategies_of
from codegen.ir.spec import Spec
from codegen.ir.target import TARGETS

MAX_KERNELS = 5000

BUILT_IN: tuple[Op, ...] = tuple(
    importlib.import_module(f"{__package__}.{path.stem}").OP
    for path in sorted(Path(__file__).parent.glob("[a-z]*.py"))
    if path != Path(__file__)
)
_BUILT_IN_BY_NAME = {op.name: op for op in BUILT_IN}
_OPS = dict(_BUILT_IN_BY_NAME)  # a user's op may hide a built-in one here


@dataclass(frozen=True)
class Kernel:
    """A spec as a matrix selects it."""

    spec: Spec
    points: dict[DType, int]  # the dtypes that pass the filters, with their VecSize
    ops: list[str]  # that use it


def register(op: Op) -> None:
    """Add an op, or replace one that was added under its name."""
    check_declarations(op)
    if op.name in _BUILT_IN_BY_NAME and _BUILT_IN_BY_NAME[op.name].reserves_name:
        raise ValueError(f"op name {op.name!r} is built in; choose another")
    _OPS[op.name] = op


def is_built_in(op: Op) -> bool:
    return _BUILT_IN_BY_NAME.get(op.name) is op


def has_kernels(op: Op) -> bool:
    """Whether any are built ahead of time for it."""
    return bool(op.primitives) or any(True for _ in op.specs(Matrix()))


def op_names() -> list[str]:
    return list(_OPS)


def find_op(name: str, built_in: bool = False) -> Op:
    """With `built_in`, ours even if a user's op has taken its name."""
    ops = _BUILT_IN_BY_NAME if built_in else _OPS
    if name not in ops:
        raise ValueError(unknown_choice("op", name, ops))
    return ops[name]


def _specs_of(op: Op, matrix: Matrix) -> Iterator[Spec]:
    yield from op.specs(matrix)
    for target in matrix.targets or TARGETS:
        for primitive in op.primitives:
            yield from strategies_of(target).specs(primitive, matrix)


def kernels_of(matrix: Matrix) -> list[Kernel]:
    """Every kernel of the matrix once, in the order of their files."""
    by_name: dict[str, Kernel] = {}
    for op in map(find_op, dict.fromkeys(matrix.ops or _OPS)):
        for spec in _specs_of(op, matrix):
            if not (points := dict(matrix.points(spec))):
                continue
            kernel = by_name.setdefault(spec.name, Kernel(spec, points, []))
            if kernel.spec != spec:
                raise ValueError(f"two different kernels are named {spec.name}")
            for name in spec.buffers:
                check_identifier("buffer name", name)
            if op.name not in kernel.ops:
                kernel.ops.append(op.name)
            if len(by_name) > MAX_KERNELS:
                raise ValueError(
                    f"the filters select more than {MAX_KERNELS} kernels, the limit"
                    " of one build; narrow them, or build in parts"
                )
    return sorted(
        by_name.values(), key=lambda k: (k.spec.target, k.spec.group, k.spec.name)
    )
