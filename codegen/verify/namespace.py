"""What only a compiler can say about a folder with a namespace of its own."""

from collections.abc import Mapping, Sequence

from codegen.backends import cxx
from codegen.backends.base import CompileError, MissingToolError
from codegen.backends.includes import with_outside_headers
from codegen.emit.namespace import DEFAULT, renamed, symbol_of, taken_message
from codegen.emit.source import by_file
from codegen.ir.spec import Spec
from codegen.verify.host import HostResult

# The C headers that the library's C++ headers and CUDA's runtime header bring.
_C_HEADERS = "assert ctype errno limits locale math pthread stdint stdio stdlib string"
_C_HEADERS += " strings time unistd wchar"


def check_name_is_free(namespace: str) -> None:
    """A namespace cannot be named as a macro or a global, such as `index` or `EOF`."""
    includes = "".join(f"#include <{name}.h>\n" for name in _C_HEADERS.split())
    probe = f"#ifdef {namespace}\n#error\n#endif\nnamespace {namespace} {{}}\n"
    try:
        if not _compiles(includes + probe) and _compiles(includes):
            raise ValueError(taken_message(namespace, "the C library"))
    except MissingToolError:
        pass  # emitting needs no compiler


def _compiles(source: str) -> bool:
    try:
        cxx.check_source("probe.cpp", {"probe.cpp": source.encode()}, ".")
    except CompileError:
        return False
    return True


def check_renamed(
    files: Mapping[str, str], specs: Sequence[Spec], namespace: str, has_cxx: bool
) -> list[HostResult]:
    """Kernels run under their default names, so compile their files as emitted too."""
    if namespace == DEFAULT:
        return []
    headers = {n: t.encode() for n, t in files.items() if n.startswith("include/")}
    results = []
    for file, unit in by_file(specs).items():
        results.append(result := HostResult(renamed(file, namespace)))
        source = f'#line 1 "{result.name}"\n' + with_outside_headers(files[result.name])
        for spec in unit:
            symbol = symbol_of(spec.name, namespace)
            source += f"using {namespace}::{symbol};\n"
        try:
            if has_cxx:
                cxx.check_source(
                    "unit.cpp", headers | {"unit.cpp": source.encode()}, "include"
                )
                result.compiled_with.append("c++")
        except CompileError as error:
            result.errors.append(str(error))
    return results
