"""Expressions, with the type of each."""

import ast
import builtins
import dataclasses
import inspect
import json
import math
from abc import ABC, abstractmethod
from collections.abc import Sequence
from enum import Enum
from types import ModuleType, NoneType
from typing import Any, NamedTuple, Protocol

from codegen.emit.rules import values
from codegen.emit.rules.values import Code, ListOf, Maybe, Static, TableOf, Unsupported

_OPERATORS = {
    ast.Add: ("+", values.SUM),
    ast.Sub: ("-", values.SUM),
    ast.Mult: ("*", values.PRODUCT),
    ast.BitAnd: ("&", values.BITS),
    ast.BitOr: ("|", values.BITS),
    ast.LShift: ("<<", values.BITS),
    ast.RShift: (">>", values.BITS),
}
# C++ rounds towards zero, and Python down.
_DIVISIONS = {ast.FloorDiv: "floor_div", ast.Mod: "floor_mod"}
_COMPARISONS = {
    ast.Eq: "==",
    ast.NotEq: "!=",
    ast.Lt: "<",
    ast.LtE: "<=",
    ast.Gt: ">",
    ast.GtE: ">=",
}
# Their C++ forms are in templates/host/numbers.h and list.h.
_BUILT_INS: dict[Any, tuple[str, Any]] = {
    abs: ("std::abs", int),
    all: ("all", bool),
    any: ("any", bool),
    bytes: ("zeros", ListOf(int)),
    int: ("Int", int),
    max: ("max", int),
    min: ("min", int),
    range: ("range", ListOf(int)),
    sum: ("sum", int),
    math.gcd: ("std::gcd", int),
    math.isqrt: ("isqrt", int),
    math.prod: ("product", int),
}


class Signature(NamedTuple):
    name: str
    parameters: dict[str, tuple[Any, Any]]  # each one's type and default
    result: Any
    may_refuse: bool = False


class Definitions(Protocol):
    """Prints whatever an expression names, once."""

    def spell(self, kind: Any) -> str: ...
    def parameter(self, name: str, kind: Any) -> str: ...
    def literal(self, value: Any) -> Code: ...
    def constant(self, module: str, name: str) -> Code: ...
    def function(self, function: Any, owner: type | None) -> Signature: ...
    def constructor(self, record: type) -> Signature: ...
    def attribute(self, owner: Any, name: str) -> Code: ...
    def allow_comparison(self, kind: Any) -> None: ...


