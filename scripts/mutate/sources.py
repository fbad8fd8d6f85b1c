"""The lines of both targets' templates and device headers that a CPU build compiles."""

import re
from collections.abc import Iterator
from pathlib import Path

# Only signatures, banners and host code.
_NOT_DEVICE_CODE = re.compile(r"shim.*|(export|file|kernel|macros|params|structs)\.j2")
_JINJA = re.compile(r'\{\{.*?\}\}(?!")|\{%.*?%\}|\{#.*?#\}', re.DOTALL)
# The checks are the shim's own hooks, and are empty on a GPU.
_NOT_CODE = re.compile(r"(//|static_assert|STRIDEGEN_CHECK).*")
_FOR_GPU = re.compile(
    r"#if.*(__CUDA(_ARCH|CC)__|STRIDEGEN_(VECTOR_ATOMICS|HAS_FLOAT8))"
)


def device_files(templates: Path) -> list[str]:
    patterns = "cuda/*.j2", "ascend/*.j2", "include/stridegen/**/*.h"
    paths = [path for pattern in patterns for path in templates.glob(pattern)]
    return sorted(
        path.relative_to(templates).as_posix()
        for path in paths
        if not _NOT_DEVICE_CODE.fullmatch(path.name)
    )


def code_lines(text: str, is_template: bool) -> Iterator[tuple[int, str]]:
    """Numbered lines, with Jinja and comments blanked so that columns stay put."""
    if is_template:
        text = _JINJA.sub(_blank, text)
    for_gpu: list[bool] = []  # for each open #if
    continues = False
    for number, line in enumerate(text.split("\n"), start=1):
        if line.startswith("#if"):
            for_gpu.append(bool(_FOR_GPU.match(line)))
        elif line.startswith("#else"):
            for_gpu[-1] = False
        elif line.startswith("#endif"):
            for_gpu.pop()
        elif not (line.startswith("#") or continues or any(for_gpu)):
            yield number, _NOT_CODE.sub(_blank, line)
        continues = line.endswith("\\")


def _blank(match: re.Match[str]) -> str:
    """What Jinja substitutes still counts as an operand."""
    return re.sub(".", "_" if match[0].startswith("{{") else " ", match[0])
