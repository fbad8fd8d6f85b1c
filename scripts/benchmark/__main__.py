"""python -m scripts.benchmark [FILE.jsonl ...] [--runners LIST] [--json OUT]"""

import json
import os
import re
import sys
import tempfile
from pathlib import Path
from typing import Any

import click
import torch

from scripts.benchmark import summary
from scripts.benchmark.floor import copy_bandwidth
from scripts.benchmark.jobs import read_specs
from scripts.benchmark.race import race
from scripts.benchmark.runners import RUNNERS
from scripts.benchmark.timing import free_memory

HERE = Path(__file__).parent


@click.command()
@click.argument("files", nargs=-1, type=click.Path(exists=True, path_type=Path))
@click.option("--runners", default=",".join(RUNNERS), show_default=True)
@click.option("--only", default="", help="A regular expression for workload ids.")
@click.option("--json", "json_path", type=Path, help="Write the results here.")
def main(
    files: tuple[Path, ...], runners: str, only: str, json_path: Path | None
) -> None:
    """Check and time workloads: by default workloads.jsonl and small.jsonl."""
    names = runners.split(",")
    if unknown := set(names) - RUNNERS.keys():
        raise click.BadParameter(f"{unknown.pop()!r} is none of {', '.join(RUNNERS)}")
    torch.manual_seed(0)
    bandwidth = copy_bandwidth()
    results: dict[str, Any] = {
        "gpu": torch.cuda.get_device_name(),
        "bandwidth": bandwidth,
    }
    click.echo(f"{results['gpu']}: a plain copy moves {bandwidth / 1e9:.0f} GB/s")
    failed = False
    for file in files or (HERE / "workloads.jsonl", HERE / "small.jsonl"):
        rows = results[file.stem] = []
        for spec in (spec for spec in read_specs(file) if re.search(only, spec["id"])):
            rows.append(row := race(spec, names, bandwidth))
            times = "  ".join(f"{name} {us:.1f}" for name, us in row["us"].items())
            floor = f"floor {row['floor_us']:.1f}"
            click.echo(f"{row['id']:24}{floor}  {times}  {row['errors'] or ''}")
            failed |= summary.OURS in row["errors"]
            free_memory()
            if json_path:
                json_path.write_text(json.dumps(results))
        click.echo(f"\n{summary.means_table(rows)}")
    sys.exit(failed)


if __name__ == "__main__":
    # First calls are timed with empty caches: ours, and the one that NVRTC keeps.
    with tempfile.TemporaryDirectory() as empty:
        os.environ.update(CODEGEN_CACHE_DIR=empty, CUDA_CACHE_PATH=empty)
        main()
