"""The kernels to try against a mutant: those it can affect, the most unlike first."""

import bisect
import functools
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import fields
from pathlib import Path

import jinja2

from codegen.emit import templates
from codegen.emit.source import by_file, file_of
from codegen.ir.matrix import Matrix
from codegen.ir.spec import Spec
from codegen.ops.registry import kernels_of
from codegen.verify.on_demand import sample_on_demand
from scripts.mutate.mutants import Mutant
from scripts.mutate.reach import lines_of_kernels


def kernels_for(mutant: Mutant, limit: int) -> list[Spec]:
    """Up to `limit` standard kernels, and as many made on demand if need be."""
    standard, on_demand = _standard(mutant.target), _on_demand(mutant.target)
    if mutant.file.endswith(".j2"):
        spelled = _spelled_with(mutant, standard)
        # A body spells every branch, and a kernel compiles only its own. A constant
        # has no code, and a branch that no kernel here takes counts as a survivor.
        found = _holding(mutant, spelled) or _holding(
            mutant, _spelled_with(mutant, on_demand)
        )
        return _most_unlike(found or spelled, limit)
    # A constant has no code of its own, so the search widens.
    for plain, rare in zip(
        _compiled_from(mutant, standard), _compiled_from(mutant, on_demand), strict=True
    ):
        if plain and not mutant.file.endswith(("convert.h", "ascend/reduce.h")):
            line = f"{Path(mutant.file).name}:{mutant.line}"
            own = _most_unlike([s for s in plain if line in _lines_of(s)], limit // 2)
            return own + _most_unlike(
                [s for s in plain if s not in own], limit - len(own)
            )
        if plain or rare:
            return _most_unlike(rare, limit) + _most_unlike(plain, limit)
    # Only fault.h has no code at all.
    return _most_unlike([s for s in standard if "lookup.h" in s.headers], limit)


@functools.cache
def _standard(target: str) -> list[Spec]:
    return [kernel.spec for kernel in kernels_of(Matrix(targets=(target,)))]


@functools.cache
def _on_demand(target: str) -> list[Spec]:
    return sample_on_demand(target)


def _spelled_with(mutant: Mutant, specs: Sequence[Spec]) -> list[Spec]:
    text = (templates.templates_dir() / mutant.file).read_text(encoding="utf-8")
    original = templates.template(mutant.file).environment
    assert original.loader
    # Other templates may extend or import it.
    loaders = [
        jinja2.DictLoader({mutant.file: mutant.applied_to(text)}),
        original.loader,
    ]
    changed = original.overlay(loader=jinja2.ChoiceLoader(loaders))

    def spell(version: jinja2.Environment, spec: Spec) -> str:
        template = version.get_template(str(spec.template))
        return template.render(spec=spec, params=spec.params, family=[spec], first=True)

    users = (
        spec
        for spec in specs
        if spec.template == mutant.file or spec.target == "ascend"
    )
    return [spec for spec in users if spell(original, spec) != spell(changed, spec)]


def _holding(mutant: Mutant, specs: Sequence[Spec]) -> list[Spec]:
    if "if constexpr" in mutant.before:
        return list(specs)
    return [spec for spec in specs if mutant.before.strip() in _lines_of(spec)]


def _lines_of(spec: Spec) -> frozenset[str]:
    standard = _lines_in(spec.target, file_of(spec))
    return (standard if spec in standard else _lines_in(spec.target, None))[spec]


@functools.cache
def _lines_in(target: str, file: str | None) -> dict[Spec, frozenset[str]]:
    """Of one standard file's kernels, or with None of those made on demand."""
    unit = by_file(_standard(target)).get(file) if file else _on_demand(target)
    return lines_of_kernels(unit) if unit else {}


def _compiled_from(mutant: Mutant, specs: Sequence[Spec]) -> Iterator[list[Spec]]:
    """The kernels that hold the line, then its paragraph, then any of its header."""
    header = Path(mutant.file).name
    text = (templates.templates_dir() / mutant.file).read_text(encoding="utf-8")
    blank = [n for n, line in enumerate(["", *text.split("\n")]) if not line]
    after = bisect.bisect(blank, mutant.line)
    paragraph = range(blank[after - 1], blank[after])
    # A changed `if constexpr` also affects the kernels that took another branch.
    closest = paragraph if "if constexpr" in mutant.before else [mutant.line]
    for numbers in (closest, paragraph, range(blank[-1])):
        wanted = {f"{header}:{number}" for number in numbers}
        yield [spec for spec in specs if wanted & _lines_of(spec)]


def _most_unlike(specs: Sequence[Spec], limit: int) -> list[Spec]:
    traits = {
        spec: [(f.name, str(getattr(spec, f.name))) for f in fields(spec)]
        for spec in specs
    }
    chosen: list[Spec] = []
    uses = Counter[tuple[str, str]]()

    def novelty(spec: Spec) -> tuple[int, float]:
        same_template = sum(spec.template == other.template for other in chosen)
        return -same_template, sum(0.25 ** uses[trait] for trait in traits[spec])

    while traits and len(chosen) < limit:
        chosen.append(max(traits, key=novelty))
        uses.update(traits.pop(chosen[-1]))
    return chosen
