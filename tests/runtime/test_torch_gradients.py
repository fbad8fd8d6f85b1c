"""Every gradient is either right or refused."""

import weakref
from contextlib import nullcontext

import numpy as np
import pytest

import codegen

torch = pytest.importorskip("torch")
forward_ad = torch.autograd.forward_ad
checkpoint = pytest.importorskip("torch.utils.checkpoint").checkpoint
# Any dispatch mode sends a call through its operator.
FlopCounterMode = pytest.importorskip("torch.utils.flop_counter").FlopCounterMode

DUPLICATES = [[2], [0], [-1]]
OUTSIDE = [[1], [7], [2]]

# Functions of x, of shape (3, 4), and the shapes of any further inputs.
DIFFERENTIABLE = {
    "contiguous": (lambda x: codegen.contiguous(x.T),),
    "to complex": (lambda x: codegen.contiguous(x, torch.complex128, "F"),),
    "slice": (lambda x: codegen.strided_slice(x, [1, 3], [9, 0], [1, -2]),),
    "masks": (
        lambda x: codegen.strided_slice(x, [0, 0, -1], [0] * 3, None, 0, 0, 2, 1, 4),
    ),
    "tile": (lambda x: codegen.tile(x, (2, 1, 2)),),
    "tile once": (lambda x: codegen.tile(x, 1),),
    "gather": (lambda x: codegen.gather_nd(x, DUPLICATES),),
    "batched": (lambda x: codegen.gather_nd(x, DUPLICATES, 1),),
    "drop": (lambda x: codegen.gather_nd(x, OUTSIDE, bounds="drop"),),
    "clip": (lambda x: codegen.gather_nd(x, OUTSIDE, bounds="clip"),),
    "add": (lambda x, u: codegen.scatter_nd_add(x, DUPLICATES, u), (3, 4)),
    "add broadcast": (lambda x, u: codegen.scatter_nd_add(x, DUPLICATES, u), (1, 1, 4)),
    "set": (lambda x, u: codegen.scatter_nd(x, DUPLICATES, u), (3, 4)),
    "set broadcast": (lambda x, u: codegen.scatter_nd(x, DUPLICATES, u), (1, 3, 1)),
    "set scalar": (lambda x: codegen.scatter_nd(x, DUPLICATES, 2.5),),
    "set drop": (lambda x, u: codegen.scatter_nd(x, OUTSIDE, u, bounds="drop"), (3, 4)),
    "set clip": (lambda x, u: codegen.scatter_nd(x, OUTSIDE, u, bounds="clip"), (3, 4)),
    "set sorted": (
        lambda x, u: codegen.scatter_nd(x, DUPLICATES, u, deterministic=True),
        (3, 4),
    ),
}


def sample(shape=(3, 4), device="cpu", dtype=torch.float64):
    values = torch.randn(shape, dtype=dtype, generator=torch.Generator().manual_seed(0))
    return values.to(device).requires_grad_()


@pytest.mark.parametrize("name", DIFFERENTIABLE)
def test_gradcheck_in_both_modes_and_twice(device, name):
    function, *shapes = DIFFERENTIABLE[name]
    inputs = [sample(shape, device) for shape in [(3, 4), *shapes]]
    close = {"nondet_tol": 1e-12}  # atomic sums come in any order
    assert torch.autograd.gradcheck(function, inputs, check_forward_ad=True, **close)
    assert torch.autograd.gradgradcheck(function, inputs, fast_mode=True, **close)


@pytest.mark.parametrize("name", ["slice", "gather"])
def test_complex_gradient_through_a_conjugate_view(name):
    (function,) = DIFFERENTIABLE[name]
    x = sample(dtype=torch.complex128)
    assert torch.autograd.gradcheck(lambda x: function(x.conj()).conj(), [x])


def test_narrowed_tile_sums_its_gradient_in_the_wider_dtype():
    x = torch.ones(1, requires_grad=True)
    tiled = codegen.tile(x, 2049, torch.float16)  # float16 cannot hold 2049
    tiled.backward(torch.ones_like(tiled))
    assert x.grad.tolist() == [2049]


def test_empty_result_has_a_zero_gradient():
    x = sample()
    nothing = torch.zeros(0, 1, dtype=torch.int64)
    codegen.gather_nd(x, nothing).sum().backward()
    codegen.tile(x, 0).sum().backward()
    assert torch.equal(x.grad, torch.zeros_like(x))


