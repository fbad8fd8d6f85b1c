"""Opening and closing, threads, the report, and the rest of PyTorch around it."""

import functools
import threading

import pytest

import codegen
from tests.commands import python

torch = pytest.importorskip("torch")

from torch.utils._python_dispatch import TorchDispatchMode  # noqa: E402
from torch.utils.checkpoint import checkpoint  # noqa: E402

from codegen.backends.base import CompileError, MissingToolError  # noqa: E402
from codegen.frameworks.pytorch.dropin import gate, kernels, switch  # noqa: E402
from codegen.frameworks.pytorch.dropin.overrides import OVERRIDES  # noqa: E402
from tests.dropin.compare import assert_same, compare, numbered  # noqa: E402


@pytest.fixture
def x(device):
    return numbered(4, 6, device=device)


def registrations():
    return [torch._C._dispatch_dump(f"aten::{each.schema}") for each in OVERRIDES]


def test_blocks_nest_and_the_last_restores_pytorch(x):
    before = registrations()
    with pytest.raises(KeyError), codegen.accelerate(min_bytes=0) as outer:
        assert all(map(str.__ne__, before, registrations()))
        x.flip(0)
        with codegen.accelerate() as inner:
            x.flip(0)
        x.flip(0)
        raise KeyError
    x.flip(0)
    assert registrations() == before
    assert (outer.calls, inner.calls) == ({"flip": 2}, {})
    assert outer.handed_back == inner.handed_back == {"flip": {"too small": 1}}


def test_a_bare_call_lasts_until_it_is_closed_in_any_order(x):
    before = registrations()
    first, second = codegen.accelerate(), codegen.accelerate(min_bytes=0)
    first.close()
    first.close()
    x.flip(0)
    assert second.calls == {"flip": 1}
    second.close()
    assert registrations() == before
    with second:
        x.flip(0)
    assert (first.calls, second.calls) == ({}, {"flip": 2})


def test_the_report(x):
    dst = torch.empty_like(x)
    with codegen.accelerate(min_bytes=x.nbytes) as served:
        x.T.contiguous(), x.T.contiguous(), x.flip(0), x[0].flip(0), dst.copy_(x)
        torch.constant_pad_nd(x, (-1, 0))  # which PyTorch makes a smaller copy_
    assert served.bytes == {"copy_": 192, "flip": 96}
    assert str(served).splitlines() == [
        "op               served  bytes  handed back",
        "copy_                 2    192  too small: 1, dense copy: 1",
        "flip                  1     96  too small: 1",
        "constant_pad_nd       0      0  only crops: 1",
    ]


def test_a_small_call_never_enters_python(x, monkeypatch):
    monkeypatch.setattr(switch, "_translator", None)
    with codegen.accelerate():
        x.T.contiguous()
    with pytest.raises(TypeError), codegen.accelerate(min_bytes=0):
        x.T.contiguous()


@pytest.mark.parametrize(("size", "kind"), [(-1, ValueError), (1.5, TypeError)])
def test_a_wrong_size(size, kind):
    with pytest.raises(kind, match=f"min_bytes is {size}; pass"):
        codegen.accelerate(min_bytes=size)


def test_without_a_compiler_nothing_changes_and_the_report_says_why(x, monkeypatch):
    def load():
        raise MissingToolError("no C++ compiler was found")

    monkeypatch.setattr(gate, "load", load)
    monkeypatch.setattr(switch, "_gate_or_why_not", switch._gate_or_why_not.__wrapped__)
    before = registrations()
    with codegen.accelerate(min_bytes=0) as served:
        assert registrations() == before
    assert served.calls == {}
    assert str(served) == "accelerate() serves nothing: no C++ compiler was found"


@pytest.mark.parametrize(
    ("error", "reason"),
    [
        (torch.OutOfMemoryError(), "out of memory"),
        (CompileError("it failed:\nerror: no room"), "error: no room"),
    ],
)
def test_pytorch_takes_over_when_we_cannot_run(x, monkeypatch, error, reason):
    def fail(*_):
        raise error

    monkeypatch.setattr(kernels, "_runner", fail)
    monkeypatch.setattr(switch, "_broken", {})
    assert compare(lambda: x.flip(0)).handed_back == {"flip": {reason: 1}}


def test_another_librarys_override_gets_the_calls_handed_back(x):
    for mark in (1, 2):
        with torch.library._scoped_library("aten", "IMPL") as library:
            key = x.device.type.upper()
            library.impl("flip", lambda x, dims, mark=mark: x + mark, key)
            with codegen.accelerate():
                assert x.flip(0).equal(x + mark)
    compare(lambda: x.flip(0), min_bytes=None)


def test_small_calls_reach_pytorchs_own_kernels(x):
    def step():
        padded = torch.constant_pad_nd(x.roll(2, 1), (1, 0), 3)
        return torch.cat([padded, torch.empty_like(x).copy_(x)], 1)

    back = compare(step, min_bytes=None).handed_back
    assert back.keys() >= {"roll", "constant_pad_nd", "cat", "copy_"}
    assert all(reasons.keys() == {"too small"} for reasons in back.values())


