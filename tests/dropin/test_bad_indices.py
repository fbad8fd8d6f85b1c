"""A bad index raises later, is never lost, and leaves the device usable."""

import contextlib

import pytest

import codegen

torch = pytest.importorskip("torch")

from tests.dropin.compare import numbered  # noqa: E402

CALLS = {
    "index_select": lambda x, i: x.index_select(0, i),
    "gather": lambda x, i: x.gather(0, i[:, None].expand(2, 3)),
    "index_add": lambda x, i: x.index_add(0, i, x[:2]),
    "index_copy_": lambda x, i: x.index_copy_(0, i, x.new_ones(2, 3)),
    "scatter": lambda x, i: x.scatter(0, i[:, None].expand(2, 3), 1.0),
    "scatter_add_": lambda x, i: x.scatter_add_(0, i[:, None], x.new_ones(2, 1)),
    "scatter_reduce": lambda x, i: x.scatter_reduce(0, i[:, None], x, "amax"),
}
SUBSCRIPTS = {
    "index": lambda x, i: x[i],
    "index_put_": lambda x, i: x.index_put_((i,), x.new_ones(3), accumulate=True),
}


@pytest.fixture
def x(device):
    return numbered(5, 3, device=device)


@pytest.mark.parametrize("bad", [5, -1, -(2**63)])
@pytest.mark.parametrize("name", CALLS)
def test_the_end_of_the_block_raises(x, name, bad):
    index = torch.tensor([1, bad], device=x.device)
    says = rf"^{name} got index {bad}, out of range .* size 5 \(use 0 to 4\)"
    with (
        pytest.raises(IndexError, match=says),
        codegen.accelerate(min_bytes=0) as served,
    ):
        CALLS[name](x, index)
        returned = True
    assert returned and served.calls == {name: 1}


@pytest.mark.parametrize("bad", [5, -6])
@pytest.mark.parametrize("name", SUBSCRIPTS)
def test_subscripts_wrap_once(x, name, bad):
    index = torch.tensor([-5, bad], device=x.device)
    says = rf"^{name} got index {bad}, .*\(use -5 to 4\)"
    with pytest.raises(IndexError, match=says), codegen.accelerate(min_bytes=0):
        SUBSCRIPTS[name](x, index)


def test_a_later_served_call_raises_once_and_writes_nothing(x):
    index = torch.tensor([1, -2], dtype=torch.int32, device=x.device)
    dst = torch.zeros_like(x)
    with codegen.accelerate(min_bytes=0):
        rows = x.index_select(0, index)
        if x.is_cuda:
            torch.cuda.synchronize()
        with pytest.raises(IndexError, match="index_select got index -2,"):
            dst.copy_(x)
        assert not dst.any()
        assert dst.copy_(x).equal(x)
    assert rows.tolist() == [[3, 4, 5], [0, 0, 0]]


def test_it_comes_out_of_the_backward_pass_or_another_exception(x):
    index = torch.tensor([1, 9], device=x.device)
    with (
        pytest.raises(IndexError, match="got index 9"),
        codegen.accelerate(min_bytes=0),
    ):
        x.requires_grad_().index_select(0, index).sum().backward()
    with pytest.raises(IndexError) as error, codegen.accelerate(min_bytes=0):
        x.index_select(0, index)
        raise KeyError
    assert isinstance(error.value.__context__, KeyError)


def test_our_errors_and_those_of_check_bounds_stay_apart(x):
    with contextlib.suppress(IndexError):
        codegen.check_bounds()
    seven, eight = (torch.tensor([n], device=x.device) for n in (7, 8))
    with (
        pytest.raises(IndexError, match="got index 8"),
        codegen.accelerate(min_bytes=0),
    ):
        codegen.take(x, seven, 0, bounds="defer")
        x.index_select(0, eight)
        with pytest.raises(IndexError, match="is 7"):
            codegen.check_bounds()
        codegen.take(x, seven, 0, bounds="defer")
    with pytest.raises(IndexError, match="is 7"):
        codegen.check_bounds()
