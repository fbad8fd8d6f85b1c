"""The kernels that this process has loaded, and forgetting those of users' ops."""

from collections.abc import Hashable, Iterator, MutableMapping
from typing import Any

from codegen.emit.templates import template
from codegen.ir.spec import Spec

_tables: list["_Table"] = []


def is_built_in(spec: Spec) -> bool:
    """Whether the package alone decides the kernel's text."""
    is_ours = type(spec).__module__.startswith("codegen.")
    return is_ours and isinstance(spec.template, str)


class _Table(MutableMapping[Spec, Any]):
    """Tells a user's specs apart even if their fields are equal, as 0.0 and -0.0."""

    def __init__(self) -> None:
        self._entries: dict[tuple[Spec, Hashable], Any] = {}

    @staticmethod
    def _key(spec: Spec) -> tuple[Spec, Hashable]:
        return spec, None if is_built_in(spec) else repr(spec)

    def __getitem__(self, spec: Spec) -> Any:
        return self._entries[self._key(spec)]

    def __setitem__(self, spec: Spec, kernel: Any) -> None:
        self._entries[self._key(spec)] = kernel

    def __delitem__(self, spec: Spec) -> None:
        del self._entries[self._key(spec)]

    def __iter__(self) -> Iterator[Spec]:
        return (spec for spec, _ in list(self._entries))

    def __len__(self) -> int:
        return len(self._entries)


def kernel_table() -> MutableMapping[Spec, Any]:
    """An empty table for a backend's kernels, which `forget_user_kernels` reaches."""
    table = _Table()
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
