"""Geometric means over the rows of a race, as Markdown."""

import statistics
from collections.abc import Iterable, Sequence
from typing import Any

Row = dict[str, Any]

OURS = "stridegen"
NAMES = {
    OURS: OURS,
    "torch": "PyTorch",
    "compile": "torch.compile",
    "tuned": "autotuned",
    "cupy": "CuPy",
    "jax": "JAX",
}
_GROUPS = {"gather_nd": "Gather", "scatter_nd_add": "Scatter"}


def groups_of(rows: Sequence[Row]) -> dict[str, list[Row]]:
    groups: dict[str, list[Row]] = {"Layout": [], "Gather": [], "Scatter": []}
    for row in rows:
        groups[_GROUPS.get(row["op"], "Layout")].append(row)
    return {
        name: group for name, group in {**groups, "All": list(rows)}.items() if group
    }


def best_peer(row: Row) -> tuple[str, float] | None:
    peers = {name: us for name, us in row["us"].items() if name != OURS}
    return min(peers.items(), key=lambda peer: peer[1], default=None)


def share_of_floor(rows: Sequence[Row], runner: str) -> list[float]:
    return [row["floor_us"] / row["us"][runner] for row in rows if runner in row["us"]]


def speedups(rows: Sequence[Row]) -> list[float]:
    timed = ((row["us"].get(OURS), best_peer(row)) for row in rows)
    return [peer[1] / ours for ours, peer in timed if ours and peer]


def table(header: Sequence[str], lines: Iterable[Sequence[object]]) -> str:
    rule = ["---", *["---:"] * (len(header) - 1)]
    return "".join(
        f"| {' | '.join(map(str, line))} |\n" for line in (header, rule, *lines)
    )


def mean_and_worst(values: Sequence[float], style: str) -> str:
    if not values:
        return "-"
    mean, worst = map(style.format, (statistics.geometric_mean(values), min(values)))
    return f"{mean} (worst {worst})"


def means_table(rows: Sequence[Row]) -> str:
    peers = [n for n in NAMES if n != OURS and any(n in row["us"] for row in rows)]
    lines: list[list[str]] = []
    for name, group in groups_of(rows).items():
        shares = (share_of_floor(group, peer) for peer in peers)
        lines.append(
            [
                f"{name} ({len(group)})",
                mean_and_worst(share_of_floor(group, OURS), "{:.0%}"),
                *(f"{statistics.geometric_mean(s):.0%}" if s else "-" for s in shares),
                mean_and_worst(speedups(group), "{:.2f}x"),
            ]
        )
    firsts = (
        [r["first_call_ms"][n] for r in rows if n in r["us"]] for n in (OURS, *peers)
    )
    medians = (f"{statistics.median(ms):.0f} ms" if ms else "-" for ms in firsts)
    lines.append(["Median first call", *medians, ""])
    header = ["Share of the floor", OURS, *map(NAMES.get, peers), "Over the best peer"]
    return table(list(map(str, header)), lines)


def rows_table(rows: Sequence[Row], with_floor: bool = True) -> str:
    lines = []
    for row in rows:
        ours, peer = row["us"].get(OURS, float("nan")), best_peer(row)
        digits = 0 if with_floor else 1
        floor = [f"{row['floor_us']:.0f}", f"{row['floor_us'] / ours:.0%}"] * with_floor
        versus = ["-", "-"]
        if peer:
            versus = [
                f"{peer[1]:.{digits}f} {NAMES[peer[0]]}",
                f"{peer[1] / ours:.2f}x",
            ]
        lines.append([row["id"], f"{ours:.{digits}f}", *floor, *versus])
    floor_columns = ["Floor, µs", "Share"] * with_floor
    return table(["Workload", "µs", *floor_columns, "Best peer, µs", "Over it"], lines)


def modes_table(rows: Sequence[Row]) -> str:
    """What waiting for the bounds check costs, and the deterministic scatter."""
    lines, gains = [], []
    for row in (row for row in rows if "raise_us" in row):
        line = [
            row["id"],
            f"{row['us'][OURS]:.0f}",
            f"{row['raise_us']:.0f}",
            "",
            "",
            "",
        ]
        if times := row.get("deterministic_us"):
            gains.append(times["torch"] / times[OURS])
            line[3:] = (
                f"{times[OURS]:.0f}",
                f"{times['torch']:.0f}",
                f"{gains[-1]:.2f}x",
            )
        lines.append(line)
    lines.append(["Mean", "", "", "", "", mean_and_worst(gains, "{:.2f}x")])
    header = ["µs", '`"defer"`', '`"raise"`', "Deterministic", "PyTorch's", "Over it"]
    return table(header, lines)
