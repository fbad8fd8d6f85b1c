"""python -m scripts.benchmark.prices RESULTS.json ...

Fits the prices of the copy strategies to what `drawn drawn-small --choices` measured on
an H100, and prints them. It needs no GPU.
"""

import json
import math
import statistics
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple
from unittest import mock

import click
import numpy as np
import torch

import codegen
from codegen.targets.cuda.copy import costs, select
from codegen.targets.cuda.copy.costs import Conditions, Offer
from codegen.targets.cuda.target import CudaTarget, overruled
from scripts.benchmark.draw import drawn_specs, small_specs
from scripts.benchmark.runners import with_stridegen
from scripts.benchmark.workload import Spec, make_workload

CYCLES_PER_US = 1750
LEAST_PACE = 97  # nothing is much faster than a plain copy
STEPS = (1.5, 1.2, 1.2, 1.07, 1.07, 1.02, 1.01)  # by which each sweep tries a price


class Timed(NamedTuple):
    call: int  # which of the calls it is a plan of
    conditions: Conditions
    offer: Offer
    cycles: float  # measured, for each lot


def timed_offers(
    call: int, spec: Spec, us_by_kernel: dict[str, float]
) -> Iterator[Timed]:
    with mock.patch.object(torch, "randn", torch.empty):  # the values do not matter
        ours: Any = with_stridegen(make_workload(spec))
    planned = codegen.explain(ours.func, *ours.args, **ours.keywords).call
    assert planned is not None
    thorough = overruled(CudaTarget(), tuning=True, haste=False)
    with mock.patch.object(select, "cost_of", wraps=costs.cost_of) as asked:
        planned.program_for(overruled(thorough, bricks=True))
    offers = [each.args[:2] for each in asked.call_args_list]
    for conditions, offer in offers:
        forced = planned.program_for(overruled(thorough, **{offer.strategy: True}))
        kernels = " + ".join(launch.spec.name for launch in forced.launches)
        if len(forced.launches) == 1 and kernels in us_by_kernel:
            cycles = us_by_kernel[kernels] * CYCLES_PER_US * conditions.multiprocessors
            lots = conditions.nbytes / costs.LOT_BYTES
            yield Timed(call, conditions, offer, cycles / lots)


class Fit:
    """Changes one price at a time, for as long as that lowers `loss`."""

    def __init__(self, timed: Sequence[Timed]) -> None:
        self.timed = timed
        self.prices: dict[str, Any] = {t.offer.strategy: t.offer.prices for t in timed}
        self.prices["tolls"] = costs.TOLLS
        self.calls = np.unique([t.call for t in timed], return_inverse=True)[1]
        self.measured = np.log([t.cycles for t in timed])
        self.lost = self.measured - self._least(self.measured)
        self.predicted = self._predict(np.zeros(len(timed)), "tolls")

    def _least(self, values: Any) -> Any:
        least = np.full(self.calls.max() + 1, np.inf)
        np.minimum.at(least, self.calls, values)
        return least[self.calls]

    def _predict(self, earlier: Any, changed: str) -> Any:
        predicted = earlier.copy()
        for n, (_, conditions, offer, _) in enumerate(self.timed):
            if changed in (offer.strategy, "tolls"):
                priced = offer._replace(prices=self.prices[offer.strategy])
                cost = costs.cost_of(conditions, priced, self.prices["tolls"])
                predicted[n] = math.log(cost)
        return predicted

    def loss(self, predicted: Any) -> float:
        """The time that wrong choices lose, large losses most; then plain error."""
        chance = np.exp((self._least(predicted) - predicted) / 0.02)
        chance /= np.bincount(self.calls, chance)[self.calls]
        error = np.abs(predicted - self.measured) * np.exp(-self.lost)
        return float(chance @ (self.lost + 3 * self.lost**2) + 0.06 * error.sum())

    def sweep(self, step: float) -> None:
        for name, prices in self.prices.items():
            for field in prices._fields:
                while self._try(name, field, lambda n: math.ceil(n * step + 0.1)):
                    pass
                while self._try(name, field, lambda n: math.floor(n / step)):
                    pass

    def _try(self, name: str, field: str, change: Callable[[int], int]) -> bool:
        old = self.prices[name]
        self.prices[name] = old._replace(**{field: change(getattr(old, field))})
        predicted = self._predict(self.predicted, name)
        is_too_good = getattr(self.prices[name], "pace", 100) < LEAST_PACE
        if is_too_good or self.loss(predicted) > self.loss(self.predicted) - 0.01:
            self.prices[name] = old
            return False
        self.predicted = predicted
        return True

    def share_of_best(self) -> float:
        chosen = self.lost[self.predicted == self._least(self.predicted)]
        return math.exp(-statistics.mean(chosen))


def _measured(paths: Sequence[Path]) -> Iterator[tuple[Spec, dict[str, float]]]:
    """Each layout call, with the time of each of its kernels."""
    for path in paths:
        for suite, rows in json.loads(path.read_text())["suites"].items():
            draw = small_specs if suite.startswith("drawn-small") else drawn_specs
            seed = int(rows[0]["id"].partition("-")[0])
            specs = {spec["id"]: spec for spec in draw(seed, 4 * len(rows))}
            for row in (row for row in rows if row["group"].startswith("Layout")):
                plans = reversed(row["us"].items())  # a kernel's first plan counts
                yield specs[row["id"]], {n.partition(" (")[0]: us for n, us in plans}


@click.command()
@click.argument(
    "paths", nargs=-1, required=True, type=click.Path(exists=True, path_type=Path)
)
def main(paths: tuple[Path, ...]) -> None:
    calls = enumerate(_measured(paths))
    fit = Fit([t for n, (spec, us) in calls for t in timed_offers(n, spec, us)])
    click.echo(f"Today's prices reach {fit.share_of_best():.1%} of the best choices.")
    for step in STEPS:
        fit.sweep(step)
    click.echo(f"These reach {fit.share_of_best():.1%}:")
    for name, prices in fit.prices.items():
        click.echo(f"{name}: {prices}")


if __name__ == "__main__":
    main()
