"""The part of the translated planner that a folder of few kernels can use."""

import re
from collections.abc import Collection, Iterable, Mapping
from dataclasses import replace
from typing import Any

from codegen.emit.host.declining import declines
from codegen.emit.rules.library import Definition
from codegen.targets.cuda import primitives
from codegen.targets.cuda.spec import CudaSpec

_NOT_CODE = re.compile(r'//.*|"(?:\\.|[^"\\\n])*"|/\*.*?\*/')
_CALL = re.compile(r"(?<![\w.>])(?<!std::)(\w+)\(")
_PARAMETER_NAME = re.compile(r" (?:\w+|/\*\w+\*/)(?=[,)]| = )")


def pruned(
    definitions: Mapping[Any, Definition],
    held: Collection[type],
    callers: Mapping[str, str],
) -> list[Definition]:
    """What the C++ files `callers` reach, where only specs of `held` classes exist."""
    bodies = {definition: definition for definition in definitions.values()}
    for function, answer in known_answers(definitions, held).items():
        bodies[definitions[function]] = _stub(definitions[function], answer)
    kept = _reached_by(callers, bodies)
    for copy in kept.values():
        copy.uses = {kept[used]: None for used in copy.uses if used in kept}
    return list(kept.values())


def known_answers(
    definitions: Mapping[Any, Definition], held: Collection[type]
) -> dict[Any, str]:
    """The rules that can launch none of the `held` specs, each with what it returns."""
    kinds = {
        definition: kind
        for kind, definition in definitions.items()
        if isinstance(kind, type) and issubclass(kind, CudaSpec)
    }
    answers = {}
    for function, definition in definitions.items():
        if answer := _answer_without_kernels(function, definition):
            wanted = {kinds[used] for used in _reach(definition) if used in kinds}
            if wanted and wanted.isdisjoint(held):
                answers[function] = answer
    return answers


def without_names(signature: str) -> str:
    """For a function that reads none of its parameters."""
    return _PARAMETER_NAME.sub("", signature)


def _answer_without_kernels(function: Any, definition: Definition) -> str | None:
    """What it returns if none of its kernels is built, where that is known."""
    if any(line.startswith("template") for line in definition.lines):
        return None  # it may launch whatever spec it is given
    if definition.declaration.startswith("inline bool ") and declines(function):
        return "false"
    is_primitive = definition.name in primitives.__all__
    if is_primitive and definition.declaration.startswith("inline Checked<> "):
        work = definition.name.removeprefix("plan_").replace("_", " ")
        remedy = (
            "--op copy" if work in ("copy", "scaled copy", "fill") else "their --op"
        )
        return (
            f'refuse(Code::kNotBuilt, "this call needs {work} kernels too; ", "generate'
            f' the library with {remedy} among its filters, or with none")'
        )
    return None


def _reach(start: Definition) -> set[Definition]:
    found, unread = {start}, [start]
    while unread:
        new = unread.pop().uses.keys() - found
        found |= new
        unread += new
    return found


def _stub(function: Definition, answer: str) -> Definition:
    head = next(line for line in function.lines if line.startswith("inline "))
    lines = [
        "// This folder has none of its kernels.",
        without_names(head),
        f"  return {answer};",
        "}",
    ]
    types = [used for used in function.uses if used.name in _words([lines[1]])]
    return replace(function, lines=lines, uses=dict.fromkeys(types))


def _reached_by(
    callers: Mapping[str, str], bodies: Mapping[Definition, Definition]
) -> dict[Definition, Definition]:
    """A copy of each body that is needed, with only the members that are."""
    named = _words(callers.values())
    # The headers that come before the rules call none, whatever their functions' names.
    after = (t for n, t in callers.items() if '"rules/' in t or n.endswith(".cpp"))
    called = _CALL.findall(_NOT_CODE.sub("", "".join(after)))
    needed = {d for d in bodies if d.name in (called if d.declaration else named)}
    while True:
        before = len(named), len(needed)
        kept = {d: _with_members(bodies[d], named) for d in bodies if d in needed}
        for copy in kept.values():
            named |= _words(copy.lines).union(*map(_words, copy.members.values()))
            needed |= {used for used in copy.uses if used.name in named}
        if (len(named), len(needed)) == before:
            return kept


def _with_members(definition: Definition, names: Collection[str]) -> Definition:
    """Members that only C++ has come without a name, and always stay."""
    members = {
        (line, name): lines
        for (line, name), lines in definition.members.items()
        if not name or name in names
    }
    return replace(definition, members=members)


def _words(lines: Iterable[str]) -> set[str]:
    return set(re.findall(r"\w+", _NOT_CODE.sub("", "\n".join(lines))))
