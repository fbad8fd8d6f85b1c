"""The registered operators, and the plain functions under PyTorch's tracers."""

import importlib
import itertools

import numpy as np
import pytest

import codegen

torch = pytest.importorskip("torch")


@pytest.fixture(autouse=True)
def fresh_compiler():
    torch.compiler.reset()


@pytest.fixture
def ops():
    return importlib.import_module("codegen.runtime.pytorch.operators").OPS


def sample(*shape, device="cpu"):
    return torch.arange(np.prod(shape), device=device).double().reshape(shape)


def compiled(function, **keywords):
    return torch.compile(function, fullgraph=True, backend="aot_eager", **keywords)


SLICE = [1, 3], [9, 0], [1, -2], [0] * 5
# Each operator's arguments, but for the backend, from x, indices and updates.
OPERATORS = {
    "contiguous": lambda x, i, u: (x, torch.float32, "F"),
    "tile": lambda x, i, u: (x, [2, 1, 2], None, "C"),
    "strided_slice": lambda x, i, u: (x, *SLICE),
    "unslice": lambda x, i, u: (u, [3, 8], [1, 7], *SLICE[1:]),
    "gather_nd": lambda x, i, u: (x, i, 0, "raise"),
    "scatter_nd add": lambda x, i, u: (x, i, u, "add", "raise", False),
    "scatter_nd set": lambda x, i, u: (x, i, u, "set", "raise", False),
    "scatter_nd_": lambda x, i, u: (x, i, u, "add", "raise", False),
    "scatter_nd_add": lambda x, i, u: (x, i, u, "raise", False),
    "scatter_nd_add_": lambda x, i, u: (x, i, u, "raise", False),
    "scatter_nd_add_functional": lambda x, i, u: (x, i, u, "raise", False),
    "fill_functional": lambda x, i, u: (x, 2.5),
    "copy_": lambda x, i, u: (x, u[0]),
    "fill_": lambda x, i, u: (x, 2.5),
}


@pytest.mark.parametrize("name", OPERATORS)
def test_opcheck(ops, device, name):
    has_gradient = not name.endswith(("_", "_functional"))
    x, updates = (
        sample(n, 4, device=device).requires_grad_(has_gradient) for n in (3, 2)
    )
    arguments = OPERATORS[name](x, torch.tensor([[2], [0]], device=device), updates)
    operator = getattr(ops, name.split()[0]).default
    report = torch.library.opcheck(operator, (*arguments, None))
    assert set(report.values()) == {"SUCCESS"}


def test_fake_slice_has_the_length_of_a_python_slice():
    x = torch.empty(3, device="meta")
    ends = [-(2**70), *range(-5, 5), 2**63 - 1]
    for begin, end, step in itertools.product(ends, ends, [-(2**63), -2, -1, 1, 2]):
        result = codegen.strided_slice(x, [begin], [end], [step])
        assert len(result) == len(range(3)[begin:end:step]), (begin, end, step)


def every_function(x, indices):
    y = codegen.tile(codegen.contiguous(x.T * 2, "float64").T, (2, 1), order="F")
    y = codegen.strided_slice(y, [y.shape[0] - 2], [0], [-1], end_mask=1)
    rows = codegen.gather_nd(y, indices, bounds="defer")
    y = codegen.scatter_nd(y, indices, rows.flip(0) + 1)
    return codegen.scatter_nd_add(y, [[1]], 0.1)


def assert_matches_eager(function, rows, device):
    x = sample(rows, 4, device=device).requires_grad_()
    indices = torch.tensor([[2], [0], [2]], device=device)
    results = [run(x, indices) for run in (function, every_function)]
    torch.testing.assert_close(*results, rtol=0, atol=0)
    gradients = [torch.autograd.grad(y.square().sum(), x) for y in results]
    torch.testing.assert_close(*gradients)


def test_one_graph_serves_every_size(device):
    function = compiled(every_function, dynamic=True)
    assert_matches_eager(function, 5, device)
    with torch.compiler.set_stance("fail_on_recompile"):
        assert_matches_eager(function, 7, device)


@pytest.mark.gpu
@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs PyTorch for CUDA")
def test_inductor():
    assert_matches_eager(torch.compile(every_function, fullgraph=True), 5, "cuda")


def writes(x, out, indices):
    codegen.scatter_nd_add(x, indices, out[0, 0], out=x)
    codegen.copy(x[:, ::2], x[0, 1])
    codegen.copy(x[1], -1.5)
    return codegen.contiguous(x.T, out=out)


