"""A user's op gets its gradient, and an operator, as the built-in ones do."""

import gc
import weakref

import pytest

from codegen.extend import Input, Op, Option, OptionKind, View, register
from codegen.ops import registry
from tests.runtime import own_ops

torch = pytest.importorskip("torch")
forward_ad = torch.autograd.forward_ad


class Reverse(Op):
    """It declares no options, so it has no operator."""

    name = "reverse"
    is_linear = True

    def result(self, x, step):
        return View.dense(x.shape, x.dtype)

    def plan(self, program, out, x, step):
        program.copy(out, x[::step])

    def reference(self, x, step):
        return x[::step]

    def gradient(self, context, grad, x, step):
        return context.run(self, grad, step=step)


class Join(own_ops.Join):
    def gradient(self, context, grad, parts, gap, filler):
        pieces = grad.split([part.shape[0] + gap for part in parts])
        return [piece[: piece.shape[0] - gap] for piece in pieces]

    def tangent(self, context, tangents, parts, gap, filler):
        return context.run(self, *tangents, gap=gap)


class Affine(own_ops.Affine):
    def gradient(self, context, grad, x, scale, less, extra):
        return context.run(self, grad, scale=scale)


class Stretch(own_ops.Stretch):
    def gradient(self, context, grad, x, value):
        return torch.zeros_like(grad), grad


@pytest.fixture(autouse=True)
def own_registry(monkeypatch):
    monkeypatch.setattr(registry, "_OPS", dict(registry._OPS))
    torch.compiler.reset()


def vector(length, dtype=torch.float64, device="cpu"):
    return torch.arange(length, dtype=dtype, device=device).requires_grad_()


def compiled(function, **keywords):
    return torch.compile(function, fullgraph=True, backend="aot_eager", **keywords)


def assert_right_derivatives(function, *inputs):
    assert torch.autograd.gradcheck(function, inputs, check_forward_ad=True)
    assert torch.autograd.gradgradcheck(function, inputs, fast_mode=True)


def test_one_input(device):
    reverse = register(Reverse())
    assert_right_derivatives(lambda x: reverse(x, step=-1), vector(3, device=device))


def test_without_an_operator_it_runs_between_graphs_and_refuses_transforms():
    reverse, x = register(Reverse()), vector(3)
    function = torch.compile(lambda x: reverse(x * 2, step=-1)[0], backend="aot_eager")
    assert torch.autograd.grad(function(x), x)[0].tolist() == [0, 0, 2]
    with pytest.raises(NotImplementedError, match="reverse is not a PyTorch operator"):
        torch.func.grad(lambda x: reverse(x, step=-1)[0])(x)


def test_list_of_inputs(device):
    join = register(Join())
    assert_right_derivatives(
        lambda a, b: join([a, b.detach() * 0, b, a], 1, filler=7),
        vector(2, device=device),
        vector(3, device=device),
    )


def test_list_of_inputs_in_one_graph_and_under_transforms():
    join = register(Join())

    def total(a):
        return join([a, 2 * a[1:]], 1, filler=7).square().sum()

    function = compiled(total, dynamic=True)
    for length, stance in (4, "default"), (5, "fail_on_recompile"):
        a = vector(length)
        with torch.compiler.set_stance(stance):
            result = function(a)
        assert result == 5 * a.square().sum() + 98
        assert torch.equal(torch.autograd.grad(result, a)[0], 10 * a)
    assert torch.func.hessian(total)(vector(2)).tolist() == [[2, 0], [0, 10]]


def test_each_call_keeps_its_own_scalar():
    affine, x = register(Affine()), vector(2, torch.float32)
    results = [affine(x, scale, 1.0) for scale in (2, 0.0, -0.0, 3.5)]
    slopes = [torch.autograd.grad(y[0], x)[0][0].item() for y in results]
    assert slopes == [2, 0, 0, 3.5]
    assert torch.func.grad(lambda x: affine(x, 4).sum())(x).tolist() == [4, 4]


