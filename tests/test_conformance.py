import pytest

from tests.conformance import CASES, check_case


@pytest.mark.parametrize("case", CASES, ids=lambda case: case["id"])
def test_case(case, backend):
    check_case(case, backend)
