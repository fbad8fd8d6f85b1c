"""One digest of all that decides a built-in kernel's text or a call's plan."""

import functools
from pathlib import Path

from codegen.emit.templates import digest_of_files, files_in, templates_dir

# They only use kernels and plans. A package that is not named here counts.
_CONSUMERS = frozenset(
    ("backends", "cli", "explainer", "frameworks", "runtime", "verify")
)


@functools.cache
def digest_of_sources() -> str:
    """It tells whether compiled code is stale, and is the same wherever installed."""
    package = Path(__file__).resolve().parent.parent
    modules = {
        path.relative_to(package).as_posix(): path.read_bytes()
        for part in package.iterdir()
        if part.name not in _CONSUMERS and (part / "__init__.py").is_file()
        for path in part.rglob("[!.]*.py")
    }
    templates = files_in(templates_dir())
    return digest_of_files(
        modules | {f"templates/{name}": data for name, data in templates.items()}
    )
