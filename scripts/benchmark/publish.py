"""python -m scripts.benchmark.publish RESULTS.json ...: the docs' tables and chart."""

import json
import re
import statistics
from pathlib import Path
from typing import Any

import click

from scripts.benchmark import summary
from scripts.benchmark.summary import NAMES, OURS, Row

DOCS = Path(__file__).parents[2] / "docs"
_COLOURS = ("#d9480f", "#adb5bd", "#74c0fc", "#1971c2", "#69db7c", "#b197fc")


@click.command()
@click.argument(
    "files", nargs=-1, required=True, type=click.Path(exists=True, path_type=Path)
)
def main(files: tuple[Path, ...]) -> None:
    results: dict[str, Any] = {}
    for file in reversed(files):
        results |= json.loads(file.read_text())
    large, small = results["workloads"], results["small"]
    small_mean = summary.mean_and_worst(summary.speedups(small), "{:.2f}x")
    tables = {
        "means": summary.means_table(large),
        "workloads": summary.rows_table(large),
        "small": summary.rows_table(small, with_floor=False)
        + f"| Mean | | | {small_mean} |\n",
        "modes": summary.modes_table(large),
    }
    if "odd" in results:
        tables["odd"] = summary.rows_table(results["odd"])
    page = DOCS / "performance.md"
    text = page.read_text(encoding="utf-8")
    for name, table in tables.items():
        text = re.sub(
            rf"(?s)(<!-- {name} -->\n).*?(<!-- end -->)", rf"\1{table}\2", text
        )
    page.write_text(text, encoding="utf-8")
    draw(large, results["gpu"], DOCS / "performance.svg")


def draw(rows: list[Row], gpu: str, path: Path) -> None:
    import matplotlib
    from matplotlib.figure import Figure

    matplotlib.rcParams.update({"svg.hashsalt": OURS, "svg.fonttype": "none"})
    figure = Figure(figsize=(8.5, 3.2), layout="constrained")
    axes = figure.subplots()
    groups, width = summary.groups_of(rows), 1 / (len(NAMES) + 1)
    for number, ((runner, label), colour) in enumerate(
        zip(NAMES.items(), _COLOURS, strict=True)
    ):
        shares = (summary.share_of_floor(group, runner) for group in groups.values())
        heights = [100 * statistics.geometric_mean(s) if s else 0 for s in shares]
        places = [
            n + (number - (len(NAMES) - 1) / 2) * width for n in range(len(groups))
        ]
        bars = axes.bar(places, heights, width, label=label, color=colour)
        axes.bar_label(bars, fmt="%.0f", fontsize=8)
    axes.axhline(100, color="black", linewidth=0.6, linestyle=":")
    axes.set_xticks(range(len(groups)), [f"{n} ({len(g)})" for n, g in groups.items()])
    axes.set(
        ylim=(0, 110),
        ylabel="% of the memory floor",
        title=f"Geometric means on an {gpu}",
    )
    axes.spines[["top", "right"]].set_visible(False)
    figure.legend(loc="outside lower center", ncols=len(NAMES), frameon=False)
    figure.savefig(path, metadata={"Date": None, "Creator": None})


if __name__ == "__main__":
    main()