@pytest.mark.parametrize("compiler", ["aot_eager", "inductor"])
def test_writes_in_place(device, compiler):
    outcomes = []
    for run in (writes, torch.compile(writes, fullgraph=True, backend=compiler)):
        x, out = sample(3, 4, device=device), sample(4, 3, device=device)
        outcomes.append((run(x, out, torch.tensor([[2], [0]], device=device)), x, out))
    torch.testing.assert_close(*outcomes)


def test_number_of_indices_may_depend_on_data():
    function = compiled(lambda x: codegen.gather_nd(x, (x > 8).nonzero()))
    with torch._dynamo.config.patch(capture_dynamic_output_shape_ops=True):
        assert function(sample(3, 4)).tolist() == [9, 10, 11]


@pytest.mark.parametrize("dtype", [torch.float32, "fp32", np.float32])
def test_dtype_spellings(dtype):
    assert (
        compiled(lambda x: codegen.tile(x, 2, dtype))(sample(2)).dtype == torch.float32
    )


def test_every_function_takes_a_size_that_depends_on_data():
    def function(x):
        at = (x > 8).nonzero()
        rows = codegen.tile(codegen.contiguous(at, order="F"), (2, 1))
        picked = codegen.gather_nd(x, at)
        codegen.copy(picked, picked + 1)
        return rows, codegen.scatter_nd_add(x, at, picked)

    with torch._dynamo.config.patch(capture_dynamic_output_shape_ops=True):
        torch.testing.assert_close(
            compiled(function)(sample(3, 4)), function(sample(3, 4))
        )


def test_export_sets_no_limit_on_a_size():
    class Model(torch.nn.Module):
        def forward(self, x, at):
            return codegen.scatter_nd_add(
                x, at, codegen.gather_nd(codegen.tile(x, 1), at)
            )

    sizes = [{0: torch.export.Dim("rows")}, {0: torch.export.Dim("picked")}]
    at = torch.tensor([[1], [0], [1]])
    program = torch.export.export(Model(), (sample(5, 2), at), dynamic_shapes=sizes)
    assert program.module()(sample(2, 2), at[:2]).tolist() == [[0, 2], [4, 6]]


def test_listed_tuple_of_length_0():
    assert compiled(lambda x: codegen.gather_nd(x, [[]]))(sample(2)).shape == (1, 2)


def test_bad_index_raises_from_a_graph():
    with pytest.raises(IndexError, match=r"indices\[0, 0\] is 5"):
        compiled(codegen.gather_nd)(sample(3, 4), torch.tensor([[5]]))


def test_missing_gradient_rule_raises_while_compiling():
    function = compiled(lambda x: codegen.scatter_nd(x, [[0]], 2.0, "mul"))
    with pytest.raises(RuntimeError, match="reduce='mul' has none"):
        function(sample(3, 4).requires_grad_())


def test_transforms_inside_a_graph():
    def derivatives(x):
        def total(x):
            return codegen.tile(x, 3).sum()

        return torch.func.grad(total)(x), torch.func.jvp(total, (x,), (x + 1,))[1]

    gradient, tangent = compiled(derivatives)(sample(2))
    assert gradient.tolist() == [3, 3] and tangent.item() == 9


def test_write_of_a_tangent_is_refused_inside_a_graph():
    def write(x):
        return codegen.copy(torch.zeros_like(x), x)

    with pytest.raises(RuntimeError, match="src requires a gradient"):
        compiled(lambda x: torch.func.jvp(write, (x,), (x + 1,)))(sample(2))


def test_numpy_arrays_run_outside_the_graph():
    function = torch.compile(lambda x: codegen.tile(x + 1, 2) * 2, backend="eager")
    assert function(np.arange(2)).tolist() == [2, 4, 2, 4]


def test_export_keeps_sizes_symbolic():
    class Model(torch.nn.Module):
        def forward(self, x):
            return codegen.strided_slice(codegen.tile(x, 2), [1], [x.shape[0] + 1])

    sizes = [{0: torch.export.Dim.DYNAMIC}]
    program = torch.export.export(Model(), (sample(5),), dynamic_shapes=sizes)
    assert program.module()(sample(4)).tolist() == [1, 2, 3, 0]


def test_make_fx_records_calls_on_real_tensors():
    from torch.fx.experimental.proxy_tensor import make_fx

    codegen.tile(sample(2), 2)
    graph = make_fx(lambda x: codegen.tile(x, 2))(sample(2))
    assert graph(sample(2) + 5).tolist() == [5, 6, 5, 6]
