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
from codegen.ir.dtypes import as_dtype
from codegen.ir.matrix import Matrix
from codegen.ir.spec import Spec
from codegen.ops.registry import kernels_of
from scripts.mutate.mutants import Mutant
from scripts.mutate.reach import lines_of_kernels

# Between them they take every branch of convert.h.
CASTS = (
    "uint8:float16",
    "int32:bfloat16",
    "int64:bfloat16",
    "uint64:bfloat16",
    "int64:int16",
    "float64:float16",
    "float32:bfloat16",
    "float64:float32",
    "bfloat16:float64",
    "float16:int8",
    "float64:int32",
    "float32:uint64",
    "float32:bool",
    "bool:float32",
    "float32:complex64",
    "complex128:complex64",
)


def kernels_for(mutant: Mutant, limit: int) -> list[Spec]:
    """Up to `limit` standard kernels, and as many that cast where those are needed."""
    standard, casting = _standard(), _casting()
    if mutant.file.endswith(".j2"):
        spelled = _spelled_with(mutant, standard)
        # A body spells every branch, and a kernel compiles only its own. A constant
        # has no code, and a branch that no kernel here takes counts as a survivor.
        found = _holding(mutant, spelled) or _holding(
            mutant, _spelled_with(mutant, casting)
        )
        return _most_unlike(found or spelled, limit)
    # A constant has no code of its own, so the search widens.
    for plain, casts in zip(
        _compiled_from(mutant, standard), _compiled_from(mutant, casting), strict=True
    ):
        if plain and not mutant.file.endswith("convert.h"):
            return _most_unlike(plain, limit)
        if plain or casts:
            return _most_unlike(casts, limit) + _most_unlike(plain, limit)
    # Only fault.h has no code at all.
    return _most_unlike([s for s in standard if "lookup.h" in s.headers], limit)


@functools.cache
def _standard() -> list[Spec]:
    return [kernel.spec for kernel in kernels_of(Matrix(targets=("cuda",)))]


@functools.cache
def _casting() -> list[Spec]:
    """Of what `build --cast` adds, the simplest kernel of each cast."""
    pairs = (cast.split(":") for cast in CASTS)
    casts = tuple((as_dtype(source), as_dtype(target)) for source, target in pairs)
    matrix = Matrix(("copy",), ("cuda",), (1,), (1,), tiling_keys=(1,), casts=casts)
    specs = (kernel.spec for kernel in kernels_of(matrix))
    return [s for s in specs if "convert.h" in s.headers and s.offset_bits == 32]


def _spelled_with(mutant: Mutant, specs: Sequence[Spec]) -> list[Spec]:
    text = (templates.templates_dir() / mutant.file).read_text(encoding="utf-8")
    original = templates.template(mutant.file)
    changed = original.environment.from_string(mutant.applied_to(text))

    def spell(version: jinja2.Template, spec: Spec) -> str:
        return version.render(spec=spec, params=spec.params, family=[spec], first=True)

    users = (spec for spec in specs if spec.template == mutant.file)
    return [spec for spec in users if spell(original, spec) != spell(changed, spec)]


def _holding(mutant: Mutant, specs: Sequence[Spec]) -> list[Spec]:
    if "if constexpr" in mutant.before:
        return list(specs)
    return [spec for spec in specs if mutant.before.strip() in _lines_of(spec)]


def _lines_of(spec: Spec) -> frozenset[str]:
    is_standard = spec in _lines_in(file_of(spec))
    return _lines_in(file_of(spec) if is_standard else None)[spec]


@functools.cache
def _lines_in(file: str | None) -> dict[Spec, frozenset[str]]:
    """Of one standard file's kernels, or with None of those that cast."""
    unit = by_file(_standard()).get(file) if file else _casting()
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
