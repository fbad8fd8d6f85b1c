"""The derivatives of contiguous and flip in x, scale and bias, beside PyTorch's."""

import itertools

import pytest

import codegen

torch = pytest.importorskip("torch")

assert_close = torch.testing.assert_close
MOVES = {
    "contiguous": (codegen.contiguous, {}, lambda x: x),
    "flip": (codegen.flip, {"axis": (0, -1)}, lambda x: x.flip(0, -1)),
    "flip of all": (codegen.flip, {}, lambda x: x.flip(0, 1, 2)),
}
each_move = pytest.mark.parametrize("move", MOVES)


def both(move, dtype=None):
    function, options, moved = MOVES[move]

    def ours(x, scale, bias):
        return function(x, dtype=dtype, scale=scale, bias=bias, **options)

    def theirs(x, scale, bias):
        return (moved(x).to(scale.dtype) * scale + bias).to(dtype or x.dtype)

    return ours, theirs


def drawn(device, *shapes, dtype=torch.float64):
    torch.manual_seed(0)
    return [torch.randn(shape, dtype=dtype, device=device) for shape in shapes]


@each_move
@pytest.mark.parametrize("shapes", [((), (3, 1)), ((4,), ()), ((2, 1, 4), (2, 3, 4))])
def test_gradients_and_tangents_of_any_inputs(move, shapes, backend):
    given = drawn(backend, (2, 3, 4), *shapes)
    seed = given[0].cos()
    for chosen in ([0], [1], [2], [0, 1, 2]):

        def derivatives(function, chosen=chosen):
            def of_chosen(*some):
                inputs = dict(enumerate(given)) | dict(zip(chosen, some, strict=True))
                return function(*inputs.values())

            leaves = tuple(given[n].clone().requires_grad_() for n in chosen)
            grads = torch.autograd.grad(of_chosen(*leaves), leaves, seed)
            primals = tuple(given[n] for n in chosen)
            return grads, torch.func.jvp(
                of_chosen, primals, tuple(map(torch.sin, primals))
            )

        assert_close(*map(derivatives, both(move)))


@each_move
def test_second_derivatives(move, backend):
    given = [it.requires_grad_() for it in drawn(backend, (2, 2, 2), (2, 1), (2,))]
    assert torch.autograd.gradgradcheck(both(move)[0], given)


def test_a_number_as_bias_has_no_tangent(backend):
    x, tangent = drawn(backend, 5, 5)
    for function in (codegen.contiguous, codegen.flip):
        _, got = torch.func.jvp(lambda x, f=function: f(x, bias=7), (x,), (tangent,))
        assert_close(got, function(tangent))


@each_move
@pytest.mark.parametrize(
    ("source", "target"),
    [
        (torch.bfloat16, torch.float8_e4m3fn),
        (torch.float32, torch.float16),
        (torch.uint8, torch.bfloat16),
    ],
    ids=str,
)
def test_through_a_cast(move, source, target, backend):
    x, *factors = drawn(backend, (2, 3, 4), (3, 1), (4,), dtype=torch.float32)
    given = [(9 * x).abs().to(source), *factors]
    leaves = [it.requires_grad_() for it in given if it.is_floating_point()]
    seed = x.cos().to(target)
    results = [function(*given) for function in both(move, target)]
    assert_close(*(result.float() for result in results), rtol=0, atol=0)
    assert_close(*(torch.autograd.grad(result, leaves, seed) for result in results))


@each_move
def test_a_batch_of_any_inputs(move, backend):
    given = drawn(backend, (5, 2, 3, 4), (5, 4), (5,))
    for axes in itertools.product((0, None), repeat=3):
        if 0 in axes:
            inputs = [
                it if n == 0 else it[0] for it, n in zip(given, axes, strict=True)
            ]
            assert_close(*(torch.vmap(f, axes)(*inputs) for f in both(move)))


def test_a_batch_does_not_hide_a_bad_axis(backend):
    with pytest.raises(ValueError, match="axis is -2"):
        torch.vmap(lambda x: codegen.flip(x, -2))(*drawn(backend, (3, 4)))


def test_x_is_kept_only_for_the_gradient_of_scale(backend):
    for learns_scale in (False, True):
        leaf, scale = drawn(backend, 4, 4)
        x = leaf.requires_grad_() + 0
        result = codegen.contiguous(x, scale=scale.requires_grad_(learns_scale))
        x += 1
        if learns_scale:
            with pytest.raises(RuntimeError, match="modified by an inplace"):
                result.sum().backward()
        else:
            assert_close(torch.autograd.grad(result.sum(), leaf), (scale,))


def test_one_graph_differentiates_all_three(backend):
    ours, theirs = both("flip")
    compiled = torch.compile(ours, backend="aot_eager", fullgraph=True, dynamic=True)
    given = [it.requires_grad_() for it in drawn(backend, (2, 3, 4), (4,), (3, 1))]
    assert_close(
        *(torch.autograd.grad(f(*given).sum(), given) for f in (compiled, theirs))
    )


def test_copy_refuses_a_factor_that_needs_a_gradient(backend):
    dst, src, scale = drawn(backend, 3, 3, 3)
    with pytest.raises(NotImplementedError, match="scale requires a gradient"):
        codegen.copy(dst, src, scale=scale.requires_grad_())
