"""Proves from a rule's source that it returns False whenever no kernel is found."""

import ast
import functools
import inspect
from collections.abc import Sequence
from typing import Any

from codegen.emit.rules.source import definition_of
from codegen.targets.cuda.launch import launch
from codegen.targets.cuda.ranking import Ranking


def declines(function: Any) -> bool:
    """If all its launches fail. False where that is not plain from its text."""
    return _declines(function, frozenset())


@functools.cache
def _declines(function: Any, callers: frozenset[Any]) -> bool:
    if function is launch or function in callers:  # recursion ends in another return
        return True
    if not inspect.isfunction(function):
        return False
    reader = _Reader(function, callers | {function})
    return all(map(reader.is_false, reader.results(reader.node.body)))


class _Reader:
    def __init__(self, function: Any, callers: frozenset[Any]) -> None:
        self.node, self._names = definition_of(function), function.__globals__
        self._callers = callers

    def results(self, block: Sequence[ast.stmt]) -> list[ast.expr | None]:
        """What the statements may return. A list that ends with None falls through."""
        found: list[ast.expr | None] = []
        for node in block:
            match node:
                case ast.Break() | ast.Continue():
                    break
                case ast.Return(value=value):
                    return [*found, value or ast.Constant(None)]
                case ast.If(test=test) if self.is_false(test):
                    inner = self.results(node.orelse)
                case ast.If(test=ast.UnaryOp(ast.Not(), test)) if self.is_false(test):
                    inner = self.results(node.body)
                case ast.If() | ast.For() | ast.While():
                    inner = [*self.results(node.body), *self.results(node.orelse), None]
                case _:
                    inner = [None]
            found += filter(None, inner)
            if inner[-1] is not None:
                return found
        return [*found, None]

    def is_false(self, node: ast.expr | None) -> bool:
        match node:
            case None | ast.Constant(value=False):
                return True
            case ast.BoolOp(op=ast.And()):
                return any(map(self.is_false, node.values))
            case ast.BoolOp(op=ast.Or()):
                return all(map(self.is_false, node.values))
            case ast.IfExp(body=one, orelse=other):
                return self.is_false(one) and self.is_false(other)
            case ast.Call(func=ast.Name(id=name)):
                return all(_declines(f, self._callers) for f in self._functions(name))
        return False

    def _functions(self, name: str) -> list[Any]:
        """What a name may stand for: a function, or each of a ranking."""
        for loop in ast.walk(self.node):
            if isinstance(loop, ast.For) and ast.unparse(loop.target) == name:
                ranking = self._names.get(ast.unparse(loop.iter))
                return list(ranking) if isinstance(ranking, Ranking) else [None]
        return [self._names.get(name)]
