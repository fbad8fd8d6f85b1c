import pytest

from tests.conformance import CASES, check_case


def needs_float64_arithmetic(case):
    arguments = case["args"]
    computes = case["op"] == "scatter_nd_add" or arguments.get("reduce") in (
        "add",
        "mul",
    )
    return computes and arguments["x"]["dtype"] in ("float64", "complex128")


@pytest.mark.parametrize("case", CASES, ids=lambda case: case["id"])
def test_case_on_the_model(case):
    if needs_float64_arithmetic(case):
        with pytest.raises(NotImplementedError, match="float64"):
            check_case(case, "ascend-model")
    else:
        check_case(case, "ascend-model")
