"""Where the templates and headers are, and the Jinja environment that reads them."""

import functools
import hashlib
import os
from collections.abc import Mapping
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


def files_in(folder: Path) -> dict[str, bytes]:
    """Each file's bytes, by its path within the folder.

    The package's templates are read once in a process. So what it renders, compiles
    and makes keys of is one version of them, whatever is edited meanwhile.
    """
    root = templates_dir()
    if not folder.is_relative_to(root):
        return _read_folder(folder)
    prefix = "".join(f"{part}/" for part in folder.relative_to(root).parts)
    return {
        name.removeprefix(prefix): data
        for name, data in _read_folder_once(root).items()
        if name.startswith(prefix)
    }


def digest_of_files(files: Mapping[str, bytes]) -> str:
    digest = hashlib.sha256()
    for name, data in sorted(files.items()):
        digest.update(os.fsencode(f"{name}\0{len(data)}\0") + data)
    return digest.hexdigest()


def digest_of_folder(folder: Path) -> str:
    """For cache keys: it changes with any file's name or content, but not its place."""
    return digest_of_files(files_in(folder))


def _read_folder(folder: Path) -> dict[str, bytes]:
    paths = {path.relative_to(folder).as_posix(): path for path in folder.rglob("*")}
    return {
        name: path.read_bytes()
        for name, path in paths.items()
        # Editors and file managers leave hidden files and backups.
        if "/." not in f"/{name}" and not name.endswith("~") and path.is_file()
    }


_read_folder_once = functools.cache(_read_folder)


@functools.cache
def template(name: str | Path) -> "jinja2.Template":
    """A template by its name under templates/, or a user's by its full path."""
    if isinstance(name, Path):
        environment = _environment()
        # With its file name, so that an error can point at the line.
        text = name.read_text(encoding="utf-8-sig")
        code = environment.compile(text, filename=str(name))
        return environment.template_class.from_code(
            environment, code, environment.make_globals(None)
        )
    return _environment().get_template(name)


@functools.cache
def _environment() -> "jinja2.Environment":
    import jinja2

    root = templates_dir()
    files = files_in(root)

    def load(name: str) -> tuple[str, str, None] | None:
        return (files[name].decode(), str(root / name), None) if name in files else None

    return jinja2.Environment(
        loader=jinja2.FunctionLoader(load),
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
        auto_reload=False,
    )
