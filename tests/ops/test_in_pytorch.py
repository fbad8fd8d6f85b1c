"""Each op that joins, pads, scales or indexes, under what PyTorch does to programs."""

import io

import pytest

torch = pytest.importorskip("torch")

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
