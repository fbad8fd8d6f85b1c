"""The body of a function, with its comments."""

import ast
import inspect
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from types import NoneType
from typing import Any

from codegen.emit.rules import values
from codegen.emit.rules.expressions import Definitions, Expressions, quoted
from codegen.emit.rules.source import Source
from codegen.emit.rules.values import Code, ListOf, RuleError, Static, Unsupported

# The status that each exception becomes.
_CODES = {
    "ValueError": "kInvalidArgument",
    "TypeError": "kInvalidDType",
    "IndexError": "kBadIndex",
    "NotImplementedError": "kUnsupported",
    "NotBuiltError": "kNotBuilt",
}
_PLAIN_RETURN = "return\0;"  # whether it returns a status is known only at the end


class Body(Expressions):
    """A function that may raise returns a Checked value instead."""

    def __init__(
        self, definitions: Definitions, source: Source, node: ast.FunctionDef
    ) -> None:
        super().__init__(definitions, source.module)
        self.source, self.node = source, node
        self.may_refuse = False
        self._result: Any = None
        self._whole_value: ast.expr | None = None  # where a call may refuse
        self._refused = False
        self._line = node.lineno
        self._stores = Counter(_stored(node.body))
        self._changed = set(_changed_in_place(node.body))
        self.locals = {*self._stores, *(a.arg for a in node.args.args[1:])}
        self.hidden = set(self.locals)

    def lines(self, parameters: dict[str, Any], result: Any) -> list[str]:
        self.variables |= parameters
        self.locals |= parameters.keys()
        self.hidden |= parameters.keys()
        self._result = result
        body = self.node.body[ast.get_docstring(self.node) is not None :]
        self._line = body[0].lineno - len(self.source.comments_above(body[0].lineno))
        lines = self._block(body)
        ends = isinstance(body[-1], ast.Return | ast.Raise)
        if self.may_refuse and result is NoneType and not ends:
            lines.append("  return {};")
        plain = "return {};" if self.may_refuse else "return;"
        return [line.replace(_PLAIN_RETURN, plain) for line in lines]

    def declared_parameter(self, name: str, kind: Any) -> str:
        if name in self._stores:
            return f"{self.definitions.spell(kind)} {name}"
        return self.definitions.parameter(
            name if name in self.read else f"/*{name}*/", kind
        )

    def note_refusing_call(self, node: ast.Call) -> None:
        if node is not self._whole_value:
            raise Unsupported(
                f"`{ast.unparse(node.func)}` may raise; give it a statement of its own"
            )
        self.may_refuse = self._refused = True

    def _whole(self, node: ast.expr) -> tuple[Code, bool]:
        """The code, and whether it is a call that may refuse."""
        self._whole_value, self._refused = node, False
        return self.code(node), self._refused

    def _block(self, body: Sequence[ast.stmt], **variables: Any) -> list[str]:
        outer, self.variables = self.variables, self.variables | variables
        lines: list[str] = []
        for node in body:
            has_gap = lines and not self.source.lines[self._line - 1].strip()
            lines += [""] * bool(has_gap) + self._commented(node)
        self.variables = outer
        return [line and f"  {line}" for line in lines]

    def _commented(self, node: Any) -> list[str]:
        last = _head_of(node).end_lineno or node.lineno
        found = self.source.comments
        comments = [found[n] for n in range(self._line, last + 1) if n in found]
        beside = comments.pop() if last == node.lineno and last in found else ""
        self._line = last + 1
        try:
            method = getattr(self, f"_on_{type(node).__name__.lower()}", None)
            if method is None:
                raise Unsupported(
                    f"`{type(node).__name__}` is not a statement of rules"
                )
            lines: list[str] = method(node)
        except Unsupported as error:
            place = f"{inspect.getfile(self.module)}:{node.lineno}"
            raise RuleError(f"{place}: {error}") from None
        if beside and lines:
            lines[0] += f"  {beside}"
        return comments + lines

    def _on_expr(self, node: ast.Expr) -> list[str]:
        if ast.unparse(node).startswith("program.notes.append("):  # only for `explain`
            note = node.value.args[0]  # type: ignore[attr-defined]
            return [f"// {note.value}"] if isinstance(note, ast.Constant) else []
        code, may_refuse = self._whole(node.value)
        return [f"STRIDEGEN_TRY({code.text});" if may_refuse else f"{code.text};"]

    def _on_assign(self, node: ast.Assign) -> list[str]:
        target, value = node.targets[0], node.value
        if len(node.targets) == 1 and not isinstance(target, ast.Tuple):
            return [self._assignment(target, value)]
        if not isinstance(target, ast.Tuple) or not isinstance(value, ast.Tuple):
            raise Unsupported("assign one value to each name")
        if _names_in(target) & _names_in(value):
            raise Unsupported("assign these one after another")
        return [*map(self._assignment, target.elts, value.elts)]

    def _on_annassign(self, node: ast.AnnAssign) -> list[str]:
        if node.value is None:
            raise Unsupported("give the variable a value")
        kind = values.type_of(eval(ast.unparse(node.annotation), vars(self.module)))
        return [self._assignment(node.target, node.value, kind)]

    def _assignment(self, target: ast.expr, value: ast.expr, kind: Any = None) -> str:
        code, may_refuse = self._whole(value)
        is_new = isinstance(target, ast.Name) and target.id not in self.variables
        if isinstance(target, ast.Attribute):
            raise Unsupported("records are frozen; use replace")
        # Python would share such a list, where C++ copies it.
        shares = isinstance(value, ast.Name | ast.Attribute | ast.IfExp)
        if isinstance(code.type, ListOf) and shares:
            if {ast.unparse(target), ast.unparse(value)} & self._changed:
                raise Unsupported("a list that is changed must be new; use list(...)")
        if is_new:
            name, kind = ast.unparse(target), kind or code.type
            self.variables = self.variables | {name: kind}
            is_fixed = self._stores[name] == 1 and name not in self._changed
            left = f"{'const ' * is_fixed}{self.definitions.spell(kind)} {name}"
            # A part of what never changes needs no copy.
            is_part = re.fullmatch(r"[\w.]+", code.text) and not self._varies(value)
            if is_fixed and (is_part or may_refuse) and kind not in (int, bool):
                left = self.definitions.parameter(name, kind)
        else:
            left, kind, _ = self.code(target)
        right = self.convert(code, kind).text
        if may_refuse:
            return f"STRIDEGEN_ASSIGN({left}, {right});"
        return f"{left};" if is_new and right == "{}" else f"{left} = {right};"

    def _varies(self, node: ast.expr) -> bool:
        names = _names_in(node)
        given = {argument.arg for argument in self.node.args.args}
        return any(self._stores[name] + (name in given) > 1 for name in names)

    def _on_augassign(self, node: ast.AugAssign) -> list[str]:
        target = self.code(node.target).text
        value = self.code(ast.BinOp(node.target, node.op, node.value)).text
        short = re.fullmatch(rf"{re.escape(target)} ([-+*|&]) .*", value)
        if short:
            return [f"{target} {short[1]}= {self.value(node.value).text};"]
        return [f"{target} = {value};"]

    def _on_return(self, node: ast.Return) -> list[str]:
        if node.value is None:
            return [_PLAIN_RETURN]
        code, _ = self._whole(node.value)
        return [f"return {self.convert(code, self._result).text};"]

    def _on_raise(self, node: ast.Raise) -> list[str]:
        error = node.exc
        if not isinstance(error, ast.Call) or ast.unparse(error.func) not in _CODES:
            raise Unsupported(f"raise one of {', '.join(_CODES)} with a message")
        self.may_refuse, message = True, error.args[0]
        parts = message.values if isinstance(message, ast.JoinedStr) else [message]
        texts = ", ".join(text for part in parts for text in self._message(part))
        return [f"return refuse(Code::{_CODES[ast.unparse(error.func)]}, {texts});"]

    def _message(self, part: ast.expr) -> list[str]:
        if isinstance(part, ast.Constant):
            return [*map(quoted, re.findall(r".{1,90}(?: |$)", str(part.value)))]
        if (
            not isinstance(part, ast.FormattedValue)
            or part.format_spec
            or part.conversion > 0
        ):
            raise Unsupported("a message takes plain values, with no format")
        code = self.value(part.value)
        if (
            inspect.isclass(code.type)
            and issubclass(code.type, str)
            and code.type is not str
        ):
            return [f"{self.definitions.function(code.type, None).name}({code.text})"]
        return [code.text]

    def _on_continue(self, node: ast.Continue) -> list[str]:
        return ["continue;"]

    def _on_break(self, node: ast.Break) -> list[str]:
        return ["break;"]

    def _on_if(self, node: ast.If) -> list[str]:
        head, body = f"if ({self.condition(node.test).text})", self._block(node.body)
        if not node.orelse:
            return _braced(head, body)
        if len(node.orelse) == 1 and isinstance(node.orelse[0], ast.If):
            rest = self._commented(node.orelse[0])
            start = next(n for n, line in enumerate(rest) if line.startswith("if"))
            if not rest[-1] == "}":  # a short form, which an `else` would obscure
                test, action = rest[start].split(") \0")
                rest[start:] = [f"{test}) {{", f"  {action}", "}"]
            others = [f"}} else {rest[start]}", *(f"  {c}" for c in rest[:start])]
            return [f"{head} {{", *body, *others, *rest[start + 1 :]]
        return [f"{head} {{", *body, "} else {", *self._block(node.orelse), "}"]

    def _on_while(self, node: ast.While) -> list[str]:
        if node.orelse:
            raise Unsupported("a loop takes no `else`")
        return _braced(
            f"while ({self.condition(node.test).text})", self._block(node.body)
        )

    def _on_for(self, node: ast.For) -> list[str]:
        if node.orelse or not isinstance(node.target, ast.Name):
            raise Unsupported("a loop takes one name, and no `else`")
        name, over = node.target.id, node.iter
        # Python settles what to loop over at the start, and C++ as it goes.
        moved = {*_stored(node.body), *_changed_in_place(node.body)}
        if name in self.variables or moved & {name, *_names_in(over)}:
            raise Unsupported("a loop needs a new name, and must not change its range")
        if isinstance(over, ast.Call) and ast.unparse(over.func) == "range":
            head, kind = self._counting(name, over.args), int
        elif isinstance((items := self.code(over)).type, ListOf):
            kind = items.type.item
            is_ranking = isinstance(kind, Static)
            variable = (
                f"auto {name}" if is_ranking else self.definitions.parameter(name, kind)
            )
            head = f"{variable} : {items.text}"
        else:
            raise Unsupported(f"`{ast.unparse(over)}` is not a list or a range")
        return _braced(f"for ({head})", self._block(node.body, **{name: kind}))

    def _counting(self, name: str, arguments: Sequence[ast.expr]) -> str:
        first, stop, *step = [*["0"][len(arguments) - 1 :]] + [
            self.number(argument).within(values.SUM) for argument in arguments
        ]
        if step and not isinstance(arguments[2], ast.Constant) and step != ["-1"]:
            raise Unsupported("a loop's step is a literal: -1, or a positive one")
        if step == ["-1"]:
            return f"Int {name} = {first}; {name} > {stop}; --{name}"
        advance = f"{name} += {step[0]}" if step else f"++{name}"
        return f"Int {name} = {first}; {name} < {stop}; {advance}"


