"""Writing a file so that it is whole or absent."""

import os
from pathlib import Path


def write_file(path: Path, content: str | bytes) -> None:
    """Replace the file in one step: it is never seen half written."""
    data = content.encode() if isinstance(content, str) else content
    path.parent.mkdir(parents=True, exist_ok=True)
    whole = path.with_name(f".{path.name}.stridegen-new")
    whole.unlink(missing_ok=True)
    try:
        try:
            _write_then_name(whole, data)
        except (AttributeError, OSError):  # not Linux, or a file system without it
            whole.write_bytes(data)
        whole.replace(path)
    finally:
        whole.unlink(missing_ok=True)


def write_named_file(path: Path, text: str) -> None:
    """Write where the user said, which may be a link, a pipe or a terminal."""
    if path.exists() and not path.is_file():
        path.write_text(text, encoding="utf-8")
    else:
        write_file(path.resolve(), text)


def _write_then_name(path: Path, data: bytes) -> None:
    """The file has no name until it is finished, so a kill leaves no part behind."""
    with open(os.open(path.parent, os.O_TMPFILE | os.O_WRONLY, 0o666), "wb") as file:
        file.write(data)
        file.flush()
        # A descriptor as an argument makes Python follow the link in /proc.
        os.link(f"/proc/self/fd/{file.fileno()}", path, src_dir_fd=file.fileno())
