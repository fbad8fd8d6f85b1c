"""The files of an operator's project."""

import textwrap

from codegen.emit.cann.host import cann_name, host_files
from codegen.emit.cann.kernel import kernel_files
from codegen.emit.cann.operator import Operator
from codegen.emit.cann.operators import gather_nd, scatter_nd_add, strided_slice, tile
from codegen.emit.host.formatting import formatted
from codegen.emit.templates import template
from codegen.ir.dtypes import as_dtype
from codegen.ir.names import unknown_choice
from codegen.ops.registry import BUILT_IN, op_names

OPERATORS: dict[str, Operator] = {
    module.OPERATOR.op: module.OPERATOR
    for module in (strided_slice, tile, gather_nd, scatter_nd_add)
}
_CMAKE_FOLDERS = ("", "op_host/", "op_kernel/", "test/")


def find_operator(name: str) -> Operator:
    name = next((op.name for op in BUILT_IN if name in op.aliases), name)
    if name in OPERATORS:
        return OPERATORS[name]
    if name in op_names():
        raise ValueError(
            f"{name} has no operator project; use {', '.join(OPERATORS)}, or write one"
            " call of it with `export --target ascend`"
        )
    raise ValueError(unknown_choice("op", name, OPERATORS))


def project_files(operator: Operator) -> dict[str, str]:
    """The text of every file, by its path in the project."""
    files = {
        f"{folder}CMakeLists.txt": template(f"cann/{folder}CMakeLists.txt.j2").render(
            operator=operator
        )
        for folder in _CMAKE_FOLDERS
    }
    files["README.md"] = template("cann/README.md.j2").render(
        operator=operator, fill=textwrap.fill
    )
    program = template("cann/test/main.cpp.j2").render(
        operator=operator,
        acl_type=lambda array: f"ACL_{cann_name(as_dtype(array.dtype))}",
    )
    files["test/main.cpp"] = formatted(program)
    for name, text in host_files(operator).items():
        files[f"op_host/{name}"] = text
    for name, text in kernel_files(operator).items():
        files[f"op_kernel/{operator.name}/{name}"] = text
    return dict(sorted(files.items()))
