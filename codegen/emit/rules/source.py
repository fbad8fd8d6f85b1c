"""A module's syntax tree, with the comments that the tree leaves out."""

import ast
import functools
import importlib
import inspect
import io
import tokenize
from types import ModuleType
from typing import Any


class Source:
    def __init__(self, module: ModuleType) -> None:
        text = inspect.getsource(module)
        self.module, self.lines, self.tree = module, text.splitlines(), ast.parse(text)
        self.comments = {
            token.start[0]: "//" + token.string[1:]
            for token in tokenize.generate_tokens(io.StringIO(text).readline)
            if token.type == tokenize.COMMENT and "type: ignore" not in token.string
        }

    def comments_above(self, line: int) -> list[str]:
        first = line
        while self.lines[first - 2].lstrip().startswith("#"):
            first -= 1
        return [self.comments[number] for number in range(first, line)]

    def commented(self, text: str, line: int) -> list[str]:
        """A line of C++, with the comments above and beside that line of Python."""
        beside = f"  {self.comments[line]}" if line in self.comments else ""
        return [*self.comments_above(line), text + beside]


@functools.cache
def source_of(module: str) -> Source:
    return Source(importlib.import_module(module))


def definition_of(thing: Any) -> Any:
    """The node of a function, a method or a class."""
    node: Any = source_of(thing.__module__).tree
    for name in thing.__qualname__.split("."):
        node = next(n for n in node.body if getattr(n, "name", None) == name)
    return node


def member(record: type, name: str, text: str) -> list[str]:
    """A member's line, with the comments of the nearest class that declares it."""
    found = ((b, _assignment(definition_of(b).body, name)) for b in record.__mro__)
    base, node = next((base, node) for base, node in found if node)
    return source_of(base.__module__).commented(text, node.lineno)


def _assignment(body: list[ast.stmt], name: str) -> Any:
    for node in body:
        target = node.targets[0] if isinstance(node, ast.Assign) else None
        target = node.target if isinstance(node, ast.AnnAssign) else target
        if isinstance(target, ast.Name) and target.id == name:
            return node
    return None


def origin_of(module: str, name: str) -> tuple[Source, Any]:
    """Where a module's constant is assigned, through any imports."""
    source = source_of(module)
    for node in source.tree.body:
        if isinstance(node, ast.ImportFrom) and name in (n.name for n in node.names):
            return origin_of(str(node.module), name)
    return source, _assignment(source.tree.body, name)


def docstring_of(node: Any) -> list[str]:
    text = ast.get_docstring(node) or ""
    return [f"// {line}".rstrip() for line in text.splitlines()]
