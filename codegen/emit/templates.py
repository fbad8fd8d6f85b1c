"""Where the templates and headers are, and the Jinja environment that reads them."""

import functools
import hashlib
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import jinja2


@functools.cache
def templates_dir() -> Path:
    """Inside the package once installed, beside it in a checkout."""
    package = Path(__file__).resolve().parent.parent
    inside = package / "_templates"
    return inside if inside.is_dir() else package.parent / "templates"


def include_dir() -> Path:
    return templates_dir() / "include"


@functools.cache
def digest_of_folder(folder: Path) -> str:
    """For cache keys: it changes with any file's name or content, but not its place."""
    digest = hashlib.sha256()
    for path in sorted(folder.rglob("*")):
        if path.is_file():
            digest.update(f"\0{path.relative_to(folder)}\0".encode())
            digest.update(path.read_bytes())
    return digest.hexdigest()


@functools.cache
def template(name: str | Path) -> "jinja2.Template":
    """A template by its name under templates/, or a user's by its full path."""
    if isinstance(name, Path):
        environment = _environment()
        # With its file name, so that an error can point at the line.
        code = environment.compile(name.read_text(encoding="utf-8"), filename=str(name))
        return environment.template_class.from_code(
            environment, code, environment.make_globals(None)
        )
    return _environment().get_template(name)


@functools.cache
def _environment() -> "jinja2.Environment":
    import jinja2

    return jinja2.Environment(
        loader=jinja2.FileSystemLoader(templates_dir()),
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
        auto_reload=False,
    )
