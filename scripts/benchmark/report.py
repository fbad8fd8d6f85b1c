"""The one report: rows of times, and their means and medians, as Markdown."""

import statistics
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

OURS = "stridegen"
NAMES = {
    OURS: OURS,
    "torch": "PyTorch",
    "compile": "torch.compile",
    "tuned": "autotuned",
    "cupy": "CuPy",
    "jax": "JAX",
}
_SHARE, _RATIO = "{:.0%}", "{:.2f}x"


@dataclass
class Row:
    """The outcome of one contest. The mappings are by runner."""

    id: str
    group: str
    what: str
    floor_us: float | None = None
    us: dict[str, float] = field(default_factory=dict)
    first_call_ms: dict[str, float] = field(default_factory=dict)
    errors: dict[str, str] = field(default_factory=dict)

    @property
    def best_other(self) -> str | None:
        others = (name for name in self.us if name != OURS)
        return min(others, key=self.us.__getitem__, default=None)

    @property
    def gain(self) -> float | None:
        """How many times as fast as the best other runner ours is."""
        other = self.best_other
        return self.us[other] / self.us[OURS] if other and OURS in self.us else None

    def share(self, runner: str = OURS) -> float | None:
        """Of the memory floor."""
        if self.floor_us is None or runner not in self.us:
            return None
        return self.floor_us / self.us[runner]

    @property
    def is_wrong(self) -> bool:
        """Whether a runner of ours failed: the usual one, or another plan."""
        return any(name == OURS or name not in NAMES for name in self.errors)


def groups_of(rows: Sequence[Row]) -> dict[str, list[Row]]:
    groups: dict[str, list[Row]] = {}
    for row in rows:
        groups.setdefault(row.group, []).append(row)
    return groups


def known(values: Iterable[float | None]) -> list[float]:
    return [value for value in values if value is not None]


def summary_table(rows: Sequence[Row]) -> str:
    header = ["Mean, median, worst", "Share of the floor", "At 75% or more"]
    lines = [[*header, "Over the best other"]]
    for name, group in groups_of(rows).items():
        shares = known(row.share() for row in group)
        high = sum(round(share, 2) >= 0.75 for share in shares)
        lines.append(
            [
                f"{name} ({len(group)})",
                _spread(shares, _SHARE),
                f"{high} of {len(shares)}" if shares else "",
                _spread(known(row.gain for row in group), _RATIO),
            ]
        )
    return _table(lines)


def rows_table(rows: Sequence[Row]) -> str:
    header = ["Call", "Shapes", "µs", "Share of the floor", "Best other, µs", "Over it"]
    return _table([header, *map(cells_of, rows)], left=2)


def cells_of(row: Row) -> list[str]:
    other, share, gain = row.best_other, row.share(), row.gain
    return [
        row.id,
        row.what,
        _microseconds(row.us[OURS]) if OURS in row.us else "failed",
        "" if share is None else _SHARE.format(share),
        f"{_microseconds(row.us[other])} {NAMES.get(other, other)}" if other else "",
        "" if gain is None else _RATIO.format(gain),
    ]


def first_calls(rows: Sequence[Row]) -> str:
    times = {name: known(row.first_call_ms.get(name) for row in rows) for name in NAMES}
    medians = (f"{NAMES[n]} {statistics.median(t):.3g}" for n, t in times.items() if t)
    return f"Median first call, in ms: {', '.join(medians)}."


def _microseconds(us: float) -> str:
    return f"{us:.1f}" if us < 50 else f"{us:.0f}"


def _spread(values: Sequence[float], style: str) -> str:
    kinds = (statistics.geometric_mean, statistics.median, min)
    return ", ".join(style.format(kind(values)) for kind in kinds) if values else ""


def _table(lines: Sequence[Sequence[str]], left: int = 1) -> str:
    """The first line is the header. A column that has nothing else is left out."""
    header, *body = lines
    rule = ["---"] * left + ["---:"] * (len(header) - left)
    kept = [n for n in range(len(header)) if any(line[n] for line in body)]
    return "".join(
        f"| {' | '.join(line[n] for n in kept)} |\n" for line in (header, rule, *body)
    )
