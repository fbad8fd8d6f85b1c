"""Each op that joins, pads, scales or indexes, under what PyTorch does to programs."""

import contextlib
import io

import numpy as np
import pytest

torch = pytest.importorskip("torch")

from torch.autograd import forward_ad  # noqa: E402
from torch.utils.flop_counter import FlopCounterMode  # noqa: E402

import codegen  # noqa: E402
from tests.ops.calls import CALLS, operands, value_and_gradient  # noqa: E402

each_call = pytest.mark.parametrize(("ours", "theirs"), CALLS.values(), ids=CALLS)
assert_close = torch.testing.assert_close


@each_call
def test_eager(ours, theirs, backend):
    given = operands(backend)
    assert_close(value_and_gradient(ours, *given), value_and_gradient(theirs, *given))


@each_call
def test_one_graph_serves_every_size(ours, theirs, backend):
    torch.compiler.reset()
    compiled = torch.compile(ours, backend="aot_eager", fullgraph=True, dynamic=True)
    for rows, stance in ((5, "default"), (9, "fail_on_recompile")):
        given = operands(backend, rows)
        with torch.compiler.set_stance(stance):
            result = value_and_gradient(compiled, *given)
        assert_close(result, value_and_gradient(theirs, *given))


@pytest.mark.parametrize("name", [n for n in CALLS if "copy" not in n])
def test_transforms(name, backend):
    ours, theirs = CALLS[name]
    x, *others = operands(backend)
    batch = torch.stack([x, x.flip(0) / 2])
    mapped = torch.vmap(lambda one: ours(one, *others))(batch)
    assert_close(mapped, torch.stack([theirs(one, *others) for one in batch]))
    jacobian = torch.autograd.functional.jacobian(lambda x: theirs(x, *others), x)
    assert_close(torch.func.jacrev(ours)(x, *others), jacobian)
    try:
        _, tangent = torch.func.jvp(lambda x: ours(x, *others), (x,), (batch[1],))
    except NotImplementedError as refusal:
        assert "gradient" in str(refusal) and name.split()[0].endswith(
            ("reduce", "axis")
        )
    else:
        assert_close(tangent, (jacobian * batch[1]).sum((-2, -1)))


def test_one_graph_serves_every_factor_and_width(backend):
    def call(x, picks, number):
        rolled = codegen.roll(x, x.shape[0] // 2, 0)
        padded = codegen.pad(rolled, {-1: (0, x.shape[0])})
        scaled = codegen.flip(padded, 1, scale=number, bias=1 / number)
        return codegen.index_reduce(scaled, picks, number, scale=number, bounds="drop")

    torch.compiler.reset()
    compiled = torch.compile(call, backend="aot_eager", fullgraph=True, dynamic=True)
    for rows, number, stance in ((5, 0.1, "default"), (9, -3.7, "fail_on_recompile")):
        x, picks, _ = operands(backend, rows)
        with torch.compiler.set_stance(stance):
            result = value_and_gradient(compiled, x, picks, number)
        assert_close(result, value_and_gradient(call, x, picks, number), rtol=0, atol=0)


def test_a_constant_from_numpy_breaks_the_graph(backend):
    x, _, _ = operands(backend)
    compiled = torch.compile(
        lambda c: codegen.pad(x, 1, constant_values=c), backend="eager"
    )
    assert compiled(np.float32(2))[0, 0] == 2
    with pytest.raises(TypeError, match=r"constant_values is tensor.* its \.item\(\)"):
        compiled(x[0, 0])


PRODUCTS = {
    "flip": lambda x, w, *_: codegen.flip(x, 1, scale=w[:, None]),
    "index_reduce": lambda x, w, picks, _: codegen.index_reduce(
        x, picks, x, scale=w[:, None]
    ),
    "segment_reduce": lambda x, w, _, offsets: codegen.segment_reduce(
        x, offsets, weights=w
    ),
}


@pytest.mark.parametrize("product", PRODUCTS.values(), ids=PRODUCTS)
@pytest.mark.parametrize(
    "mode", [contextlib.nullcontext, lambda: FlopCounterMode(display=False)]
)
def test_a_gradient_has_a_tangent(product, mode, backend):
    """Under a dispatch mode the call goes through its operator."""
    x, *others = operands(backend, 4)
    w, tangent = x[:, 0].clone().requires_grad_(), x.cos()
    (expected,) = torch.autograd.grad(product(tangent, w, *others).sum(), w)
    with forward_ad.dual_level(), mode():
        result = product(forward_ad.make_dual(x, tangent), w, *others)
        assert_close(forward_ad.unpack_dual(result)[1], product(tangent, w, *others))
        (gradient,) = torch.autograd.grad(result.sum(), w)
        assert_close(forward_ad.unpack_dual(gradient).tangent, expected)


def test_an_exported_program_holds_them_all(backend):
    class All(torch.nn.Module):
        def forward(self, *given):
            return [ours(*given) for ours, _ in CALLS.values()]

    given, file = operands(backend), io.BytesIO()
    torch.export.save(torch.export.export(All(), given), file)
    results = torch.export.load(io.BytesIO(file.getvalue())).module()(*given)
    assert_close(list(results), [theirs(*given) for _, theirs in CALLS.values()])


@pytest.mark.gpu
@each_call
def test_a_cuda_graph_replays_on_new_data(ours, theirs):
    x, picks, offsets = given = operands("cuda")
    ours(*given)
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        result = ours(*given)
    x.cos_()
    picks.copy_(picks.flip(0))
    graph.replay()
    assert_close(result, theirs(x, picks, offsets))
