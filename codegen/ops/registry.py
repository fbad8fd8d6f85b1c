"""The ops by name, and the kernels of a matrix."""

from dataclasses import dataclass

from codegen.ir.dtypes import DType
from codegen.ir.matrix import Matrix
from codegen.ir.names import check_identifier, unknown_choice
from codegen.ir.op import Op
from codegen.ir.spec import Spec
from codegen.ops.gather import GATHER_ND
from codegen.ops.layout import CONTIGUOUS, COPY, FILL, STRIDED_SLICE, TILE
from codegen.ops.scatter import SCATTER_ND, SCATTER_ND_ADD

MAX_KERNELS = 5000

_BUILT_IN = (
    COPY,
    CONTIGUOUS,
    FILL,
    STRIDED_SLICE,
    TILE,
    GATHER_ND,
    SCATTER_ND,
    SCATTER_ND_ADD,
)
_OPS: dict[str, Op] = {op.name: op for op in _BUILT_IN}


@dataclass(frozen=True)
class Kernel:
    """A spec as a matrix selects it."""

    spec: Spec
    points: dict[DType, int]  # the dtypes that pass the filters, with their VecSize
    ops: list[str]  # that use it


def register(op: Op) -> None:
    """Add an op, or replace one that was added under its name."""
    if not isinstance(op, Op):
        raise TypeError(f"op is {op!r}; pass an instance of a subclass of Op")
    for member in ("name", "result", "plan", "reference"):
        if not hasattr(op, member):
            raise TypeError(f"{type(op).__name__} has no `{member}`; define it")
    check_identifier("op name", op.name)
    for name in (op.destination, *op.inputs):
        check_identifier("array name", name)
    if op.name != op.name.lower():
        raise ValueError(f"op name {op.name!r} has capitals; use lower case")
    if _OPS.get(op.name) in _BUILT_IN:
        raise ValueError(f"op name {op.name!r} is built in; choose another")
    _OPS[op.name] = op


def is_built_in(op: Op) -> bool:
    return op in _BUILT_IN


def op_names() -> list[str]:
    return list(_OPS)


def find_op(name: str) -> Op:
    if name not in _OPS:
        raise ValueError(unknown_choice("op", name, _OPS))
    return _OPS[name]


def kernels_of(matrix: Matrix) -> list[Kernel]:
    """Every kernel of the matrix once, in the order of their files."""
    by_name: dict[str, Kernel] = {}
    for op in map(find_op, dict.fromkeys(matrix.ops or _OPS)):
        for spec in op.specs(matrix):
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
