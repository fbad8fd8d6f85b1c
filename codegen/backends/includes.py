"""Pastes headers into a source, so that a cache key made of it covers them."""

import hashlib
import json
import re
from collections.abc import Sequence
from pathlib import Path

NOT_CODE = re.compile(
    r"""//[^\n]*|/\*.*?\*/|"(?:\\.|[^"\\\n])*"|'(?:\\.|[^'\\\n])'""", re.DOTALL
)
_INCLUDE = re.compile(r'[ \t]*#[ \t]*include[ \t]*"([^"\n]+)"')
_PRAGMA_ONCE = re.compile(r"^[ \t]*#[ \t]*pragma[ \t]+once\b", re.MULTILINE)
_BY_FULL_PATH = re.compile(r'#[ \t]*include[ \t]*"/')


def with_outside_headers(source: str) -> str:
    """The source, with the headers that a user's template includes by full path."""
    if not _BY_FULL_PATH.search(source):
        return source
    return with_headers(source, Path("unit.cu"), [Path("/")])


def blank(pattern: re.Pattern[str], text: str) -> str:
    return pattern.sub(lambda match: re.sub(r"[^\n]", " ", match[0]), text)


def with_headers(
    text: str, file: Path, folders: Sequence[Path], including: tuple[Path, ...] = ()
) -> str:
    """Headers found in `folders` are pasted. Each line keeps its file and number."""
    name = json.dumps(file.name, ensure_ascii=False)
    lines = [f"#line 1 {name}"]
    code_lines = blank(NOT_CODE, text).split("\n")
    for index, line in enumerate(text.split("\n")):
        include = "#" in code_lines[index] and _INCLUDE.match(line)
        nearest_first = [*(header.parent for header in including[-1:]), *folders]
        paths = [folder / include[1] for folder in nearest_first] if include else []
        header = next((path.resolve() for path in paths if path.is_file()), None)
        if header is None:
            lines.append(line)
            continue
        if header not in including:
            lines.append(_pasted(header, folders, including))
        lines.append(f"#line {index + 2} {name}")
    return "\n".join(lines) + "\n"


def _pasted(header: Path, folders: Sequence[Path], including: tuple[Path, ...]) -> str:
    text, once = _PRAGMA_ONCE.subn("", header.read_text(encoding="utf-8-sig"))
    pasted = with_headers(text, header, folders, (*including, header))
    if not once:
        return pasted
    guard = f"ASCEND_MODEL_ONCE_{hashlib.sha256(text.encode()).hexdigest()[:16]}"
    return f"#ifndef {guard}\n#define {guard}\n{pasted}#endif"
