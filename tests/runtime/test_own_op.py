"""An op that PyTorch does not know: it runs on tensors, and loses no gradient."""

import pytest

from codegen.ops import registry
from codegen.ops.contiguous import Contiguous
from codegen.runtime.call import dispatch

torch = pytest.importorskip("torch")


class Duplicate(Contiguous):
    name = "duplicate"
    options = None
    gradient = None


DUPLICATE = Duplicate()


def duplicate(x):
    return dispatch(
        DUPLICATE, (x, None, None), None, None, (("dtype", None), ("order", "C"))
    )


@pytest.fixture(autouse=True)
def registered(monkeypatch):
    monkeypatch.setitem(registry._OPS, Duplicate.name, DUPLICATE)


def test_lazy_view():
    assert duplicate(torch.tensor([1j]).conj()).tolist() == [-1j]


def test_gradient_is_refused():
    message = "duplicate is not a PyTorch operator"
    with pytest.raises(NotImplementedError, match=message):
        duplicate(torch.ones(2, requires_grad=True))
    with pytest.raises(NotImplementedError, match=message):
        torch.func.jvp(duplicate, (torch.ones(2),), (torch.ones(2),))


def test_it_runs_between_compiled_graphs():
    function = torch.compile(lambda x: duplicate(x + 1) * 2, backend="aot_eager")
    assert function(torch.arange(2)).tolist() == [2, 4]
    with pytest.raises(NotImplementedError, match="no gradient"):
        function(torch.ones(2, requires_grad=True))
