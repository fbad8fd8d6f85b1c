"""Expressions, with the type of each."""

import ast
import builtins
import dataclasses
import math
from enum import EnumType
from types import ModuleType, NoneType
from typing import Any

from codegen.emit.rules.values import (
    AND,
    ATOM,
    BITS,
    CHOICE,
    COMPARE,
    OR,
    PRODUCT,
    SUM,
    UNARY,
    Code,
    ListOf,
    Maybe,
    Signature,
    Static,
    TableOf,
    Unsupported,
    present,
)

_ARITHMETIC = {ast.Add: ("+", SUM), ast.Sub: ("-", SUM), ast.Mult: ("*", PRODUCT)}
_BITWISE = {ast.BitAnd: "&", ast.BitOr: "|", ast.LShift: "<<", ast.RShift: ">>"}
_OPERATORS: dict[type, Any] = _ARITHMETIC | {k: (v, BITS) for k, v in _BITWISE.items()}
# C++ rounds towards zero, and Python down.
_DIVISIONS: dict[type, str] = {ast.FloorDiv: "floor_div", ast.Mod: "floor_mod"}
_EQUALITIES: dict[type, str] = {ast.Eq: "==", ast.NotEq: "!="}
_ORDERS: dict[type, str] = {ast.Lt: "<", ast.LtE: "<=", ast.Gt: ">", ast.GtE: ">="}
# Their C++ forms are in templates/host/numbers.h and list.h.
_BUILT_INS: dict[Any, str] = {f: f.__name__ for f in (all, any, max, min, range, sum)}
_BUILT_INS |= {abs: "std::abs", bytes: "zeros", int: "Int", math.gcd: "std::gcd"}
_BUILT_INS |= {math.isqrt: "isqrt", math.prod: "product"}
_RESULTS = {all: bool, any: bool, bytes: ListOf(int), range: ListOf(int)}


