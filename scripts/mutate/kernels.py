"""The kernels to try against a mutant: those it can affect, the most unlike first."""

import bisect
import functools
import itertools
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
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
    """Up to `limit` standard kernels, in turns with as many made on demand."""
    standard, on_demand = _standard(mutant.target), _on_demand(mutant.target)
    found = next(filter(None, _ever_wider(mutant, standard + on_demand)), [])
    is_on_demand = set(on_demand).__contains__
    turns = itertools.zip_longest(
        _most_unlike([*itertools.filterfalse(is_on_demand, found)], limit, mutant),
        _most_unlike([*filter(is_on_demand, found)], limit, mutant),
    )
    return [spec for turn in turns for spec in turn if spec]


def _ever_wider(mutant: Mutant, specs: Sequence[Spec]) -> Iterator[list[Spec]]:
    """A constant has no code of its own, so the search may have to widen."""
    if mutant.file.endswith(".j2"):
        # A body spells every branch, and a kernel compiles only its own. A branch that
        # no kernel here takes counts as a survivor.
        spelled = _spelled_with(mutant, specs)
        yield _holding(mutant, spelled)
        yield spelled
    else:
        yield from _compiled_from(mutant, specs)
        # Only fault.h has no code at all.
        yield [spec for spec in specs if "fault" in spec.buffers]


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

    own = [spec for spec in specs if spec.template == mutant.file]
    users = own if own and mutant.target == "cuda" else specs
    return [spec for spec in users if spell(original, spec) != spell(changed, spec)]


def _holding(mutant: Mutant, specs: Sequence[Spec]) -> list[Spec]:
    if "if constexpr" in mutant.before:
        return list(specs)
    return [spec for spec in specs if mutant.before.strip() in _lines_of(spec)]


@functools.cache
def _lines_of(spec: Spec) -> frozenset[str]:
    return _lines_in(spec.target, file_of(spec))[spec]


@functools.cache
def _lines_in(target: str, file: str) -> dict[Spec, frozenset[str]]:
    return lines_of_kernels(by_file(_standard(target) + _on_demand(target))[file])


def _paragraph(mutant: Mutant) -> tuple[range, range]:
    """The numbers of the lines around it, and of all the lines of its file."""
    text = (templates.templates_dir() / mutant.file).read_text(encoding="utf-8")
    blank = [n for n, line in enumerate(["", *text.split("\n")]) if not line]
    after = bisect.bisect(blank, mutant.line)
    return range(blank[after - 1], blank[after]), range(blank[-1])


def _held(mutant: Mutant, numbers: Iterable[int], spec: Spec) -> set[int]:
    """Those lines of a header that the kernel is compiled from."""
    header = Path(mutant.file).name
    return {n for n in numbers if f"{header}:{n}" in _lines_of(spec)}


def _compiled_from(mutant: Mutant, specs: Sequence[Spec]) -> Iterator[list[Spec]]:
    """The kernels that hold the line, then its paragraph, then any of its header."""
    paragraph, header = _paragraph(mutant)
    # A changed `if constexpr` also affects the kernels that took another branch.
    closest = paragraph if "if constexpr" in mutant.before else [mutant.line]
    for numbers in (closest, paragraph, header):
        yield [spec for spec in specs if _held(mutant, numbers, spec)]


def _most_unlike(specs: Sequence[Spec], limit: int, mutant: Mutant) -> list[Spec]:
    """In a header, those that compile other lines around the mutant come first."""
    nearby = _paragraph(mutant)[0] if mutant.file.endswith(".h") else ()
    branches = {spec: frozenset(_held(mutant, nearby, spec)) for spec in specs}
    traits = {
        spec: [(f.name, str(getattr(spec, f.name))) for f in fields(spec)]
        for spec in specs
    }
    chosen: list[Spec] = []
    uses = Counter[object]()

    def novelty(spec: Spec) -> tuple[int, int, float]:
        rarity = sum(0.25 ** uses[trait] for trait in traits[spec])
        return -uses[branches[spec]], -uses[spec.template], rarity

    while traits and len(chosen) < limit:
        chosen.append(spec := max(traits, key=novelty))
        uses.update([branches[spec], spec.template, *traits.pop(spec)])
    return chosen