class Expressions(ABC):
    def __init__(self, definitions: Definitions, module: ModuleType) -> None:
        self.definitions, self.module = definitions, module
        self.variables: dict[str, Any] = {}
        self.read: set[str] = set()
        self.hidden: set[str] = set()  # names that locals or members take in C++
        self.locals: set[str] = set()

    @abstractmethod
    def note_refusing_call(self, node: ast.Call) -> None: ...

    def code(self, node: ast.expr) -> Code:
        method = getattr(self, f"_{type(node).__name__.lower()}", None)
        if method is None:
            raise Unsupported(f"`{ast.unparse(node)}` has no C++ form")
        code: Code = method(node)
        return code

    def value(self, node: ast.expr) -> Code:
        """An optional value counts as present. mypy checks that it is."""
        code = self.code(node)
        is_optional = isinstance(code.type, Maybe)
        return self.convert(code, code.type.value) if is_optional else code

    def convert(self, code: Code, kind: Any) -> Code:
        if isinstance(code.type, Maybe) and not isinstance(kind, Maybe):
            code = Code(f"*{code.within(values.ATOM)}", code.type.value, values.UNARY)
        allowed = [kind, *([kind.value, NoneType] if isinstance(kind, Maybe) else [])]
        is_empty_list = code.type == ListOf(None) and isinstance(kind, ListOf)
        if code.type not in allowed and not is_empty_list and inspect.isclass(kind):
            raise Unsupported(f"`{code.text}` is not of the type {kind.__name__}")
        return code

    def number(self, node: ast.expr) -> Code:
        return self.convert(self.code(node), int)

    def condition(self, node: ast.expr) -> Code:
        code = self.code(node)
        if isinstance(code.type, ListOf):
            return Code(f"!{code.within(values.ATOM)}.empty()", bool, values.UNARY)
        if isinstance(code.type, Maybe) and code.type.value is not int:
            return Code(f"{code.within(values.ATOM)}.has_value()", bool)
        if code.type not in (bool, int):
            raise Unsupported(f"`{ast.unparse(node)}` is not a condition")
        return code

    def _constant(self, node: ast.Constant) -> Code:
        return self.definitions.literal(node.value)

    def _name(self, node: ast.Name) -> Code:
        if node.id in self.variables:
            self.read.add(node.id)
            if node.id == "self" and "self" not in self.locals:
                return Code("*this", self.variables[node.id], values.UNARY)
            return Code(node.id, self.variables[node.id])
        if node.id in self.locals:
            raise Unsupported(f"{node.id} is assigned only inside a block")
        if node.id in vars(self.module):
            return self.definitions.constant(self.module.__name__, node.id)
        return Code(node.id, Static(getattr(builtins, node.id, None)))

    def _attribute(self, node: ast.Attribute) -> Code:
        return self._member(self.code(node.value), node.attr)

    def _member(self, owner: Code, name: str) -> Code:
        thing = owner.type.thing if isinstance(owner.type, Static) else None
        if isinstance(thing, ModuleType):
            return self.definitions.constant(thing.__name__, name)
        if inspect.isclass(thing) and issubclass(thing, Enum):
            return self.definitions.literal(thing[name])
        kind = thing or (
            owner.type.value if isinstance(owner.type, Maybe) else owner.type
        )
        member = self.definitions.attribute(kind, name)
        if "{}" in member.text:  # it is not spelled as a member
            return member._replace(text=member.text.format(owner.text))
        return member._replace(text=self._access(owner, name) + member.text)

    def _access(self, owner: Code, name: str) -> str:
        if isinstance(owner.type, Static):
            return f"{self.definitions.spell(owner.type.thing)}::"
        if owner.text == "*this":
            return "this->" if name in self.locals else ""
        return owner.within(values.ATOM) + (
            "->" if isinstance(owner.type, Maybe) else "."
        )

    def _subscript(self, node: ast.Subscript) -> Code:
        whole, part = self.code(node.value), node.slice
        text = whole.within(values.ATOM)
        if isinstance(whole.type, TableOf):
            key = self.convert(self.code(part), whole.type.key)
            return Code(f"look_up({text}, {key.text})", whole.type.value)
        if not isinstance(whole.type, ListOf):
            raise Unsupported(f"`{ast.unparse(node.value)}` is not a list or a table")
        if not isinstance(part, ast.Slice):
            return Code(f"{text}[{self.number(part).text}]", whole.type.item)
        if ast.unparse(part) == "::-1":
            return Code(f"{text}.reversed()", whole.type)
        if part.step:
            raise Unsupported("a slice takes no step but for [::-1]")
        ends = [self.number(end).text for end in (part.lower, part.upper) if end]
        method = "between" if len(ends) == 2 else "from" if part.lower else "before"
        return Code(f"{text}.{method}({', '.join(ends)})", whole.type)

    def _list(self, node: ast.List | ast.Tuple) -> Code:
        runs: list[Code | list[Code]] = []
        for item in node.elts:
            if isinstance(item, ast.Starred):
                runs.append(self.code(item.value))
            elif runs and isinstance(runs[-1], list):
                runs[-1].append(self.value(item))
            else:
                runs.append([self.value(item)])
        parts = [self._braced(run) if isinstance(run, list) else run for run in runs]
        if len(parts) <= 1:
            return parts[0] if parts else Code("{}", ListOf(None))
        text = " + ".join(part.within(values.SUM) for part in parts)
        return Code(text, parts[0].type, values.SUM)

    _tuple = _list

    def _braced(self, items: Sequence[Code]) -> Code:
        kind = ListOf(items[0].type)
        texts = ", ".join(self.convert(item, kind.item).text for item in items)
        return Code(f"{self.definitions.spell(kind)}{{{texts}}}", kind)

    def _listcomp(self, node: ast.ListComp | ast.GeneratorExp) -> Code:
        loop, *others = node.generators
        if others or not isinstance(loop.target, ast.Name):
            raise Unsupported("a comprehension takes one `for`, over one name")
        items, name = self.code(loop.iter), loop.target.id
        text = items.within(values.ATOM)
        for test in loop.ifs:
            text += f".where({self._lambda_of(name, items, test, self.condition).text})"
        if ast.unparse(node.elt) == name:
            return Code(text, items.type)
        function = self._lambda_of(name, items, node.elt, self.value)
        return Code(f"{text}.map({function.text})", ListOf(function.type))

    _generatorexp = _listcomp

    def _lambda_of(self, name: str, items: Code, body: ast.expr, read: Any) -> Code:
        outer, self.variables = self.variables, self.variables | {name: items.type.item}
        result = read(body)
        self.variables = outer
        returns = " -> Int" if result.type is int else ""
        head = f"[&]({self.definitions.parameter(name, items.type.item)}){returns}"
        return Code(f"{head} {{ return {result.text}; }}", result.type)

    def _unaryop(self, node: ast.UnaryOp) -> Code:
        if isinstance(node.op, ast.USub):
            operand = self.number(node.operand).within(values.ATOM)
            return Code(f"-{operand}", int, values.UNARY)
        if not isinstance(node.op, ast.Not):
            raise Unsupported(f"`{ast.unparse(node)}` has no C++ form")
        test = self.condition(node.operand)
        if test.binding == values.UNARY and test.text.startswith("!"):
            return Code(test.text[1:], bool)
        return Code(f"!{test.within(values.UNARY)}", bool, values.UNARY)

    def _binop(self, node: ast.BinOp) -> Code:
        left, operator = self.value(node.left), type(node.op)
        if isinstance(left.type, ListOf) and operator in (ast.Add, ast.Mult):
            wanted = left.type if operator is ast.Add else int
            right = self.convert(self.code(node.right), wanted)
        else:
            left, right = self.convert(left, int), self.number(node.right)
        if operator in _DIVISIONS:
            return Code(f"{_DIVISIONS[operator]}({left.text}, {right.text})", int)
        if operator is ast.Pow and left.text == "2":
            left, operator = Code("1", int), ast.LShift
        if operator not in _OPERATORS:
            raise Unsupported(f"`{ast.unparse(node)}` has no C++ form")
        if operator is ast.LShift and isinstance(node.left, ast.Constant):
            left = Code(f"Int({left.text})", int)  # a plain literal has 32 bits
        symbol, binding = _OPERATORS[operator]
        inner = values.UNARY if binding == values.BITS else binding
        text = f"{left.within(inner)} {symbol} {right.within(inner + 1)}"
        return Code(text, left.type, binding)

    def _boolop(self, node: ast.BoolOp) -> Code:
        first = self.code(node.values[0])
        is_or = isinstance(node.op, ast.Or)
        if is_or and isinstance(first.type, Maybe) and first.type.value is not int:
            other = self.code(node.values[1])
            if other.type == first.type.value and len(node.values) == 2:
                return Code(f"{first.text}.value_or({other.text})", other.type)
        tests = [self.condition(value).within(values.COMPARE) for value in node.values]
        if is_or:
            return Code(" || ".join(tests), bool, values.OR)
        return Code(" && ".join(tests), bool, values.AND)

    def _compare(self, node: ast.Compare) -> Code:
        operands = [node.left, *node.comparators]
        tests = [*map(self._comparison, operands, node.ops, operands[1:])]
        if len(tests) == 1:
            return tests[0]
        return Code(
            " && ".join(t.within(values.COMPARE) for t in tests), bool, values.AND
        )

    def _comparison(self, left: ast.expr, operator: ast.cmpop, right: ast.expr) -> Code:
        negation = "!" if isinstance(operator, ast.Is | ast.NotIn) else ""
        binding = values.UNARY if negation else values.ATOM
        if isinstance(operator, ast.Is | ast.IsNot) and ast.unparse(right) == "None":
            optional = self.code(left).within(values.ATOM)
            return Code(f"{negation}{optional}.has_value()", bool, binding)
        if isinstance(operator, ast.In) and isinstance(right, ast.Tuple):
            tests = [self._comparison(left, ast.Eq(), item).text for item in right.elts]
            return Code(" || ".join(tests), bool, values.OR)
        one = self.value(left)
        if isinstance(operator, ast.In | ast.NotIn):
            items = self.code(right).within(values.ATOM)
            return Code(f"{negation}{items}.contains({one.text})", bool, binding)
        other, symbol = self.value(right), _COMPARISONS.get(type(operator))
        is_ordered = one.type is int or symbol in ("==", "!=")
        if not symbol or one.type != other.type or one.type is str or not is_ordered:
            raise Unsupported(f"`{one.text}` and `{other.text}` cannot be so compared")
        self.definitions.allow_comparison(one.type)
        text = f"{one.within(values.SUM)} {symbol} {other.within(values.SUM)}"
        return Code(text, bool, values.COMPARE)

    def _ifexp(self, node: ast.IfExp) -> Code:
        yes, no = self.code(node.body), self.code(node.orelse)
        kind = no.type if yes.type is NoneType else yes.type
        if NoneType in (yes.type, no.type) and not isinstance(kind, Maybe):
            kind = Maybe(kind)
            yes, no = (
                (
                    Code(f"std::optional({side.text})", kind)
                    if side.type == kind.value
                    else side
                )
                for side in (yes, no)
            )
        test = self.condition(node.test).within(values.OR)
        sides = (self.convert(side, kind).within(values.OR) for side in (yes, no))
        return Code(f"{test} ? {' : '.join(sides)}", kind, values.CHOICE)

    def _call(self, node: ast.Call) -> Code:
        if not isinstance(node.func, ast.Attribute):
            return self._call_of(self.code(node.func), node)
        owner, name = self.code(node.func.value), node.func.attr
        thing = owner.type.thing if isinstance(owner.type, Static) else None
        if isinstance(thing, ModuleType):
            return self._call_of(self._member(owner, name), node)
        if name == "_replace":
            return self._replaced(owner, node)
        if owner.type is int and name == "bit_length":
            return Code(f"bit_length({owner.text})", int)
        if isinstance(owner.type, ListOf):
            results = {"append": NoneType, "pop": owner.type.item, "index": int}
            if name not in results or len(node.args) != 1:
                raise Unsupported("a list has append(item), pop(at) and index(item)")
            text = (
                f"{owner.within(values.ATOM)}.{name}({self.value(node.args[0]).text})"
            )
            return Code(text, results[name])
        kind = thing or (
            owner.type.value if isinstance(owner.type, Maybe) else owner.type
        )
        signature = self.definitions.function(getattr(kind, name), kind)
        if "self" in signature.parameters:  # it is printed as a free function
            return self._applied("", signature, node, [node.func.value, *node.args])
        return self._applied(self._access(owner, name), signature, node, node.args)

    def _call_of(self, callee: Code, node: ast.Call) -> Code:
        if not isinstance(callee.type, Static):
            raise Unsupported(f"`{ast.unparse(node.func)}` is not a function")
        thing, first = callee.type.thing, node.args[:1]
        if thing is dataclasses.replace:
            return self._replaced(self.value(*first), node)
        if thing in (list, tuple) or (
            inspect.isclass(thing) and issubclass(thing, Enum)
        ):
            return self.code(*first)
        if thing is len:
            return Code(f"{self.code(*first).within(values.ATOM)}.size()", int)
        if thing is sorted and [ast.unparse(k)[:11] for k in node.keywords] == [
            "key=lambda "
        ]:
            items, key = self.code(*first), node.keywords[0].value
            assert isinstance(key, ast.Lambda)
            by = self._lambda_of(key.args.args[0].arg, items, key.body, self.value)
            return Code(f"{items.within(values.ATOM)}.sorted_by({by.text})", items.type)
        if thing in _BUILT_INS and not node.keywords:
            name, kind = _BUILT_INS[thing]
            arguments = ", ".join(self.value(argument).text for argument in node.args)
            return Code(f"{self._unhidden(name)}({arguments})", kind)
        if inspect.isclass(thing):
            signature = self.definitions.constructor(thing)
            arguments = ", ".join(self._arguments(signature, node, node.args))
            return Code(f"{signature.name}{{{arguments}}}", thing)
        signature = self.definitions.function(thing, None)
        if callee.text in self.variables:  # one of a ranking
            signature = signature._replace(name=callee.text)
        else:
            signature = signature._replace(name=self._unhidden(signature.name))
        return self._applied("", signature, node, node.args)

    def _unhidden(self, name: str) -> str:
        return f"host::{name}" if name in self.hidden else name

    def _applied(
        self, prefix: str, signature: Signature, node: ast.Call, given: list[ast.expr]
    ) -> Code:
        if signature.may_refuse:
            self.note_refusing_call(node)
        arguments = ", ".join(self._arguments(signature, node, given))
        return Code(f"{prefix}{signature.name}({arguments})", signature.result)

    def _arguments(
        self, signature: Signature, node: ast.Call, given: list[ast.expr]
    ) -> list[str]:
        """In order, labelled where Python names them. Last defaults are left out."""
        named = dict(zip(signature.parameters, given, strict=False))
        named |= {str(keyword.arg): keyword.value for keyword in node.keywords}
        if (
            len(given) > len(signature.parameters)
            or named.keys() - signature.parameters
        ):
            raise Unsupported(f"{signature.name} does not take these arguments")
        texts: list[str] = []
        for name, (kind, default) in signature.parameters.items():
            if not named:
                break
            argument = named.pop(name, None)
            code = (
                self.code(argument) if argument else self.definitions.literal(default)
            )
            text = self.convert(code, kind).text
            if kind and isinstance(argument, ast.List) and code.binding == values.ATOM:
                text = text.removeprefix(self.definitions.spell(kind))
            is_plain = len(texts) < len(given) or text.removesuffix("()").endswith(name)
            texts.append(text if is_plain else f"/*{name}=*/{text}")
        return texts

    def _replaced(self, record: Code, node: ast.Call) -> Code:
        parts = [record.text]
        for keyword in node.keywords:
            field = self.definitions.attribute(record.type, str(keyword.arg))
            parts.append(f"&{self.definitions.spell(record.type)}::{field.text}")
            parts.append(self.convert(self.code(keyword.value), field.type).text)
        return Code(f"replace({', '.join(parts)})", record.type)


def quoted(text: str) -> str:
    return json.dumps(text)
