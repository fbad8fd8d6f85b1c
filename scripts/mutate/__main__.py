"""python -m scripts.mutate [--seed N] [--count N] [--only PATTERN] [--list]"""

import json
import shutil
import tempfile
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import asdict
from pathlib import Path
from typing import TextIO

import click

from codegen.emit.templates import templates_dir
from codegen.ir.spec import Spec
from scripts.mutate.kernels import kernels_for
from scripts.mutate.mutants import Mutant, all_mutants, sample
from scripts.mutate.report import listing, read_equivalents, summary
from scripts.mutate.trial import (
    CAUGHT,
    SURVIVED,
    Verdict,
    is_sanitized,
    restart_sanitized,
    run_trial,
    use_templates,
)


@click.command(context_settings={"show_default": True})
@click.option("--seed", default=0)
@click.option("--count", default=250, type=click.IntRange(1), help="Mutants to draw.")
@click.option(
    "--kernels", default=24, type=click.IntRange(1), help="The most to try on each."
)
@click.option("--only", default="", help="A regular expression for mutants' names.")
@click.option("--log", type=click.File("w"), help="Write each verdict here as JSON.")
@click.option("--sanitize", is_flag=True, help="Verify as `build --sanitize` does.")
@click.option("--list", "lists", is_flag=True, help="Only print the draw, to label it.")
def main(
    seed: int,
    count: int,
    kernels: int,
    only: str,
    log: TextIO | None,
    sanitize: bool,
    lists: bool,
) -> None:
    """Break the kernels' templates and headers, and count what `build` would catch."""
    if sanitize and not is_sanitized():
        restart_sanitized()
    with tempfile.TemporaryDirectory(prefix="stridegen-mutate-") as folder:
        # A snapshot, so that the checkout may be edited meanwhile.
        snapshot = Path(shutil.copytree(templates_dir(), Path(folder, "templates")))
        use_templates(snapshot)
        if not (mutants := all_mutants(snapshot, only)):
            raise click.UsageError(f"no mutant matches {only!r}; try a file's name")
        drawn = sample(mutants, count, seed)
        click.echo(f"Drew {len(drawn)} of {len(mutants)} mutants with seed {seed}.")
        if lists:
            return click.echo("\n".join(map(listing, drawn)))
        verdicts = _judge(drawn, kernels, log)
    click.echo("\n".join(summary(verdicts, read_equivalents())))


def _judge(
    mutants: Sequence[Mutant], limit: int, log: TextIO | None
) -> dict[Mutant, Verdict]:
    verdicts, catchers, equivalents = {}, set(), read_equivalents()
    for number, mutant in enumerate(mutants, start=1):
        # An equivalent would try them all, only to check its label.
        specs = kernels_for(mutant, 1 if mutant.name in equivalents else limit)
        verdict = verdicts[mutant] = run_trial(mutant, [*_growing_batches(specs)])
        if verdict.outcome == CAUGHT:
            catchers |= {spec for spec in specs if spec.name == verdict.kernel}
        click.echo(f"{number:4} {mutant.name} {verdict.outcome}", err=True)
        if log:
            entry = {"name": mutant.name, **asdict(mutant), **verdict._asdict()}
            print(json.dumps(entry), file=log, flush=True)
    if catchers and (control := run_trial(None, _units(catchers))).outcome != SURVIVED:
        raise click.ClickException(f"a kernel fails with no mutation: {control}")
    return verdicts


def _growing_batches(specs: Sequence[Spec]) -> Iterator[Sequence[Spec]]:
    """Most mutants fall to the first kernel, and compiling is most of the cost."""
    start = 0
    while start < len(specs):
        yield from _units(specs[start : 3 * start + 1])
        start = 3 * start + 1


def _units(specs: Iterable[Spec]) -> list[list[Spec]]:
    """Kernels that compile together. radix.h and tiles.h each have their own Tile."""
    units = defaultdict(list)
    for spec in specs:
        units[spec.target, "radix.h" in spec.headers].append(spec)
    return list(units.values())


if __name__ == "__main__":
    main()
