"""What a reader finds in the fault record at each step of a kernel's report."""

import re

import numpy as np
import pytest

from codegen.backends import nvrtc
from codegen.backends.cxx import build_library
from codegen.emit.source import render
from codegen.emit.templates import include_dir
from codegen.ir.matrix import Matrix
from codegen.ops.registry import kernels_of

# It copies the record just before the store that publishes it.
HARNESS = """
#include "stridegen/shim.h"
#undef STRIDEGEN_CHECK_GLOBAL
#define STRIDEGEN_CHECK_GLOBAL(...)
static char *watched, *copy;
#define __atomic_store_n(at, value, _) (memcpy(copy, watched, 56), *(at) = value)
#include "stridegen/lookup.h"

struct Lookup {
  unsigned depth = 1, first_axis = 2, tuple_step = 4, skips_negative = 0;
  struct { unsigned extent = 10; } indexed[1];
};

extern "C" void report_row(char* record, char* unpublished, int row, int index) {
  const Lookup lookup;
  watched = record, copy = unpublished;
  stridegen::report<int>(record, reinterpret_cast<char*>(&index), row, lookup);
}
"""


@pytest.fixture(scope="module")
def report():
    """From a record and a row's bad index, to the record unpublished and final."""
    library = build_library(HARNESS, [include_dir()])

    def run(before, row, index):
        record, unpublished = np.array(before, np.uint64), np.zeros(7, np.uint64)
        library.report_row(record.ctypes, unpublished.ctypes, row, index)
        return unpublished.tolist(), record.tolist()

    return run


def record_of(row, index, seen=1, earliest=None):
    lowest = row if earliest is None else earliest
    return [seen, row, index % 2**64, 1, 2, 10, ~lowest % 2**64]


def test_a_report_is_whole_before_it_is_seen(report):
    unpublished, after = report([0] * 7, 5, -11)
    assert (unpublished, after) == (record_of(5, -11, seen=0), record_of(5, -11))


@pytest.mark.parametrize("seen", [0, 1], ids=["being written or cleared", "finished"])
@pytest.mark.parametrize("row", [3, 8])
def test_a_claimed_record_changes_only_in_its_lowest_position(report, seen, row):
    _, after = report(record_of(5, -11, seen), row, 12)
    assert after == record_of(5, -11, seen, earliest=min(row, 5))


@pytest.mark.nvrtc
def test_the_gpu_code_keeps_that_order_without_a_fence():
    """A fence anywhere in a kernel makes each of its atomics wait for its result."""
    kernels = kernels_of(Matrix(("gather_nd",), ("cuda",), tiling_keys=("check",)))
    ptx = nvrtc.compile_unit(render([kernels[0].spec]), 90, ptx=True).decode()
    steps = re.findall(r"\b(atom|st\.release\.sys|st|membar|fence)\.", ptx)
    assert steps == ["atom", *["st"] * 5, "st.release.sys"]
