"""Lays C++ out for readers: short blocks are joined, and long lines broken."""

import re

WIDTH = 120
# Strings and comments come first, so that nothing inside them counts.
_TOKEN = re.compile(r'"(?:\\.|[^"\\])*"|/\*.*?\*/|[(){}\[\]]|, | \|\| | && | [?:+] |;')
_ONE_STATEMENT = re.compile(r"^( *)(\w.*) \{\n\1  (.*;)\n\1\}$", re.MULTILINE)
_SEPARATORS = ([", "], [" ? ", " : "], [" || "], [" && "], [" + "])


def formatted(text: str) -> str:
    text = _ONE_STATEMENT.sub(_joined, text)
    return "".join(f"{part}\n" for line in text.splitlines() for part in _wrapped(line))


def _joined(block: re.Match[str]) -> str:
    indent, head, statement = block.groups()
    is_function = not head.startswith(("if (", "for (", "while ("))
    line = indent + (
        f"{head} {{ {statement} }}" if is_function else f"{head} {statement}"
    )
    return line if len(line) <= WIDTH else block[0]


def _wrapped(line: str) -> list[str]:
    if len(line) <= WIDTH or line.lstrip().startswith("//"):
        return [line]
    text = line.lstrip()
    indent = line[: -len(text)]
    code, slashes, comment = text.rpartition("  //")
    if slashes:
        return [f"{indent}//{comment}", *_wrapped(indent + code)]
    parts, groups = _split(text)
    if len(parts) > 1:
        return _filled(indent, indent + "    ", parts)
    if not groups:
        return [line]
    start, end = max(groups, key=lambda group: group[1] - group[0])
    head, inner = text[: start + 1], indent + "    "
    parts, _ = _split(text[start + 1 : end])
    parts[-1] += text[end:]
    if head.endswith(("if (", "for (", "while (")):
        return _filled(indent, inner, [head + parts[0], *parts[1:]])
    return [indent + head, *_filled(inner, inner, parts)]


def _split(text: str) -> tuple[list[str], list[tuple[int, int]]]:
    """The parts between the loosest separators, and the outermost pairs of brackets."""
    opened, groups, found = [], [], []
    for token in _TOKEN.finditer(text):
        if token[0] in "({[":
            opened.append(token.start())
        elif token[0] in ")}]" and opened:
            start = opened.pop()
            groups += [] if opened else [(start, token.start())]
        elif not opened:
            found.append(token)
    for separators in _SEPARATORS:
        if cuts := [token.end() for token in found if token[0] in separators]:
            ends = zip([0, *cuts], [*cuts, len(text)], strict=True)
            return [text[start:end].rstrip() for start, end in ends], groups
    return [text], groups


def _filled(first: str, later: str, parts: list[str]) -> list[str]:
    """As many parts to a line as fit, but one to a line where they are labelled."""
    lines = [first + parts[0]]
    is_table = len(first + " ".join(parts)) > WIDTH and "=*/" in "".join(parts)
    for part in parts[1:]:
        if is_table or len(lines[-1]) + len(part) >= WIDTH:
            lines.append(later + part)
        else:
            lines[-1] += " " + part
    return [short for line in lines for short in _wrapped(line)]
