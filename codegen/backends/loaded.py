"""The kernels that this process has loaded, and forgetting those of users' ops."""

from typing import Any

from codegen.emit.templates import template
from codegen.ir.spec import Spec

_tables: list[dict[Spec, Any]] = []


def is_built_in(spec: Spec) -> bool:
    """Whether the package alone decides the kernel's text."""
    is_ours = type(spec).__module__.startswith("codegen.")
    return is_ours and isinstance(spec.template, str)


def kernel_table() -> dict[Spec, Any]:
    """An empty table for a backend's kernels, which `forget_user_kernels` reaches."""
    table: dict[Spec, Any] = {}
    _tables.append(table)
    return table


def forget_user_kernels() -> None:
    """Have their templates read again at their next use.

    The old code stays in memory, since a launch or a captured graph may still use it.
    """
    template.cache_clear()
    for table in _tables:
        for spec in list(table):
            if not is_built_in(spec):
                table.pop(spec, None)
