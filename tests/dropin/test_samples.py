"""PyTorch's own samples of each overridden op, with and without accelerate()."""

import functools
import os
from collections import Counter

import pytest

import codegen

torch = pytest.importorskip("torch")
pytest.importorskip("expecttest")  # which torch.testing._internal imports

from codegen.frameworks.pytorch.dropin.overrides import OVERRIDES  # noqa: E402
from tests.dropin.compare import compare  # noqa: E402
from tests.ops.test_opinfo import op_infos  # noqa: E402

PADS = ("pad1d", "pad2d", "pad3d")
# For each OpInfo, the ops that must serve some of its samples or of their gradients.
SERVED = {
    "clone": ["copy_"],
    "contiguous": ["copy_"],
    "repeat": ["copy_"],
    "cat": ["cat"],
    "stack": ["cat"],
    "roll": ["roll"],
    "flip": ["flip"],
    "constant_pad_nd": ["constant_pad_nd"],
    "nn.functional.pad.reflect": [f"reflection_{pad}" for pad in PADS],
    "nn.functional.pad.replicate": [f"replication_{pad}" for pad in PADS],
    "nn.functional.pad.circular": ["copy_"],
    "index_select": ["index_select", "index_add_"],
    "gather": ["gather", "scatter_add_"],
    "__getitem__": ["index", "index_put_"],
    "index_put": ["index_put_"],
    "index_add": ["index_add", "index_add_"],
    "index_copy": ["index_copy", "index_copy_"],
    "scatter": ["scatter", "scatter_"],
    "scatter_add": ["scatter_add", "scatter_add_"],
    **{
        f"scatter_reduce.{how}": ["scatter_reduce", "scatter_reduce_"]
        for how in ("sum", "prod", "mean", "amin", "amax")
    },
    "nn.functional.embedding": ["index_select", "embedding_dense_backward"],
}
SUMS = ("index_add", "index_put", "scatter")
# Each dtype costs the shim a compiler's run for each kernel.
OTHER_DTYPES = [torch.bfloat16, torch.float64, torch.int64, torch.uint8, torch.bool]


def test_every_override_has_samples():
    assert set().union(*SERVED.values()) == {override.name for override in OVERRIDES}


@pytest.mark.parametrize("name", SERVED)
def test_samples(name, device):
    calls = served_among_samples(name, device, torch.float32)
    assert [op for op in SERVED[name] if not calls[op]] == []
    if device == "cuda" or "CODEGEN_TEST_ROUNDS" in os.environ:
        for dtype in op_infos()[name].supported_dtypes(device) & {*OTHER_DTYPES}:
            if not (
                dtype == torch.bfloat16 and name.startswith(SUMS)
            ):  # ours are finer
                served_among_samples(name, device, dtype)


def served_among_samples(name, device, dtype):
    info, calls = op_infos()[name], Counter()
    differentiates = dtype.is_floating_point and dtype.itemsize > 2
    for dense in info.sample_inputs(device, dtype, requires_grad=differentiates):
        if dense.kwargs.get("sparse") or "max_norm" in dense.kwargs:
            continue  # the gradient is not dense, or the call changes its input
        for sample in (dense, dense.noncontiguous()):
            about = {"about": sample.summary()}
            forward = functools.partial(outcome, info.op, sample)
            calls.update(compare(forward, not name.startswith(SUMS), **about).calls)
            if differentiates and "reduce" not in sample.kwargs:
                backward = functools.partial(gradients, info.op, sample)
                calls.update(compare(backward, False, **about).calls)
            if info.inplace_variant and not sample.broadcasts_input:
                in_place = functools.partial(written, info.inplace_variant, sample)
                calls.update(compare(in_place, False, **about).calls)
    return calls


def outcome(op, sample):
    return op(sample.input, *sample.args, **sample.kwargs)


def gradients(op, sample):
    result = outcome(op, sample)
    values = torch.utils._pytree.tree_leaves((sample.input, sample.args, sample.kwargs))
    leaves = [x for x in values if getattr(x, "requires_grad", False)]
    if not result.requires_grad:
        return ()
    seed = torch.linspace(
        1, 2, result.numel(), device=result.device, dtype=result.dtype
    )
    return torch.autograd.grad(
        result, leaves, seed.view(result.shape), allow_unused=True
    )


@torch.no_grad()
def written(op, sample):
    x = sample.input
    target = x.new_empty_strided(x.shape, x.stride()).copy_(x)
    assert op(target, *sample.args, **sample.kwargs) is target
    return target


@pytest.mark.parametrize(
    "name",
    ["cat", "roll", "index_select", "index_add", "gather", "scatter", "scatter_add"],
)
@pytest.mark.filterwarnings("ignore:An output with one or more elements was resized")
def test_pytorch_raises_its_own_errors(name, device):
    info = op_infos()[name]
    wrong = [*info.error_inputs(device)]
    assert wrong
    for each in wrong:
        with pytest.raises(each.error_type) as plain:
            outcome(info.op, each.sample_input)
        if "is out of bounds for dimension" in str(plain.value):
            continue  # a bad index, which only PyTorch's CPU kernels can raise at once
        with pytest.raises(each.error_type) as ours, codegen.accelerate(min_bytes=0):
            outcome(info.op, each.sample_input)
        assert str(ours.value) == str(plain.value)
