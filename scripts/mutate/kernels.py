"""The kernels to try against a mutant: those it can affect, the most unlike first."""

import bisect
import functools
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import fields
from pathlib import Path

import jinja2

from codegen.emit import templates
from codegen.emit.source import by_file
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
        found = _spelled_with(mutant, standard) or _spelled_with(mutant, casting)
        # A branch that only kernels emitted on demand take counts as a survivor.
        found = found or [s for s in standard if s.template == mutant.file][:1]
        return _most_unlike(found, limit)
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
        return version.render(spec=spec, params=spec.params, first=False)

    users = (spec for spec in specs if spec.template == mutant.file)
    return [spec for spec in users if spell(original, spec) != spell(changed, spec)]


@functools.cache
def _header_lines() -> dict[Spec, frozenset[str]]:
    units = [*by_file(_standard()).values(), _casting()]
    return {s: lines for unit in units for s, lines in lines_of_kernels(unit).items()}


def _compiled_from(mutant: Mutant, specs: Sequence[Spec]) -> Iterator[list[Spec]]:
    """The kernels that hold the line, then its paragraph, then any of its header."""
    header, lines = Path(mutant.file).name, _header_lines()
    text = (templates.templates_dir() / mutant.file).read_text(encoding="utf-8")
    blank = [n for n, line in enumerate(["", *text.split("\n")]) if not line]
    after = bisect.bisect(blank, mutant.line)
    paragraph = range(blank[after - 1], blank[after])
    # A changed `if constexpr` also affects the kernels that took another branch.
    closest = paragraph if "if constexpr" in mutant.before else [mutant.line]
    for numbers in (closest, paragraph, range(blank[-1])):
        wanted = {f"{header}:{number}" for number in numbers}
        yield [spec for spec in specs if wanted & lines[spec]]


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
