"""The body of a function, with its comments."""

import ast
import json
import re
from collections import Counter
from collections.abc import Iterator
from types import NoneType
from typing import Any

from codegen.emit.rules.expressions import Expressions, converted
from codegen.emit.rules.source import Source
from codegen.emit.rules.values import SUM, ListOf, Static, Unsupported, type_of

# The status that each exception becomes.
_CODES = {"ValueError": "InvalidArgument", "TypeError": "InvalidDType"}
_CODES |= {"IndexError": "BadIndex", "NotImplementedError": "Unsupported"}
_CODES |= {"NotBuiltError": "NotBuilt"}


class Body(Expressions):
    """A function that may raise returns a Checked value instead."""

    def __init__(self, library: Any, source: Source, node: ast.FunctionDef) -> None:
        super().__init__(library, source.module)
        self.source, self.node, self.may_raise = source, node, False
        self.stores = Counter(_stored(node))
        self._changed = {*_changed_in_place(node)}

    def lines(self, parameters: dict[str, Any], result: Any) -> list[str]:
        self.variables |= parameters
        self.stores.update(parameters.keys())
        self.locals, self._result = set(self.stores), result
        body = self.node.body[ast.get_docstring(self.node) is not None :]
        self._line = body[0].lineno - len(self.source.comments_above(body[0].lineno))
        lines = self._block(body)
        if not self.may_raise or result is not NoneType:
            return lines
        lines += ["  return;"] * (not isinstance(body[-1], ast.Return | ast.Raise))
        return [re.sub(r"^( *return);", r"\1 {};", line) for line in lines]

    def _block(self, body: list[ast.stmt], **variables: Any) -> list[str]:
        outer, self.variables = self.variables, self.variables | variables
        lines: list[str] = []
        for node in body:
            has_gap = bool(lines) and not self.source.lines[self._line - 1].strip()
            lines += [""] * has_gap + self._statement(node)
        self.variables = outer
        return [line and f"  {line}" for line in lines]

    def _statement(self, node: Any) -> list[str]:
        head = getattr(node, "test", None) or getattr(node, "iter", node)
        last, found = head.end_lineno, self.source.comments
        comments = [found[n] for n in range(self._line, last + 1) if n in found]
        beside = f"  {comments.pop()}" if last == node.lineno and last in found else ""
        self._line, self.raising_calls = last + 1, []
        method = getattr(self, f"_on_{type(node).__name__.lower()}", None)
        try:
            if not method or (
                getattr(node, "orelse", False) and type(node) is not ast.If
            ):
                raise Unsupported(f"this `{type(node).__name__}` has no C++ form")
            lines: list[str] = method(node)
        except Unsupported as error:
            raise ValueError(f"{self.module.__file__}:{node.lineno}: {error}") from None
        return comments + [line + beside for line in lines[:1]] + lines[1:]

    def _raises(self, whole: ast.expr | None = None) -> bool:
        """Only a call that is a statement's whole value may raise."""
        calls, self.raising_calls = self.raising_calls, []
        if any(call is not whole for call in calls):
            raise Unsupported("a call that may raise needs a statement of its own")
        self.may_raise |= bool(calls)
        return bool(calls)

    def _on_expr(self, node: Any) -> list[str]:
        if ast.unparse(node).startswith("program.notes.append("):  # only for `explain`
            note = node.value.args[0]
            return [f"// {note.value!s}"] if isinstance(note, ast.Constant) else []
        text = self.code(node.value).text
        return [f"STRIDEGEN_TRY({text});" if self._raises(node.value) else f"{text};"]

    def _on_assign(self, node: ast.Assign) -> list[str]:
        (target, *others), value = node.targets, node.value
        if not others and not isinstance(target, ast.Tuple):
            return [self._assignment(target, value)]
        if others or type(value) is not ast.Tuple or _names(target) & _names(value):
            raise Unsupported("assign these one after another")
        return [*map(self._assignment, target.elts, value.elts)]  # type: ignore[attr-defined]

    def _on_annassign(self, node: ast.AnnAssign) -> list[str]:
        kind = type_of(eval(ast.unparse(node.annotation), vars(self.module)))
        return [self._assignment(node.target, node.value or node.annotation, kind)]

    def _assignment(self, target: ast.expr, value: ast.expr, kind: Any = None) -> str:
        code, name = self.code(value), ast.unparse(target)
        raises = self._raises(value)
        shares = isinstance(value, ast.Name | ast.Attribute | ast.IfExp)
        changes = {name, *_names(value)} & self._changed
        if shares and changes and isinstance(code.type, ListOf):  # C++ would copy it
            raise Unsupported("a list that is changed must be new; use list(...)")
        if isinstance(target, ast.Name) and name not in self.variables:
            kind = kind or code.type
            self.variables = self.variables | {name: kind}
            is_fixed = self.stores[name] == 1 and name not in self._changed
            left = f"{'const ' * is_fixed}{self.library.spell(kind)} {name}"
            is_part = re.fullmatch(r"(this->)?[\w.\[\]]+", code.text) and not changes
            is_steady = is_part and all(self.stores[n] <= 1 for n in _names(value))
            if is_fixed and (is_steady or raises):  # then it needs no copy
                left = "const " + self.library.parameter(name, kind).removeprefix(
                    "const "
                )
        elif isinstance(target, ast.Attribute):
            raise Unsupported("records are frozen; use replace")
        else:
            left, kind, _ = self.code(target)
        right = converted(code, kind).text
        return f"STRIDEGEN_ASSIGN({left}, {right});" if raises else f"{left} = {right};"

    def _on_augassign(self, node: ast.AugAssign) -> list[str]:
        line = self._assignment(
            node.target, ast.BinOp(node.target, node.op, node.value)
        )
        return [re.sub(r"^(\S+) = \1 ([-+*|&]) ", r"\1 \2= ", line)]

    def _on_return(self, node: ast.Return) -> list[str]:
        text = f" {self.value(node.value, self._result).text}" if node.value else ""
        self._raises(node.value)
        return [f"return{text};"]

    def _on_raise(self, node: ast.Raise) -> list[str]:
        if (
            not isinstance(node.exc, ast.Call)
            or ast.unparse(node.exc.func) not in _CODES
        ):
            raise Unsupported(f"raise one of {', '.join(_CODES)} with a message")
        texts = [f"Code::k{_CODES[ast.unparse(node.exc.func)]}"]
        for part in getattr(node.exc.args[0], "values", node.exc.args):
            if isinstance(part, ast.Constant):
                texts += map(json.dumps, re.findall(r".{1,90}(?: |$)", str(part.value)))
            elif getattr(part, "conversion", 0) > -1 or part.format_spec:
                raise Unsupported("a message takes plain values, with no format")
            else:
                texts.append(self.value(part.value).text)
        self._raises()
        self.may_raise = True
        return [f"return refuse({', '.join(texts)});"]

    def _on_continue(self, node: ast.Continue | ast.Break) -> list[str]:
        return [f"{ast.unparse(node)};"]

    _on_break = _on_continue

    def _braced(self, head: str, body: list[ast.stmt], **variables: Any) -> list[str]:
        self._raises()
        return [f"{head} {{", *self._block(body, **variables), "}"]

    def _on_if(self, node: ast.If) -> list[str]:
        lines = self._braced(f"if ({self.test(node.test).text})", node.body)
        rest = self._braced("} else", node.orelse)
        if [type(other) for other in node.orelse] == [ast.If] and rest[1][2:4] == "if":
            rest = [f"}} else {rest[1][2:]}", *(line[2:] for line in rest[2:-1])]
        return lines[:-1] + rest if node.orelse else lines

    def _on_while(self, node: ast.While) -> list[str]:
        return self._braced(f"while ({self.test(node.test).text})", node.body)

    def _on_for(self, node: ast.For) -> list[str]:
        name, over = ast.unparse(node.target), node.iter
        # Python settles what to loop over at the start, and C++ as it goes.
        body = ast.Module(node.body, [])
        moved = {*_stored(body), *_changed_in_place(body)} & {name, *_names(over)}
        if moved or name in self.variables or not name.isidentifier():
            raise Unsupported(
                "a loop takes one new name, and must not change its range"
            )
        text, kind, _ = self.code(over)
        if isinstance(over, ast.Call) and ast.unparse(over.func) == "range":
            ends = [self.value(end, int).at(SUM) for end in over.args]
            first, stop, step = [*["0"][len(ends) - 1 :], *ends, "1"][:3]
            if not re.fullmatch(r"-1|[1-9]\d*", step):
                raise Unsupported("a loop's step is a literal: -1, or a positive one")
            move = {"1": f"++{name}", "-1": f"--{name}"}.get(step, f"{name} += {step}")
            head = f"Int {name} = {first}; {name} {'<>'[step == '-1']} {stop}; {move}"
        elif not isinstance(kind, ListOf):
            raise Unsupported(f"`{ast.unparse(over)}` is not a list or a range")
        elif isinstance(kind.item, Static):  # a ranking of functions
            head = f"auto {name} : {text}"
        else:
            head = f"{self.library.parameter(name, kind.item)} : {text}"
        return self._braced(f"for ({head})", node.body, **{name: kind.item})


def _names(node: ast.AST) -> set[str]:
    return {name.id for name in ast.walk(node) if isinstance(name, ast.Name)}


def _stored(tree: ast.AST) -> Iterator[str]:
    names = (node for node in ast.walk(tree) if isinstance(node, ast.Name))
    return (name.id for name in names if isinstance(name.ctx, ast.Store))


def _changed_in_place(tree: ast.AST) -> Iterator[str]:
    for node in ast.walk(tree):
        match node:
            case ast.Subscript(ctx=ast.Store()) | ast.Attribute(attr="append" | "pop"):
                yield ast.unparse(node.value)
            case ast.AugAssign(value=ast.List()):
                yield ast.unparse(node.target)
