"""python -m scripts.benchmark [SUITE or FILE.jsonl ...] [--choices] [--json OUT]"""

import json
import os
import re
import sys
import tempfile
from collections.abc import Callable, Iterable, Iterator
from dataclasses import asdict
from functools import partial
from pathlib import Path
from typing import Any

import click
import torch

from codegen.backends.cuda import backend_for
from scripts.benchmark import calls, jobs, models, report, workloads
from scripts.benchmark.choices import plans_as_runners
from scripts.benchmark.contest import Contest, Entry, Runners, only, run
from scripts.benchmark.draw import drawn_specs, small_specs
from scripts.benchmark.floor import copy_bandwidth
from scripts.benchmark.timing import free_memory
from scripts.benchmark.workload import read_specs

HERE = Path(__file__).parent


def suites(seed: int, count: int) -> dict[str, Iterable[Entry]]:
    chosen = read_specs(HERE / "workloads.jsonl")
    return {
        "workloads": workloads.entries(chosen),
        "odd": workloads.entries(read_specs(HERE / "odd.jsonl")),
        "drawn": workloads.entries(drawn_specs(seed, count)),
        "drawn-small": workloads.graph_entries(small_specs(seed, count)),
        "modes": workloads.mode_entries(chosen),
        "calls": calls.entries(),
        "jobs": jobs.entries(int),
        "odd-jobs": jobs.entries(jobs.odd_size),
        "models": models.entries(),
    }


@click.command()
@click.argument("names", nargs=-1)
@click.option("--runners", default=",".join(report.NAMES), show_default=True)
@click.option("--choices", is_flag=True, help="Race our other legal plans, not peers.")
@click.option("--only", "pattern", default="", help="A regular expression for ids.")
@click.option("--seed", default=1, show_default=True, help="Of the drawn workloads.")
@click.option("--count", default=300, show_default=True, help="How many to draw.")
@click.option("--json", "json_path", type=Path, help="Write the results here.")
def main(
    names: tuple[str, ...],
    runners: str,
    choices: bool,
    pattern: str,
    seed: int,
    count: int,
    json_path: Path | None,
) -> None:
    """Check and time suites: workloads (the default), odd, drawn, drawn-small, modes,
    calls, jobs, odd-jobs, models, or a file of workloads."""
    wanted = [name.strip() for name in runners.split(",")]
    if unknown := set(wanted) - report.NAMES.keys():
        known = ", ".join(report.NAMES)
        raise click.BadParameter(f"{unknown.pop()!r} is none of {known}")
    named = suites(seed, count)
    chosen = {name: _suite(name, named) for name in names or ("workloads",)}
    if not torch.cuda.is_available():
        raise click.ClickException("PyTorch finds no GPU; the benchmarks need one")
    runners_of: Callable[[Contest], Runners] = partial(only, names=wanted)
    if choices:
        runners_of = partial(plans_as_runners, backend=backend_for())

    torch.manual_seed(0)
    bandwidth, gpu = copy_bandwidth(), torch.cuda.get_device_name()
    results: dict[str, Any] = {"gpu": gpu, "bandwidth": bandwidth, "suites": {}}
    click.echo(f"{gpu}: a plain copy moves {bandwidth / 1e9:.0f} GB/s")
    failed = False
    for name, entries in chosen.items():
        rows = []
        picked = (entry for entry in entries if re.search(pattern, entry.id))
        for row in _rows(picked, runners_of, bandwidth):
            rows.append(row)
            click.echo("  ".join([*report.cells_of(row), str(row.errors or "")]))
            failed |= row.is_wrong
            results["suites"][name + "-choices" * choices] = [*map(asdict, rows)]
            if json_path:
                json_path.write_text(json.dumps(results))
        click.echo(f"\n{report.summary_table(rows)}{report.first_calls(rows)}\n")
    sys.exit(failed)


def _suite(name: str, named: dict[str, Iterable[Entry]]) -> Iterable[Entry]:
    if name in named:
        return named[name]
    if not Path(name).is_file():
        raise click.BadParameter(f"{name!r} is no file, and none of {', '.join(named)}")
    return workloads.entries(read_specs(Path(name)))


def _rows(
    entries: Iterable[Entry], runners_of: Callable[[Contest], Runners], bandwidth: float
) -> Iterator[report.Row]:
    for entry in entries:
        # Only while the arrays are made, since it slows every call of PyTorch.
        with torch.device("cuda"):
            contest = entry.make()
        if runners := runners_of(contest):
            yield run(entry, contest, runners, bandwidth)
        del contest, runners
        free_memory()


if __name__ == "__main__":
    # First calls are timed with empty caches: ours, and the one that NVRTC keeps.
    with tempfile.TemporaryDirectory() as empty:
        os.environ.update(CODEGEN_CACHE_DIR=empty, CUDA_CACHE_PATH=empty)
        main()
