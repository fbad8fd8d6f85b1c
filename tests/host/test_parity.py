"""C++ and Python choose the same kernel, grid, pointers and parameter bytes."""

import functools
import math
from collections import defaultdict

from codegen.targets.cuda.target import CudaTarget
from codegen.verify.case import plan_case
from tests.host.draws import random_cases
from tests.host.library import STREAM, Code
from tests.host.plans import plan_in_cxx, pointers_of, problem_on_shim

# The shim is slow, so only calls up to this size are run.
MOST_ITEMS = 150_000


@functools.cache
def both_plans(library):
    """Each case, with Python's launches and the outcome in C++."""
    plans = []
    for case in random_cases():
        result, program = plan_case(case, CudaTarget())
        plans.append((case, program.launches, plan_in_cxx(library, case, result)))
    return plans


def is_built(library, launches):
    return all(launch.spec.name in library.specs for launch in launches)


def test_plans_agree_wherever_the_matrix_has_the_kernel(library):
    reached, longest = set(), 0
    for case, launches, outcome in both_plans(library):
        assert outcome.code == Code.OK, (case, outcome.message)
        if not is_built(library, launches):
            continue
        names = [launch.spec.name for launch in launches]
        assert [launch.spec.name for launch in outcome.launches] == names, case
        for ours, theirs in zip(outcome.launches, launches, strict=True):
            spec = theirs.spec
            shape = ours.blocks, ours.threads, ours.stream
            assert shape == (theirs.blocks, spec.threads, STREAM), case
            assert pointers_of(ours) == theirs.pointers, case
            assert ours.params == spec.params.pack(theirs.fields), (case, theirs.fields)
            reached.add((type(spec), spec.offset_bits))
        longest = max(longest, len(launches))
    built = {(type(spec), spec.offset_bits) for spec in library.specs.values()}
    # Only empty slices need the check alone, and the conformance cases have those.
    assert {kind.strategy for kind, _ in built - reached} == {"check"}
    assert longest > 1


def is_cheap_and_exact(case):
    shapes = [view.shape for view in (*case.inputs, case.out) if view]
    repeats = math.prod(case.options.get("reps", ()))
    if case.op == "scatter_nd":  # the order of duplicates must not show
        x, indices, _ = case.inputs
        shapes.append(indices.shape[:-1] + x.shape[indices.shape[-1] :])
        is_narrow_float = x.dtype.kind == "float" and x.dtype.itemsize == 2
        if case.options["reduce"] in ("set", "mul") or is_narrow_float:
            return False
    spans = [view.span[1] - view.span[0] for view in case.inputs]
    items = max(map(math.prod, shapes)) * repeats
    return items <= MOST_ITEMS and max(spans, default=0) <= 64 * MOST_ITEMS


def test_each_strategy_and_each_fallback_equals_numpy(library):
    groups = defaultdict(list)
    for case, launches, outcome in both_plans(library):
        if launches and is_cheap_and_exact(case):
            wanted, taken = launches[0].spec, outcome.launches[0].spec
            is_fallback = not is_built(library, launches)
            groups[type(wanted), type(taken), is_fallback].append(case)
    for cases in groups.values():
        for case in cases[:4]:
            assert problem_on_shim(library, case) is None, case
    strategies = {spec.strategy for spec in library.specs.values()}
    assert strategies - {taken.strategy for _, taken, _ in groups} <= {"check", "sweep"}
    fallbacks = {wanted.strategy for wanted, _, is_fallback in groups if is_fallback}
    assert fallbacks >= {"channels", "transpose", "private"}
