"""An operator's host side: its rules in C++, and what joins them to CANN."""

import dataclasses
import typing
from collections.abc import Iterator
from typing import Any

from codegen.emit.cann.operator import Operator
from codegen.emit.host.formatting import formatted
from codegen.emit.host.headers import header_name, headers_of
from codegen.emit.rules.library import Library
from codegen.emit.rules.values import Maybe, type_of
from codegen.emit.source import structs_of
from codegen.emit.templates import files_in, template, templates_dir
from codegen.ir import dtypes
from codegen.ir.dtypes import DType, Kind
from codegen.ir.view import times
from codegen.targets.ascend.tiling.hardware import DEFAULT_PLATFORM, AscendPlatform
from codegen.targets.ascend.tiling.records import attribute_for

_SHARED_WITH_CUDA = ("list.h", "numbers.h", "status.h")
_UNLIKE_NUMPY = {"float32": "FLOAT", "float64": "DOUBLE", "bfloat16": "BF16"}


def host_files(operator: Operator) -> dict[str, str]:
    """By their paths within op_host."""
    library = Library(given=(DType, Kind, times))
    library.function(AscendPlatform.check, AscendPlatform)
    for rule in (operator.shape_rule, operator.tiling_rule):
        library.function(rule, None)
    rules = headers_of(library.definitions.values(), lambda _: "../status.h")
    shared = files_in(templates_dir() / "host")
    support = {name: shared[name].decode() for name in _SHARED_WITH_CUDA}
    support |= {f"rules/{name}": text for name, text in rules.items()}
    support["dtypes.h"] = template("cann/op_host/dtypes.h.j2").render(
        dtypes=[*dtypes.NUMERIC], literal=lambda it: library.literal(it).text
    )
    support["context.h"] = template("cann/op_host/context.h").render()

    launch = typing.get_type_hints(operator.tiling_rule)["return"]
    fields = typing.get_type_hints(launch)["fields"]
    paths = dict(_paths(fields))
    source = template("cann/op_host/operator.cpp.j2").render(
        operator=operator,
        rules_header=header_name(operator.tiling_rule.__module__),
        launch=launch.__name__,
        fields=fields.__name__,
        structs=structs_of(operator.kernels.values()),
        path_to=lambda field: paths[attribute_for(field.name)],
        cache_line=DEFAULT_PLATFORM.cache_line,
        literal=lambda it: library.literal(it).text,
        ge_type=lambda dtype: f"ge::DT_{cann_name(dtype)}",
    )
    files = {f"{operator.name}/{name}": text for name, text in support.items()}
    files[f"{operator.name}.cpp"] = formatted(source)
    # So that several operators can go into one library.
    return {
        name: text.replace("stridegen::host", f"{operator.name}::host")
        for name, text in files.items()
    }


def cann_name(dtype: DType) -> str:
    """As in ge::DT_FLOAT and ACL_FLOAT."""
    return _UNLIKE_NUMPY.get(dtype.name, dtype.name.upper())


def _paths(record: Any) -> Iterator[tuple[str, str]]:
    """The name of each value in a record or its parts, and the way to it in C++."""
    for name, hint in typing.get_type_hints(record).items():
        kind = type_of(hint)
        if isinstance(kind, Maybe) and dataclasses.is_dataclass(kind.value):
            yield from ((leaf, f"{name}->{path}") for leaf, path in _paths(kind.value))
        else:
            yield name, name