def test_huge_unsigned_index_gets_no_gradient():
    x = sample()
    indices = np.array([[0], [2**64 - 1], [1]], np.uint64)
    codegen.gather_nd(x, indices, 1, bounds="drop").sum().backward()
    assert x.grad.sum(1).tolist() == [1, 0, 1]


def test_indices_changed_before_backward_are_noticed():
    indices = torch.tensor(DUPLICATES)
    result = codegen.gather_nd(sample(), indices)
    codegen.copy(indices, 0)
    with pytest.raises(RuntimeError, match="modified by an inplace operation"):
        result.sum().backward()


def ours(x):
    rows = codegen.gather_nd(x.sin(), DUPLICATES)
    flipped = codegen.strided_slice(rows * x, [-1], [-9], [-1])
    return codegen.scatter_nd(x, [[1]], flipped[:1]).square().sum()


def theirs(x):
    flipped = (x.sin()[[2, 0, 2]] * x).flip(0)
    return torch.cat([x[:1], flipped[:1], x[2:]]).square().sum()


@pytest.mark.parametrize(
    "transform",
    [
        torch.func.grad,
        torch.func.jacfwd,
        torch.func.hessian,
        torch.func.functionalize,
        lambda f: torch.func.jacrev(torch.func.jacrev(f)),
        lambda f: torch.func.jacfwd(torch.func.jacfwd(f)),
        lambda f: torch.func.jacrev(torch.func.jacfwd(f)),
        lambda f: lambda x: torch.vmap(torch.func.grad(f))(torch.stack([x, 2 * x])),
    ],
)
def test_torch_func(transform):
    x = sample().detach()
    torch.testing.assert_close(transform(ours)(x), transform(theirs)(x))


@pytest.mark.filterwarnings("error:There is a performance drop")
@pytest.mark.parametrize("name", DIFFERENTIABLE)
def test_vmap_equals_a_loop(name):
    function, *shapes = DIFFERENTIABLE[name]
    inputs = [sample((*shape, 2)).detach() for shape in [(3, 4), *shapes]]
    one_by_one = [function(*(t[..., n] for t in inputs)) for n in range(2)]
    assert torch.equal(torch.vmap(function, -1)(*inputs), torch.stack(one_by_one))


def test_vmap_over_the_indices_alone():
    x, indices = sample(), torch.tensor([[[0], [2]], [[1], [-2]]])
    for function in (
        lambda at: codegen.gather_nd(x, at),
        lambda at: codegen.scatter_nd_add(x, at, 1),
    ):
        one_by_one = torch.stack([function(at) for at in indices])
        assert torch.equal(torch.vmap(function)(indices), one_by_one)


def test_constant_tensor_inside_a_transform():
    constant = sample().detach()
    gradient = torch.func.grad(lambda x: (codegen.contiguous(constant) * x).sum())
    assert torch.equal(gradient(constant), constant)


WITHOUT_RULE = {
    "mul": lambda x, plain: codegen.scatter_nd(x, [[0]], plain[:1], "mul"),
    "to integer": lambda x, plain: codegen.contiguous(x, "int32"),
    "out": lambda x, plain: codegen.contiguous(x, out=plain),
    "in place": lambda x, plain: codegen.scatter_nd_add(plain, [[0]], x[:1], out=plain),
    "copy from": lambda x, plain: codegen.copy(plain, x),
    "copy into": lambda x, plain: codegen.copy(x, plain),
    "fill": lambda x, plain: codegen.copy(x, 1),
    "into NumPy": lambda x, plain: codegen.copy(plain.numpy(), x),
    "NumPy result": lambda x, plain: codegen.scatter_nd(plain.numpy(), [[0]], x[:1]),
}


@pytest.mark.parametrize("name", WITHOUT_RULE)
@pytest.mark.parametrize("mode", ["reverse", "forward"])
def test_call_without_a_rule_raises_and_changes_nothing(name, mode):
    x, plain = sample(), torch.zeros(3, 4, dtype=torch.float64)
    with forward_ad.dual_level():
        if mode == "forward":
            x = forward_ad.make_dual(x.detach(), torch.ones_like(plain))
        with pytest.raises(NotImplementedError, match=r"gradient.*detach"):
            WITHOUT_RULE[name](x, plain)
    assert not plain.any() and torch.equal(x, sample())


