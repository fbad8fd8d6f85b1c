"""The conformance cases, through the C++ entry points and the CPU shim."""

import contextlib

import numpy as np
import pytest

from codegen.ir.dtypes import as_dtype
from codegen.ir.slicing import Masks
from codegen.runtime.scalars import as_item
from tests.conformance import CASES, assert_same_bits, base_array, view_of
from tests.host.arrays import execute
from tests.host.library import Code

ERRORS = {
    "ValueError": Code.INVALID_ARGUMENT,
    "TypeError": Code.INVALID_DTYPE,
    "IndexError": Code.BAD_INDEX,
}


def destination(case, arguments):
    x, expect = arguments["x"], case["expect"]
    shape = expect.get("shape", ())
    if "error" in expect and "indices" in arguments:
        indices = arguments["indices"]
        with contextlib.suppress(IndexError):
            first = arguments.get("batch_dims", 0) + indices.shape[-1]
            shape = indices.shape[:-1] + x.shape[first:]
    dtype = as_dtype(arguments.get("dtype") or x.dtype).numpy
    return np.ones(shape, dtype, arguments.get("order", "C"))


def translate(case, arguments):
    """The C++ op, its arrays with the destination first, and its options."""
    op = case["op"]
    if op == "copy":
        dst, src = arguments["dst"], arguments["src"]
        if isinstance(src, np.ndarray):
            return op, [dst, src], {}
        return "fill", [dst], {"value": as_item("src", src, as_dtype(dst.dtype))}
    if op.startswith("scatter"):
        arrays = [arguments[name] for name in ("x", "indices", "updates")]
        reduce = "add" if op == "scatter_nd_add" else arguments.get("reduce", "set")
        return "scatter_nd", [arrays[0].copy(), *arrays[1:]], {"reduce": reduce}
    arrays = [destination(case, arguments), arguments["x"]]
    if op == "gather_nd":
        options = {"batch_dims": arguments.get("batch_dims", 0)}
        return op, [*arrays, arguments["indices"]], options
    if op == "strided_slice":
        begin = arguments["begin"]
        masks = Masks(*(arguments.get(f"{name}_mask", 0) for name in Masks._fields))
        strides = arguments.get("strides") or [1] * len(begin)
        options = {"begin": begin, "end": arguments["end"], "strides": strides}
        return op, arrays, {"subscript": (*options.values(), masks)}
    if op == "tile":
        return op, arrays, {"reps": np.atleast_1d(arguments["reps"]).tolist()}
    return op, arrays, {}


def documented_refusal(op, arrays):
    """The code for a valid call that the C++ library leaves to its caller."""
    out, *inputs = arrays
    if any(np.shares_memory(out, array) for array in inputs):
        return Code.UNSUPPORTED
    if op in ("gather_nd", "scatter_nd"):
        indices = arrays[2 if op == "gather_nd" else 1]
        return None if indices.dtype in (np.int32, np.int64) else Code.NOT_BUILT
    return None


def check_case(library, case):
    """Whether the case was answered, rather than refused as documented."""
    arguments, bases = dict(case["args"]), {}
    for name, spec in sorted(case["args"].items()):
        if isinstance(spec, dict):
            bases[name] = bases[spec["alias"]] if "alias" in spec else base_array(spec)
            arguments[name] = view_of(bases[name], spec)
    op, arrays, options = translate(case, arguments)
    if op == "strided_slice" and len({*map(len, options["subscript"][:3])}) > 1:
        return False  # a Slice has one length for all three
    outcome = execute(library, op, *arrays, **options)
    if outcome.code == documented_refusal(op, arrays):
        return False
    if "error" in case["expect"]:
        assert outcome.code == ERRORS[case["expect"]["error"]], outcome.message
    else:
        assert outcome.code == Code.OK, outcome.message
        assert_same_bits(bases.get("dst", arrays[0]), base_array(case["expect"]))
    return True


@pytest.mark.parametrize("op", sorted({case["op"] for case in CASES}))
def test_conformance(library, op):
    answered = []
    for case in (case for case in CASES if case["op"] == op):
        try:
            answered.append(check_case(library, case))
        except AssertionError as error:
            error.add_note(f"in case {case['id']}")
            raise
    assert sum(answered) > len(answered) // 2
