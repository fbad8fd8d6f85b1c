"""The counts, and the mutants that survived."""

from collections import Counter
from collections.abc import Iterator, Mapping
from pathlib import Path

from scripts.mutate.mutants import Mutant
from scripts.mutate.trial import CAUGHT, SURVIVED, UNCOMPILED, Verdict

EQUIVALENT = "equivalent"


def read_equivalents() -> dict[str, str]:
    """The reason why each listed mutant changes no result."""
    lines = Path(__file__).with_name("equivalent.txt").read_text("utf-8").splitlines()
    return dict(line.split(" ", 1) for line in lines if line and line[0] != "#")


def listing(mutant: Mutant, outcome: str = "") -> str:
    change = f"  - {mutant.before.strip()}\n  + {mutant.after.strip()}"
    return f"{mutant.name}{outcome}, at line {mutant.line}:\n{change}"


def summary(
    verdicts: Mapping[Mutant, Verdict], equivalents: Mapping[str, str]
) -> Iterator[str]:
    counts = Counter[tuple[str, str]]()
    for mutant, (outcome, _, symptom) in verdicts.items():
        if mutant.name in equivalents and outcome == CAUGHT:
            yield f"{mutant.name} is listed as equivalent, but was caught: {symptom}"
        elif mutant.name in equivalents and outcome == SURVIVED:
            outcome = EQUIVALENT
        elif outcome == SURVIVED:
            yield listing(mutant, " survived")
        counts.update((row, outcome) for row in (mutant.kind, mutant.target, "all"))

    outcomes = UNCOMPILED, CAUGHT, EQUIVALENT, SURVIVED
    yield f"\n{'':10}" + "".join(f"{outcome:>17}" for outcome in outcomes)
    targets = sorted({mutant.target for mutant in verdicts})
    for kind in [*sorted({mutant.kind for mutant in verdicts}), *targets, "all"]:
        yield f"{kind:10}" + "".join(f"{counts[kind, o]:17}" for o in outcomes)
    _, caught, equivalent, survived = (counts["all", o] for o in outcomes)
    for total, which in (
        (caught + survived + equivalent, "that compile"),
        (caught + survived, "that compile and are not listed as equivalent"),
    ):
        if total:
            yield f"Caught {caught} of {total} mutants {which}: {caught / total:.1%}."
