"""Every one-line change that the rules allow, and a seeded sample of them."""

import hashlib
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from scripts.mutate.rules import edits
from scripts.mutate.sources import code_lines, device_files


@dataclass(frozen=True)
class Mutant:
    file: str  # under templates/
    line: int
    kind: str
    before: str
    after: str
    twins_above: int  # lines of the file with the same text

    @property
    def target(self) -> str:
        return "ascend" if "ascend" in Path(self.file).parts else "cuda"

    @property
    def name(self) -> str:
        """It outlives edits to other lines, but not to this one."""
        change = repr((self.before.strip(), self.after.strip(), self.twins_above))
        digest = hashlib.sha256(change.encode()).hexdigest()
        folder = "ascend/" if self.target == "ascend" else ""
        return f"{folder}{Path(self.file).name}:{digest[:8]}"

    def applied_to(self, text: str) -> str:
        lines = text.split("\n")
        lines[self.line - 1] = self.after
        return "\n".join(lines)


def mutants_of(file: str, text: str) -> Iterator[Mutant]:
    lines, seen = text.split("\n"), Counter[str]()
    for number, code in code_lines(text, file.endswith(".j2")):
        before = lines[number - 1]
        for kind, start, end, new in edits(before, code):
            after = before[:start] + new + before[end:]
            yield Mutant(file, number, kind, before, after, seen[before.strip()])
        seen[before.strip()] += 1


def all_mutants(templates: Path, only: str = "") -> list[Mutant]:
    return [
        mutant
        for file in device_files(templates)
        for mutant in mutants_of(file, (templates / file).read_text(encoding="utf-8"))
        if re.search(only, mutant.name)
    ]


def sample(mutants: Sequence[Mutant], count: int, seed: int) -> list[Mutant]:
    """Every dropped barrier, since they are few, and a uniform draw of the rest."""

    # By hash, so that an edit to one template leaves the draw from the others alone.
    def turn(mutant: Mutant) -> tuple[bool, bytes]:
        lot = hashlib.sha256(f"{seed} {mutant.name}".encode()).digest()
        return mutant.kind != "barrier", lot

    return sorted(mutants, key=turn)[:count]
