"""The verifier's check of what segment_reduce reports."""

import numpy as np
import pytest

from codegen.ir.steps import IN_OFFSETS
from codegen.ops.registry import find_op
from codegen.runtime.faults import Fault
from codegen.verify.reports import is_right_report

X = np.zeros(3)
# Entry 0 is in no segment, so its index is not bad. Offset 2 decreases.
OFFSETS, INDICES = np.array([1, 4, 2], np.uint8), np.array([9, 0, -4, 3, 0])
OF_INDEX = Fault(1, 3, 3, True, 0, 3, ~2 % 2**64)
OF_OFFSET = Fault(1, IN_OFFSETS + 2, 2, False, 0, 5, ~2 % 2**64)


def passes(report, indices=INDICES, negative="wrap"):
    arrays, options = (X, OFFSETS, indices, None), {"negative": negative}
    return is_right_report(report, find_op("segment_reduce"), arrays, options)


@pytest.mark.parametrize("record", [OF_INDEX, OF_OFFSET])
def test_each_field_of_a_record_counts(record):
    assert passes(record)
    for name, value in record._asdict().items():
        assert not passes(record._replace(**{name: value ^ 1})), name


def test_an_error_names_the_first_bad_index_or_else_the_first_bad_offset():
    assert passes(IndexError("indices[2] is -4, "))
    assert passes(IndexError("indices[3] is 3, "), negative="skip")
    assert passes(IndexError("offsets[2] is 2, "), indices=np.zeros(5, int))
    for wrong in ("indices[0] is 9, ", "indices[2] is 4, ", "offsets[2] is 2, "):
        assert not passes(IndexError(wrong))
