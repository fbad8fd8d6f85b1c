"""What was served and what was handed back. Importing this does not import PyTorch."""

from collections import Counter
from dataclasses import dataclass, field


@dataclass(frozen=True)
class Tally:
    calls: Counter[str] = field(default_factory=Counter)
    bytes: Counter[str] = field(default_factory=Counter)
    handed_back: Counter[tuple[str, str]] = field(default_factory=Counter)  # op, reason

    def __add__(self, other: "Tally") -> "Tally":
        return Tally(
            self.calls + other.calls,
            self.bytes + other.bytes,
            self.handed_back + other.handed_back,
        )

    def __sub__(self, other: "Tally") -> "Tally":
        return Tally(
            self.calls - other.calls,
            self.bytes - other.bytes,
            self.handed_back - other.handed_back,
        )

    def reasons(self) -> dict[str, dict[str, int]]:
        """For each op, the commonest first."""
        reasons: dict[str, dict[str, int]] = {}
        for (op, reason), calls in self.handed_back.most_common():
            reasons.setdefault(op, {})[reason] = calls
        return reasons

    def __str__(self) -> str:
        reasons = self.reasons()
        ops = sorted({*self.calls, *reasons}, key=lambda op: (-self.bytes[op], op))
        if not ops:
            return "PyTorch ran no op on a GPU that accelerate() overrides"
        rows = [("op", "served", "bytes", "handed back")]
        for op in ops:
            why = ", ".join(f"{r}: {n:,}" for r, n in reasons.get(op, {}).items())
            rows.append((op, f"{self.calls[op]:,}", f"{self.bytes[op]:,}", why))
        a, b, c = (max(len(row[column]) for row in rows) for column in range(3))
        return "\n".join(
            f"{op:{a}}  {calls:>{b}}  {size:>{c}}  {why}".rstrip()
            for op, calls, size, why in rows
        )
