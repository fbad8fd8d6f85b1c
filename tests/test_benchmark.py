"""The benchmark's suites, on small host tensors and the CPU shim. No time is judged."""

import importlib
from dataclasses import replace

import pytest

from codegen.backends.cpu import CpuBackend
from tests.pages import PAGES
from tests.proof.devices import HostRecorder

torch = pytest.importorskip("torch")
main = importlib.import_module("scripts.benchmark.__main__")
calls, jobs, report, workloads = main.calls, main.jobs, main.report, main.workloads
choices, contest, draw, publish, timing = (
    importlib.import_module(f"scripts.benchmark.{name}")
    for name in ("choices", "contest", "draw", "publish", "timing")
)
OURS, Row = report.OURS, report.Row


@pytest.fixture(autouse=True)
def no_gpu_to_wait_for(monkeypatch):
    monkeypatch.setattr(torch.cuda, "synchronize", lambda: None)


def one_second_each(right):
    return dict.fromkeys(right, 1.0)


def outcome(entry, runners_of=lambda made: contest.only(made, (OURS, "torch"))):
    made = replace(entry.make(), timer=one_second_each)
    return contest.run(entry, made, runners_of(made), bandwidth=1e6)


def assert_both_are_right(entry):
    row = outcome(entry)
    assert (row.errors, row.gain) == ({}, 1)


class AnyKernel(dict):
    """Each took 5 microseconds."""

    def __contains__(self, name):
        return True

    def __missing__(self, name):
        return 5.0


def tiny(usual):
    return 5 if usual < 10_000 else 41


@pytest.mark.parametrize("entry", list(jobs.entries(tiny)), ids=lambda entry: entry.id)
def test_jobs(entry):
    assert_both_are_right(entry)


@pytest.mark.parametrize(
    "entry",
    [e for e in calls.entries() if e.group != "Graph" or "0.25" in e.id],
    ids=lambda entry: entry.id,
)
def test_calls(entry, monkeypatch):
    monkeypatch.setattr(calls, "MOST_CALLS", 1)
    assert_both_are_right(entry)


@pytest.mark.parametrize("trains", [False, True])
def test_a_models_step_is_checked_against_plain_pytorch(trains):
    model, x = torch.nn.Linear(3, 2), torch.randn(5, 3)
    made = main.models.contest_of("linear", model, lambda: model(x), trains)
    entry = contest.Entry("linear", "Models", lambda: made)
    assert_both_are_right(entry)
    x.neg_().add_(1)
    assert outcome(entry).is_wrong


def test_drawn_workloads_and_their_modes():
    specs = list(draw.drawn_specs(1, 10, least_bytes=2000))
    assert len({spec["op"] for spec in specs}) == 6
    for entry in (*workloads.entries(specs), *workloads.mode_entries(specs)):
        assert_both_are_right(entry)


def test_a_seed_draws_the_same_large_workloads():
    specs = list(draw.drawn_specs(7, 200))
    assert specs == list(draw.drawn_specs(7, 200)) != list(draw.drawn_specs(8, 200))
    for spec in (spec for spec in specs if spec["op"] == "contiguous"):
        x = torch.empty(
            spec["shape"], dtype=getattr(torch, spec["dtype"]), device="meta"
        )
        assert 100e6 < x.nbytes < 310e6


TRANSPOSE = {"id": "t", "op": "contiguous", "dtype": "float16", "permute": [1, 0]}


def test_a_wrong_result_is_reported_and_not_timed():
    (entry,) = workloads.entries([TRANSPOSE | {"shape": [5, 5]}])
    row = outcome(entry, lambda _: {OURS: lambda: lambda: torch.zeros(5, 5).half()})
    assert (row.us, row.errors) == ({}, {OURS: "AssertionError: wrong result"})
    assert row.is_wrong and row.floor_us == pytest.approx(100)


def test_each_choice_runs_a_kernel_of_its_own():
    (entry,) = workloads.entries([TRANSPOSE | {"shape": [128, 256]}])
    backends = []

    def with_target(backend, target):
        backends.append(HostRecorder(backend, target))
        return backends[-1]

    row = outcome(
        entry, lambda it: choices.plans_as_runners(it, CpuBackend(), with_target)
    )
    ran = [spec.name for backend in backends for spec in backend.specs]
    assert not row.errors and len(set(ran)) > 4
    assert [name.split()[0] for name in row.us] == [OURS, *ran[1:]]
    assert ran[0] == ran[1] != ran[2]


def test_prices_are_fitted_to_what_was_measured():
    """By these times, pack is always the fastest."""
    prices, timed = importlib.import_module("scripts.benchmark.prices"), []
    for call, spec in enumerate(draw.drawn_specs(3, 4, 3e5)):
        offers = prices.timed_offers(call, spec, AnyKernel())
        timed += [
            t._replace(cycles=t.cycles / (2 if t.offer.strategy == "pack" else 1))
            for t in offers
        ]
    fit = prices.Fit(timed)
    before = fit.share_of_best()
    for step in prices.STEPS:
        fit.sweep(step)
    assert before < fit.share_of_best()


def test_what_the_last_runner_leaves_behind_reaches_no_others_median():
    order = [""]

    def batch(name):
        order.append(name)
        return 2.0 if order[-2] == "last" else 1.0

    medians = timing.median_batches(batch, ["first", "second", "third", "last"])
    assert [medians[name] for name in ("first", "second", "third")] == [1.0] * 3


def test_the_timer_stays_within_the_calls_that_new_shapes_are_made_for():
    count = []
    timing.timed(lambda: count.append(0))
    assert timing.seconds_in_turns({"quick": lambda: count.append(0)}).keys() == {
        "quick"
    }
    assert timing.BATCHES < len(count) <= timing.MOST_CALLS


ROWS = [
    Row("a", "Scatter", "x", 50, {OURS: 100, "torch": 100, "jax": 300}),
    Row("b", "Scatter", "y", 80, {OURS: 100, "torch": 200}),
    Row("c", "Scatter", "z", 20, {OURS: 10, "cupy": 320}),
]


def test_the_summary_gives_medians_beside_means():
    assert report.summary_table(ROWS).splitlines()[2:] == [
        "| Scatter (3) | 93%, 80%, 50% | 2 of 3 | 4.00x, 2.00x, 1.00x |"
    ]


def test_tables_replace_what_stood_at_their_marks(tmp_path):
    for page in ("performance.md", "timings.md"):
        (tmp_path / page).write_text("a\n<!-- odd rows -->\nold\n<!-- end -->\nb\n")
    publish.write_tables("odd", ROWS[:1], tmp_path)
    assert (tmp_path / "timings.md").read_text().splitlines()[4:] == [
        "| a | x | 100 | 50% | 100 PyTorch | 1.00x |",
        "<!-- end -->",
        "b",
    ]


def test_every_mark_in_the_docs_names_a_suite():
    lines = (line for page in PAGES for line in page.read_text().splitlines())
    marks = {
        line.split()[1] for line in lines if line.endswith(("summary -->", "rows -->"))
    }
    assert marks and marks <= main.suites(1, 1).keys()
