"""The sources of the native module: the planner that is vendored, and its binding."""

from codegen.emit.digest import digest_of_sources
from codegen.emit.host.planner import planner
from codegen.emit.host.project import host_files
from codegen.emit.templates import files_in, include_dir, template, templates_dir


def native_files() -> dict[str, bytes]:
    """By path in one folder, from which module.cpp includes the others."""
    files = {
        name.removeprefix("host/").removeprefix("include/"): text.encode()
        for name, text in host_files([]).items()
        if name.endswith(".h")
    }
    files["stridegen/fault.h"] = files_in(include_dir())["stridegen/fault.h"]
    files |= files_in(templates_dir() / "native")
    module = template("native/module.cpp.j2")
    text = module.render(calls=planner().calls, digest=digest_of_sources())
    return files | {"module.cpp": text.encode()}