def _braced(head: str, body: list[str]) -> list[str]:
    """A short body of one statement stays on the line, after a mark that is dropped."""
    if len(body) == 1 and "\0" not in body[0].replace(_PLAIN_RETURN, ""):
        if len(head + body[0]) < 112 and not re.search("//|ASSIGN", body[0]):
            return [f"{head} \0{body[0].strip()}"]
    return [f"{head} {{", *body, "}"]


def _head_of(node: ast.stmt) -> ast.stmt | ast.expr:
    return getattr(node, "test", None) or getattr(node, "iter", None) or node


def _nodes(body: Iterable[ast.AST]) -> Iterator[ast.AST]:
    return (node for statement in body for node in ast.walk(statement))


def _names_in(node: ast.AST) -> set[str]:
    return {name.id for name in ast.walk(node) if isinstance(name, ast.Name)}


def _stored(body: Sequence[ast.stmt]) -> Iterator[str]:
    for node in _nodes(body):
        if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store):
            yield node.id


def _changed_in_place(body: Sequence[ast.stmt]) -> Iterator[str]:
    for node in _nodes(body):
        stores = isinstance(node, ast.Subscript) and isinstance(node.ctx, ast.Store)
        if stores or (
            isinstance(node, ast.Attribute) and node.attr in ("append", "pop")
        ):
            yield ast.unparse(node.value)  # type: ignore[attr-defined]
        elif isinstance(node, ast.AugAssign) and isinstance(node.value, ast.List):
            yield ast.unparse(node.target)
