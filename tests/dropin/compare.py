"""A call under accelerate(), beside the same call in plain PyTorch."""

import torch

import codegen


def assert_same(result, expected, exact=True, about=""):
    """In values, dtype, strides and version."""
    tolerance = {"rtol": 0, "atol": 0} if exact else {}
    torch.testing.assert_close(
        result,
        expected,
        equal_nan=True,
        check_stride=True,
        msg=lambda text: f"{about}: {text}",
        **tolerance,
    )
    assert versions(result) == versions(expected), about


def versions(tree):
    leaves = torch.utils._pytree.tree_leaves(tree)
    return [x._version for x in leaves if torch.is_tensor(x) and not x.is_inference()]


def compare(call, exact=True, min_bytes=0, about=""):
    """Returns the report."""
    expected = call()
    with codegen.accelerate(min_bytes=min_bytes) as served:
        result = call()
    assert_same(result, expected, exact, about)
    return served


def numbered(*shape, device, dtype=torch.float32):
    """Whole numbers, whose sums are exact in any order."""
    count = torch.Size(shape).numel()
    return torch.arange(count, device=device).to(dtype).view(shape)
