"""C++ and Python choose the same kernel, grid, pointers and parameter bytes.

Python plans for the same folder, so it falls back alike, or refuses alike.
"""

import ctypes
import functools
import math
import random
from collections import Counter, defaultdict
from dataclasses import replace
from itertools import accumulate

from codegen.ir.matrix import Matrix
from codegen.ir.options import OptionKind
from codegen.ops.registry import find_op
from codegen.ops.shared.call import plan_call, with_factors
from codegen.ops.shared.operands import Sharing
from codegen.targets.cuda.launch import NotBuiltError
from codegen.targets.cuda.target import CudaTarget
from codegen.verify.case import plan_case
from tests.host.draws import flat_lookups, random_cases, spoiled
from tests.host.library import DEVICE, STREAM, Code, library_of
from tests.host.op_draws import random_op_cases
from tests.host.plans import (
    FAULT_SLOT,
    FIRST_SCRATCH_SLOT,
    address_of,
    as_enqueued,
    plan_in_cxx,
    problem_on_shim,
)

# The shim is slow, so only calls up to this size are run.
MOST_ITEMS = 150_000
WORKSPACE = address_of(FIRST_SCRATCH_SLOT)
CODES = {
    ValueError: Code.INVALID_ARGUMENT,
    TypeError: Code.INVALID_DTYPE,
    IndexError: Code.BAD_INDEX,
    NotImplementedError: Code.UNSUPPORTED,
    NotBuiltError: Code.NOT_BUILT,
}


def with_destination(case):
    """As C++ takes it: the destination is given, and says what the dtype is."""
    out = case.out or result_of(case)
    options = {n: v for n, v in case.options.items() if n not in ("shape", "dtype")}
    return replace(case, out=out, options=options)


def result_of(case):
    op = find_op(case.op)
    inputs = with_factors(op, op.completed(case.inputs))
    return op.result(*inputs, **op.checked_options(case.options))


def assert_same_plan(library, case, has_workspace=False):
    """Returns what C++ did."""
    op, options = find_op(case.op), dict(case.options)
    if any(option.kind is OptionKind.DTYPE for option in op.options):
        options["dtype"] = case.out.dtype
    if "value" in options:  # C++ reads as many bytes as an item has
        options["value"] = options["value"].ljust(16)[: case.out.dtype.itemsize]
    case, needed = replace(case, options=options), ctypes.c_size_t()
    if has_workspace:
        asked = plan_in_cxx(library, case, case.out, (None, needed))
        assert not asked.launches
    workspace = (WORKSPACE - 3, needed) if has_workspace else None
    outcome = plan_in_cxx(library, case, case.out, workspace)

    arrays = op.named_arrays(op.completed(case.inputs)).values()
    sharing = [Sharing.SAME_VIEW if x is case.out else Sharing.NONE for x in arrays]
    out = case.out if op.has_result else None
    folder = library.folder._replace(has_workspace=has_workspace)
    try:
        _, program = plan_call(
            op, case.inputs, options, library.device, out, sharing, folder
        )
    except tuple(CODES) as error:
        assert (outcome.code, outcome.launches) == (CODES[type(error)], []), case
        # C++ sets the stride of an axis with one item to 0, and cuts a long message.
        message = str(error)[:251]
        assert outcome.message.split("strides")[0] == message.split("strides")[0]
        return outcome
    assert outcome.code == Code.OK, (case, outcome.message)

    sizes = (size + -size % 256 for size in program.scratch_bytes)
    *scratch, end = accumulate(sizes, initial=WORKSPACE)
    assert not scratch or end <= WORKSPACE - 3 + needed.value
    slots = [0, *(0 if x is case.out else n for n, x in enumerate(arrays, 1))]
    bases = [*map(address_of, slots), *scratch, address_of(FAULT_SLOT)]
    bases[0] *= op.has_result
    for ours, theirs in zip(outcome.launches, program.launches, strict=True):
        spec = theirs.spec
        shape = ours.spec, ours.blocks, ours.threads, ours.stream
        assert shape == (spec, theirs.blocks, spec.threads, STREAM), case
        assert ours.pool_bytes == theirs.pool_bytes, case
        assert (ours.addresses, ours.params) == as_enqueued(theirs, bases), case
    return outcome


def test_every_call_has_the_same_plan(library):
    outcomes = [assert_same_plan(library, with_destination(c)) for c in random_cases()]
    assert max(len(outcome.launches) for outcome in outcomes) > 1
    outcomes += [
        assert_same_plan(library, with_destination(case), has_workspace=True)
        for case in random_op_cases()
    ]
    with library.on(CudaTarget()):  # where atomics can queue
        outcomes += [
            assert_same_plan(library, with_destination(case), has_workspace=True)
            for case in flat_lookups()
        ]
    assert {outcome.code for outcome in outcomes} == {Code.OK}
    launched = {launch.spec for outcome in outcomes for launch in outcome.launches}
    reached = {type(spec) for spec in launched}
    # Only empty slices need the check alone, and spoiled calls have those.
    built = {type(spec) for spec in library.specs.values()}
    assert {kind.strategy for kind in built - reached} == {"check"}
    wide = {type(spec) for spec in launched if spec.offset_bits == 64}
    built = {type(spec) for spec in library.specs.values() if spec.offset_bits == 64}
    assert {kind.strategy for kind in built - wide} == {"check"}


def test_calls_without_a_workspace_are_served_or_refused_alike(library):
    cases = map(with_destination, filter(has_no_late_input, random_op_cases()[:1000]))
    codes = Counter(assert_same_plan(library, case).code for case in cases)
    assert set(codes) == {Code.OK, Code.UNSUPPORTED}


def has_no_late_input(case):
    op = find_op(case.op)
    given = zip(op.input_names, case.inputs, strict=False)
    return all(value is None for name, value in given if name in op.added_later)


def test_spoiled_calls_are_refused_in_the_same_words(library):
    rng = random.Random(1)
    cases = (spoiled(with_destination(case), rng) for case in random_cases()[:2000])
    codes = Counter(assert_same_plan(library, case).code for case in cases)
    for case in random_op_cases()[:1000]:
        codes[
            assert_same_plan(library, spoiled(with_destination(case), rng), True).code
        ] += 1
    assert set(codes) == set(Code) - {Code.CUDA_ERROR, Code.BAD_INDEX}


def test_a_subset_falls_back_alike():
    matrix = Matrix(ranks=(3,), vec_sizes=(1,))
    cases = map(with_destination, random_cases()[:2000])
    codes = Counter(assert_same_plan(library_of(matrix), case).code for case in cases)
    assert set(codes) == {Code.OK, Code.NOT_BUILT}


@functools.cache
def both_plans(library):
    """Each small case, with the launches that Python would compile, and C++'s."""
    plans = []
    for case in filter(is_cheap_and_exact, random_cases()):
        result, program = plan_case(case, DEVICE)
        plans.append((case, program.launches, plan_in_cxx(library, case, result)))
    return plans


def is_built(library, launches):
    return all(launch.spec.name in library.specs for launch in launches)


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
        if launches:
            wanted, taken = launches[0].spec, outcome.launches[0].spec
            is_fallback = not is_built(library, launches)
            groups[type(wanted), type(taken), is_fallback].append(case)
    for cases in groups.values():
        for case in cases[:4]:
            assert problem_on_shim(library, case) is None, case
    keys = {taken.tiling_key for _, taken, _ in groups}
    assert keys >= {*range(1, 10), 11, 12, 20, 21}
    fallbacks = {wanted.strategy for wanted, _, is_fallback in groups if is_fallback}
    assert fallbacks >= {"channels", "transpose", "private"}