def test_forward_mode_without_its_rule_is_refused():
    affine, x = register(Affine()), torch.ones(2)
    with forward_ad.dual_level(), pytest.raises(NotImplementedError, match="`tangent`"):
        affine(forward_ad.make_dual(x, x), 2)


@pytest.mark.parametrize("wrap", [lambda f: f, compiled], ids=["eager", "compiled"])
def test_input_that_may_be_a_number_is_summed_and_cast(wrap):
    stretch = register(Stretch())
    x, value = vector(3), vector(1, torch.float32)
    result = wrap(lambda x, value: stretch(x, value) + stretch(x, 2.5))(x, value)
    assert result.tolist() == [2.5] * 3
    result.sum().backward()
    assert x.grad.tolist() == [0] * 3 and value.grad.tolist() == [3]


def test_registering_again_replaces_the_gradient():
    x = vector(2, torch.float32)
    for factor in 2, 3:

        class Edited(own_ops.Affine):
            def gradient(self, context, grad, x, factor=factor, **options):
                return factor * grad

        affine = register(Edited())
        assert torch.autograd.grad(affine(x, 1)[0], x)[0][0] == factor
        assert torch.func.grad(lambda x, f=affine: f(x, 1)[0])(x)[0] == factor


def test_an_op_that_was_replaced_is_not_kept_alive():
    first = register(Reverse())
    first(vector(3), step=-1).sum().backward()
    old = weakref.ref(first.op)
    del first
    register(Reverse())(vector(3), step=-1).sum().backward()
    gc.collect()
    assert old() is None


def test_declared_op_without_a_gradient_is_refused():
    join = register(own_ops.Join())
    with pytest.raises(NotImplementedError, match="join defines no `gradient`"):
        join([vector(2)])


def test_only_what_the_gradient_reads_is_kept():
    class Reading(own_ops.Stretch):
        gradient_reads = ("value", "result")

        def gradient(self, context, grad, x, value):
            return grad * context.result, grad * value

    leaf = vector(2)
    x, value = leaf * 1, leaf + 2
    result = register(Reading())(x, value)
    x_is_alive, value_is_alive = weakref.ref(x), weakref.ref(value)
    del x
    gc.collect()
    assert x_is_alive() is None
    (grad,) = torch.autograd.grad(result.sum(), leaf, retain_graph=True)
    assert grad.tolist() == [4, 6]
    value_is_alive().detach().add_(1)
    with pytest.raises(RuntimeError, match="modified by an inplace operation"):
        result.sum().backward()


MISTAKES = {
    "reads what was not kept": (lambda grad, x: (x.sin(), grad), "gradient_reads"),
    "returns too few": (lambda grad, x: grad, "does not match its inputs"),
    "returns None": (lambda grad, x: (None, grad), "stretch gives None for it"),
}


@pytest.mark.parametrize("name", MISTAKES)
def test_mistake_in_a_gradient_is_named(name):
    rule, message = MISTAKES[name]

    class Mistaken(own_ops.Stretch):
        def gradient(self, context, grad, x, value):
            return rule(grad, x)

    result = register(Mistaken())(vector(2), vector(2))
    with pytest.raises(Exception, match=message):
        result.sum().backward()


def test_misspelt_gradient_reads():
    class Misspelt(Stretch):
        gradient_reads = ("values",)

    with pytest.raises(ValueError, match=r"gradient_reads of stretch has \['values'\]"):
        register(Misspelt())(vector(2), 1)


def test_arguments_added_later_leave_older_calls_working():
    class Grown(own_ops.Stretch):
        name = "grown"
        inputs = ("x", Input("value", or_number=True, optional=True))
        options = (Option("otherwise", OptionKind.INTEGER, 4),)
        added_later = ("otherwise", "value")

        def result(self, x, value, otherwise):
            return super().result(x, value)

        def plan(self, program, out, x, value, otherwise):
            super().plan(program, out, x, otherwise if value is None else value)

    grown, x = register(Grown()), torch.zeros(2)
    function = compiled(lambda x: grown(x, 5) + grown(x, value=10))
    assert function(x).tolist() == [15, 15]
    assert torch.ops.stridegen.own_grown_1(x, None).tolist() == [4, 4]