def test_bad_arguments_get_the_usual_errors():
    x = sample()
    with pytest.raises(ValueError, match=r"updates has shape \(3,\)"):
        codegen.scatter_nd(x, [[0]], sample(3))
    with pytest.raises(ValueError, match="reduce 'sum'; choose"):
        codegen.scatter_nd(x, [[0]], 1, "sum")
    with pytest.raises(IndexError, match=r"indices\[0, 0\] is 9"):
        codegen.scatter_nd(x, [[9]], sample(4))


def test_parameter_is_updated_under_no_grad():
    weights = torch.nn.Parameter(torch.zeros(3, 4))
    with torch.no_grad():
        codegen.scatter_nd_add(weights, DUPLICATES, 1, out=weights)
    assert weights[:, 0].tolist() == [1, 0, 2]
    assert codegen.contiguous(weights).requires_grad


@pytest.mark.parametrize("dtype", [torch.bfloat16, torch.float16])
@pytest.mark.parametrize("way", ["eager", "twice", "torch.func", "ascend-model"])
def test_16_bit_gather_sums_its_gradient_in_float32(device, dtype, way):
    table = torch.ones(2, 4, dtype=dtype, device=device, requires_grad=True)
    rows = torch.zeros(4096, 1, dtype=torch.int64, device=device)
    backend = way if way == "ascend-model" else None

    def total(table):
        return codegen.gather_nd(table, rows, backend=backend).float().sum()

    if way == "torch.func":
        grad = torch.func.grad(total)(table)
    else:
        (grad,) = torch.autograd.grad(total(table), table, create_graph=way == "twice")
    assert grad.dtype == dtype and grad.tolist() == [[4096] * 4, [0] * 4]


def test_wide_update_sums_its_gradient_in_its_own_dtype():
    update = torch.ones((), requires_grad=True)
    x = torch.zeros(1, 257, dtype=torch.bfloat16)  # which cannot hold 257
    codegen.scatter_nd_add(x, [[0]], update).float().sum().backward()
    assert update.grad == 257


@pytest.mark.parametrize("name", DIFFERENTIABLE)
@pytest.mark.parametrize("through_operator", [False, True])
def test_values_are_neither_kept_nor_checked_for_writes(name, through_operator):
    function, *shapes = DIFFERENTIABLE[name]
    leaves = [sample(shape) for shape in [(3, 4), *shapes]]
    expected = torch.autograd.grad(function(*leaves).abs().sum(), leaves)
    inputs = [leaf.clone() for leaf in leaves]
    with FlopCounterMode(display=False) if through_operator else nullcontext():
        result = function(*inputs)
    assert ("Operator" in result.grad_fn.name()) == through_operator
    storages = [weakref.ref(x.detach().zero_().untyped_storage()) for x in inputs]
    del inputs
    assert all(storage() is None for storage in storages)
    torch.testing.assert_close(
        torch.autograd.grad(result.abs().sum(), leaves), expected
    )


def test_eager_gradient_uses_no_operator(device):
    table, rows = sample(device=device), torch.tensor(DUPLICATES, device=device)
    with torch.profiler.profile(
        activities=[torch.profiler.ProfilerActivity.CPU]
    ) as run:
        codegen.contiguous(codegen.gather_nd(table, rows).T).sum().backward()
    names = [event.name for event in run.events()]
    assert names.count("StridegenBackward") == 2
    assert not [name for name in names if name.startswith("stridegen::")]
    assert table.grad[:, 0].tolist() == [1, 0, 2]


def test_options_of_an_earlier_call_are_not_reused():
    x = sample()
    results = [codegen.tile(x, count) for count in (2, 3, 2)]
    assert [torch.autograd.grad(y.sum(), x)[0][0, 0] for y in results] == [2, 3, 2]


def test_batched_gradients_and_checkpoints():
    x = sample()
    expected = torch.autograd.functional.jacobian(theirs, x)
    found = torch.autograd.functional.jacobian(ours, x, vectorize=True)
    torch.testing.assert_close(found, expected)
    recomputed = checkpoint(ours, x, use_reentrant=False)
    torch.testing.assert_close(torch.autograd.grad(recomputed, x)[0], expected)


def test_forward_mode_over_an_eager_gradient():
    x, seed = sample(), torch.ones(3, 4, dtype=torch.float64)
    rows = codegen.gather_nd(x, DUPLICATES)
    with forward_ad.dual_level():
        (grad,) = torch.autograd.grad(rows, x, forward_ad.make_dual(seed, 5 * seed))
        assert forward_ad.unpack_dual(grad).tangent[:, 0].tolist() == [5, 0, 10]
