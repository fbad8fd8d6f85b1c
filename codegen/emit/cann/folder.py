"""Writing a project. It becomes the user's own, so nothing is ever overwritten."""

import contextlib
import os
import tempfile
from collections.abc import Mapping
from pathlib import Path

from codegen.emit.files import write_file


def write_project(folder: Path, files: Mapping[str, str]) -> list[str]:
    """Write all that is missing, or nothing. Returns the names of what was written."""
    if folder.is_dir():
        missing = _missing_from(folder, files)
        _add(folder, {name: files[name] for name in missing})
        return missing
    for path in (folder, *folder.parents):
        if os.path.lexists(path) and not path.is_dir():
            raise ValueError(f"{path} is not a folder; choose another --out")
    folder = folder.resolve()
    folder.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=".stridegen-", dir=folder.parent) as beside:
        _add(Path(beside, "project"), files)
        Path(beside, "project").rename(folder)
    return list(files)


def _missing_from(folder: Path, files: Mapping[str, str]) -> list[str]:
    """The folder must be empty, or hold this very project or a part of it."""
    present = [name for name in files if os.path.lexists(folder / name)]
    changed = [name for name in present if not _holds(folder / name, files[name])]
    visible = [path for path in folder.iterdir() if not path.name.startswith(".")]
    if visible and present == changed:
        raise ValueError(
            f"{folder} holds {min(visible).name} and is not this project;"
            " give a new or empty folder as --out"
        )
    if changed:
        raise ValueError(
            f"{folder / changed[0]} differs from what would be written;"
            " export to a new folder, and merge the two"
        )
    return [name for name in files if name not in present]


def _holds(path: Path, text: str) -> bool:
    return path.is_file() and path.read_bytes() == text.encode()


def _add(folder: Path, files: Mapping[str, str]) -> None:
    """New files, which are taken away again if one of them cannot be written."""
    with contextlib.ExitStack() as undo:
        for name, text in files.items():
            for parent in reversed(Path(name).parents):
                if not (folder / parent).is_dir():
                    (folder / parent).mkdir()
                    undo.callback((folder / parent).rmdir)
            undo.callback((folder / name).unlink, missing_ok=True)
            write_file(folder / name, text)
        undo.pop_all()