class Expressions:
    def __init__(self, library: Any, module: ModuleType) -> None:
        self.library, self.module = library, module  # it prints what is named here
        self.variables: dict[str, Any] = {}  # the types of those in scope
        self.locals: set[str] = set()
        self.members: set[str] = set()  # which hide functions in C++, as locals do
        self.raising_calls: list[ast.Call] = []

    def code(self, node: ast.expr) -> Code:
        method = getattr(self, f"_{type(node).__name__.lower()}", None)
        if not (code := method and method(node)):
            raise Unsupported(f"`{ast.unparse(node)}` has no C++ form")
        return Code(*code)

    def value(self, node: ast.expr, kind: Any = None) -> Code:
        """An optional value counts as present. mypy checks that it is."""
        code = self.code(node)
        return converted(code, kind or present(code.type))

    def test(self, node: ast.expr) -> Code:
        code = self.code(node)
        if isinstance(code.type, ListOf):
            return Code(f"!{code.at()}.empty()", bool, UNARY)
        if isinstance(code.type, Maybe) and code.type.value is not int:
            return Code(f"{code.at()}.has_value()", bool)
        return code if code.type is int else converted(code, bool)

    def _constant(self, node: ast.Constant) -> Any:
        return self.library.literal(node.value)

    def _name(self, node: ast.Name) -> Any:
        if node.id == "self" and "self" not in self.locals:
            return Code("*this", self.variables["self"], UNARY)
        if node.id in self.variables:
            return Code(node.id, self.variables[node.id])
        if node.id in self.locals:
            raise Unsupported(f"{node.id} is assigned only inside a block")
        if node.id in vars(self.module):
            return self.library.constant(self.module, node.id)
        return Code(node.id, Static(getattr(builtins, node.id, None)))

    def _attribute(self, node: ast.Attribute) -> Any:
        owner = self.code(node.value)
        thing = _thing(owner)
        if isinstance(thing, ModuleType):
            return self.library.constant(thing, node.attr)
        if isinstance(thing, EnumType):
            return self.library.literal(thing[node.attr])
        text, kind, _ = self.library.attribute(thing or present(owner.type), node.attr)
        if "{}" in text:  # it is not spelled as a member
            return Code(text.format(converted(owner, present(owner.type)).text), kind)
        return Code(self._access(owner, node.attr) + text, kind)

    def _access(self, owner: Code, name: str) -> str:
        if thing := _thing(owner):
            return f"{self.library.spell(thing)}::"
        if owner.text == "*this":
            return "this->" if name in self.locals else ""
        return owner.at() + ("->" if isinstance(owner.type, Maybe) else ".")

    def _subscript(self, node: ast.Subscript) -> Code | None:
        whole, part = self.code(node.value), node.slice
        if isinstance(whole.type, TableOf):
            text = f"look_up({whole.text}, {self.value(part).text})"
            return Code(text, whole.type.value)
        if not isinstance(whole.type, ListOf):
            return None
        if not isinstance(part, ast.Slice):
            return Code(f"{whole.at()}[{self.value(part, int).text}]", whole.type.item)
        if ast.unparse(part) == "::-1":
            return Code(f"{whole.at()}.reversed()", whole.type)
        ends = [self.value(end, int).text for end in (part.lower, part.upper) if end]
        method = "between" if len(ends) == 2 else "from" if part.lower else "before"
        text = f"{whole.at()}.{method}({', '.join(ends)})"
        return None if part.step or not ends else Code(text, whole.type)

    def _list(self, node: ast.List | ast.Tuple) -> Code:
        parts: list[Code] = []
        starts_run = True
        for item in node.elts:
            if isinstance(item, ast.Starred):
                parts.append(self.code(item.value))
            elif starts_run:
                text, kind, _ = self.value(item)
                kind = ListOf(kind)
                parts.append(Code(f"{self.library.spell(kind)}{{{text}}}", kind))
            else:
                text = self.value(item, parts[-1].type.item).text
                parts[-1] = Code(f"{parts[-1].text[:-1]}, {text}}}", parts[-1].type)
            starts_run = isinstance(item, ast.Starred)
        if len(parts) <= 1:
            return parts[0] if parts else Code("{}", ListOf(None))
        return Code(" + ".join(part.at(SUM) for part in parts), parts[0].type, SUM)

    def _listcomp(self, node: ast.ListComp | ast.GeneratorExp) -> Code | None:
        loop, *others = node.generators
        if others or not isinstance(loop.target, ast.Name):
            return None
        items, name = self.code(loop.iter), loop.target.id
        tests = (self._function(name, items, test, self.test) for test in loop.ifs)
        text = items.at() + "".join(f".where({test.text})" for test in tests)
        if ast.unparse(node.elt) == name:
            return Code(text, items.type)
        each = self._function(name, items, node.elt, self.value)
        return Code(f"{text}.map({each.text})", ListOf(each.type, items.type.is_many))

    _tuple, _generatorexp = _list, _listcomp

    def _function(self, name: str, items: Code, body: ast.expr, read: Any) -> Code:
        outer, self.variables = self.variables, self.variables | {name: items.type.item}
        text, kind, _ = read(body)
        self.variables = outer
        head = f"[&]({self.library.parameter(name, items.type.item)})"
        return Code(f"{head}{' -> Int' * (kind is int)} {{ return {text}; }}", kind)

    def _unaryop(self, node: ast.UnaryOp) -> Code | None:
        if isinstance(node.op, ast.USub):
            return Code(f"-{self.value(node.operand, int).at()}", int, UNARY)
        return _negated(self.test(node.operand)) if type(node.op) is ast.Not else None

    def _binop(self, node: ast.BinOp) -> Code | None:
        left, operator = self.value(node.left), type(node.op)
        if not (isinstance(left.type, ListOf) and operator in (ast.Add, ast.Mult)):
            left = converted(left, int)
        right = self.value(node.right, left.type if operator is ast.Add else int)
        if operator in _DIVISIONS:
            return Code(f"{_DIVISIONS[operator]}({left.text}, {right.text})", int)
        if operator is ast.Pow and left.text == "2":
            left, operator = Code("1", int), ast.LShift
        if operator is ast.LShift and left.text.isdecimal():
            left = Code(f"Int({left.text})", int)  # a plain literal has 32 bits
        symbol, binding = _OPERATORS.get(operator, ("", BITS))
        inner = UNARY if binding == BITS else binding
        text = f"{left.at(inner)} {symbol} {right.at(inner + 1)}"
        return Code(text, left.type, binding) if symbol else None

    def _boolop(self, node: ast.BoolOp) -> Code:
        first, second, *others = map(self.code, node.values)
        if isinstance(node.op, ast.And):
            return _joined([*map(self.test, node.values)], " && ", AND)
        if first.type == Maybe(second.type) != Maybe(int) and not others:
            return Code(f"{first.at()}.value_or({second.text})", second.type)
        return _joined([*map(self.test, node.values)], " || ", OR)

    def _compare(self, node: ast.Compare) -> Code:
        sides = [node.left, *node.comparators]
        return _joined([*map(self._pair, sides, node.ops, sides[1:])], " && ", AND)

    def _pair(self, left: ast.expr, operator: ast.cmpop, right: ast.expr) -> Code:
        if isinstance(operator, ast.Is | ast.NotIn):
            opposite = ast.IsNot() if isinstance(operator, ast.Is) else ast.In()
            return _negated(self._pair(left, opposite, right))
        if isinstance(operator, ast.IsNot) and ast.unparse(right) == "None":
            return Code(f"{self.code(left).at()}.has_value()", bool)
        if isinstance(operator, ast.In) and isinstance(right, ast.Tuple):
            tests = [self._pair(left, ast.Eq(), item) for item in right.elts]
            return _joined(tests, " || ", OR)
        one = self.value(left)
        if isinstance(operator, ast.In):
            return Code(f"{self.code(right).at()}.contains({one.text})", bool)
        symbols = _EQUALITIES | _ORDERS if one.type is int else _EQUALITIES
        is_record = isinstance(one.type, type) and self.library.fields(one.type)
        is_plain = one.type in self.library.given or not is_record
        if type(operator) not in symbols or not is_plain:
            raise Unsupported(f"`{ast.unparse(left)}` cannot be compared in this way")
        first, second = one.at(SUM), self.value(right, one.type).at(SUM)
        if one.type is str:
            first, second = f"std::strcmp({first}, {second})", "0"
        return Code(f"{first} {symbols[type(operator)]} {second}", bool, COMPARE)

    def _ifexp(self, node: ast.IfExp) -> Code:
        sides = [self.code(node.body), self.code(node.orelse)]
        kind = next(side.type for side in sides if side.type is not NoneType)
        texts = [side.at(OR) for side in sides]
        if "std::nullopt" in texts and not isinstance(kind, Maybe):
            texts = [t if t == "std::nullopt" else f"std::optional({t})" for t in texts]
            kind = Maybe(kind)
        else:
            texts = [converted(side, kind).at(OR) for side in sides]
        text = f"{self.test(node.test).at(OR)} ? {' : '.join(texts)}"
        return Code(text, kind, CHOICE)

    def _call(self, node: ast.Call) -> Code | None:
        if not isinstance(node.func, ast.Attribute):
            return self._call_by_name(node)
        owner, name = self.code(node.func.value), node.func.attr
        if isinstance(_thing(owner), ModuleType):
            return self._call_by_name(node)
        if name == "_replace":
            return self._replaced(owner, node)
        if owner.type is int and name == "bit_length":
            return Code(f"bit_length({owner.text})", int)
        if name == "to_bytes" and ast.unparse(node.args[-1]) == "'little'":
            size = self.value(node.args[0], int).text
            return Code(f"to_bytes({converted(owner, int).text}, {size})", ListOf(int))
        if isinstance(owner.type, ListOf):
            results = {"append": NoneType, "pop": owner.type.item, "index": int}
            if name not in results or len(node.args) != 1:
                return None
            text = f"{owner.at()}.{name}({self.value(node.args[0]).text})"
            return Code(text, results[name])
        kind = _thing(owner) or present(owner.type)
        signature = self.library.function(getattr(kind, name, None), kind)
        if "self" in signature.parameters:  # it is printed as a free function
            return self._applied(signature, node, node.func.value)
        name = self._access(owner, name) + signature.name
        return self._applied(signature._replace(name=name), node)

    def _call_by_name(self, node: ast.Call) -> Code | None:
        callee = self.code(node.func)
        thing, keywords = _thing(callee), [keyword.value for keyword in node.keywords]
        if thing is dataclasses.replace:
            return self._replaced(self.value(*node.args), node)
        if thing in (list, tuple) or isinstance(thing, EnumType):
            return self.code(*node.args)
        if thing is len:
            return Code(f"{self.code(*node.args).at()}.size()", int)
        if thing is sorted and len(keywords) == 1 and type(keywords[0]) is ast.Lambda:
            items, name = self.code(*node.args), keywords[0].args.args[0].arg
            key = self._function(name, items, keywords[0].body, self.value)
            return Code(f"{items.at()}.sorted_by({key.text})", items.type)
        if thing in _BUILT_INS and not keywords:
            texts = ", ".join(self.value(argument).text for argument in node.args)
            name = self._unhidden(_BUILT_INS[thing])
            return Code(f"{name}({texts})", _RESULTS.get(thing, int))
        if getattr(thing, "__module__", "builtins") in ("builtins", "math"):
            return None
        if isinstance(thing, type):
            name, fields = self.library.spell(thing), self.library.fields(thing)
            return self._applied(Signature(name, fields, thing), node)
        signature = self.library.function(thing, None)
        is_variable = callee.text in self.variables  # one of a ranking
        name = callee.text if is_variable else self._unhidden(signature.name)
        return self._applied(signature._replace(name=name), node)

    def _unhidden(self, name: str) -> str:
        return f"host::{name}" if name in self.locals | self.members else name

    def _applied(self, callee: Signature, node: Any, *first: Any) -> Code:
        """Labelled where Python names an argument. Last defaults are left out."""
        self.raising_calls += [node] * callee.may_raise
        given = [*first, *node.args]
        named = dict(zip(callee.parameters, given, strict=False))
        named |= {keyword.arg: keyword.value for keyword in node.keywords}
        texts: list[str] = []
        for name, (kind, default) in callee.parameters.items():
            if not named:
                break
            item = named.pop(name, None)
            code = self.code(item) if item else self.library.literal(default)
            text = converted(code, kind).text if kind else code.text
            if kind and isinstance(item, ast.List) and code.binding == ATOM:
                text = text.removeprefix(self.library.spell(kind))
            is_plain = len(texts) < len(given) or text.removesuffix("()").endswith(name)
            texts.append(text if is_plain else f"/*{name}=*/{text}")
        if named or len(given) > len(texts):
            raise Unsupported(f"{callee.name} does not take these arguments")
        is_record = callee.name == getattr(callee.result, "__name__", "")
        form = "{}{{{}}}" if is_record else "{}({})"
        return Code(form.format(callee.name, ", ".join(texts)), callee.result)

    def _replaced(self, record: Code, node: ast.Call) -> Code:
        parts = [record.text]
        for keyword in node.keywords:
            name, kind, _ = self.library.attribute(record.type, keyword.arg)
            parts.append(f"&{self.library.spell(record.type)}::{name}")
            parts.append(self.value(keyword.value, kind).text)
        return Code(f"replace({', '.join(parts)})", record.type)


def converted(code: Code, kind: Any) -> Code:
    if isinstance(code.type, Maybe) and not isinstance(kind, Maybe):
        code = Code(f"*{code.at()}", code.type.value, UNARY)
    if isinstance(kind, type) and code.type is not kind:
        raise Unsupported(f"`{code.text}` is not of the type {kind.__name__}")
    return code


def _thing(code: Code) -> Any:
    return code.type.thing if isinstance(code.type, Static) else None


def _negated(test: Code) -> Code:
    if test.binding == UNARY and test.text.endswith(".empty()"):
        return Code(test.text.removeprefix("!"), bool)
    return Code(f"!{test.at(UNARY)}", bool, UNARY)


def _joined(tests: list[Code], symbol: str, binding: int) -> Code:
    text = symbol.join(test.at(COMPARE) for test in tests)
    return Code(text, bool, binding) if tests[1:] else tests[0]