def test_another_librarys_copy_gets_the_small_ones(x):
    dst = torch.zeros_like(x)
    with torch.library._scoped_library("aten", "IMPL") as library:
        library.impl("copy_", lambda dst, *_: dst.fill_(7), x.device.type.upper())
        with codegen.accelerate():
            dst.copy_(x)
    assert (dst == 7).all()
    assert compare(lambda: dst.copy_(x), min_bytes=None).handed_back["copy_"]
    assert dst.equal(x)


def test_threads_run_while_blocks_open_and_close(x):
    expected, is_done, wrong = x.T.contiguous(), threading.Event(), []

    def work():
        while not is_done.is_set():
            try:
                assert x.T.contiguous().equal(expected)
            except Exception as error:
                wrong.append(error)

    threads = [threading.Thread(target=work) for _ in range(2)]
    for thread in threads:
        thread.start()
    try:
        for turn in range(100):
            with codegen.accelerate(min_bytes=0 if turn % 2 else None) as served:
                while not (wrong or served.calls or served.handed_back):
                    is_done.wait(0.001)
    finally:
        is_done.set()
        for thread in threads:
            thread.join()
    assert not wrong and served.calls


def layer(x, weight):
    rows = torch.tensor([2, 0, 2, 1], device=x.device)
    mixed = torch.cat([x.roll(1, 0), x.index_select(0, rows)]) @ weight
    return mixed.T.contiguous().flip(1)


def step(model, x):
    x, weight = x.clone().requires_grad_(), torch.eye(6, device=x.device)
    result = model(x, weight)
    return result, torch.autograd.grad(result.sum(), x)


@pytest.mark.parametrize("reentrant", [False, True])
def test_checkpointing(x, reentrant):
    def run():
        leaf, weight = x.clone().requires_grad_(), torch.eye(6, device=x.device)
        checkpoint(layer, leaf, weight, use_reentrant=reentrant).sum().backward()
        return leaf.grad

    assert compare(run).calls["index_select"] == 2


def test_autocast(x):
    model = torch.autocast(x.device.type, torch.bfloat16)(layer)
    assert compare(lambda: step(model, x)).calls.keys() >= {"copy_", "index_add_"}


def test_inference_mode_and_function_transforms(x):
    weight = torch.eye(6, device=x.device)
    assert compare(torch.inference_mode()(lambda: layer(x, weight))).calls
    model = functools.partial(layer, weight=weight)
    assert compare(lambda: torch.func.jvp(model, (x,), (x,))).calls
    assert compare(lambda: torch.vmap(lambda row: row.flip(0))(x)).calls == {"flip": 1}


def test_modes_and_subclasses_see_no_call_of_ours(x):
    class Functions(torch.overrides.TorchFunctionMode):
        def __torch_function__(self, function, types, args=(), kwargs=None):
            seen.append(function)
            return function(*args, **kwargs or {})

    class Ops(TorchDispatchMode):
        __torch_dispatch__ = Functions.__torch_function__

    class Subclass(torch.Tensor):
        pass

    for mode in (Functions, Ops):
        seen = []
        with codegen.accelerate(min_bytes=0) as served, mode():
            x.flip(0)
        assert len(seen) == 1 and served.calls == {"flip": 1}
    with codegen.accelerate(min_bytes=0) as served:
        assert type(x.as_subclass(Subclass).flip(0)) is Subclass
    assert served.calls == {"flip": 1}


def test_the_compiler_traces_the_model_and_not_us(x):
    graphs = []

    def backend(graph, _):
        graphs.append(graph)
        return graph.forward

    @torch.compiler.disable(recursive=False)
    def eager_part(x):
        return x.flip(0)

    def model(x, weight):
        return eager_part(layer(x, weight))

    expected, compiled = step(model, x), torch.compile(model, backend=backend)
    with codegen.accelerate(min_bytes=0) as served:
        assert_same(step(compiled, x), expected)
    traced = [code() for code in torch._dynamo.convert_frame.input_codes.seen]
    assert model.__code__ in traced and switch._serve.__code__ not in traced
    assert len(graphs) == 1 and served.calls["flip"] == 4


def test_a_fresh_process_is_silent_until_it_ends_with_a_bad_index(device, tmp_path):
    script = f"""import sys, torch, codegen
from codegen.frameworks.pytorch.dropin import switch
switch.DISPATCH_KEY = {device.upper()!r}
x, bad = torch.ones(5, 3, device={device!r}), torch.tensor([1, -1], device={device!r})
sys.stderr = sys.stdout
codegen.accelerate(min_bytes=0)
x.index_select(0, bad)
print("silent")"""
    printed = python("-W", "error", "-c", script, cwd=tmp_path)
    assert printed.startswith("silent\n")
    assert "IndexError: index_select got index -1" in printed
