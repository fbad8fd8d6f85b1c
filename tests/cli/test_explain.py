import json

import numpy as np
import pytest

import codegen
from codegen.backends.cpu import CpuBackend
from codegen.targets.cuda.target import CudaTarget
from tests.commands import refusal, stridegen


def explained(call):
    return json.loads(stridegen(f"explain {call} --json"))


def kernels(plan):
    return [launch["kernel"] for launch in plan["launches"]]


def test_a_cuda_call():
    text = stridegen("explain --shape 4,5,48 --dtype fp16 --slice ':, :, 2:'")
    assert "merged axes, in the destination's order: 20 x 46" in text
    assert "copy_strided_w4_r2_o32" in text
    assert "1 block of 256 threads" in text
    assert "4-byte" in text and "32-bit offsets" in text


def test_the_platform_is_the_whole_record_of_the_gpu():
    platform = explained("--shape 4 --multiprocessors 7")["platform"]
    assert CudaTarget(**platform) == CudaTarget(multiprocessors=7)
    assert platform.keys() >= {"arch", "multiprocessors", "l2_bytes", "shared_bytes"}


def test_it_says_why_offsets_are_wide():
    plan = explained("--shape 100000x100000 --dtype uint8 --slice ::50000,:16")
    assert kernels(plan) == ["copy_strided_w16_r1_o64"]
    assert any("an array spans 5000000016 bytes" in note for note in plan["notes"])


def test_an_ascend_call_gives_the_vendors_plan():
    call = (
        "--shape 1000,4096 --slice :,96: --target Ascend --cores 40 --ub-bytes 196608"
    )
    platform = codegen.AscendPlatform(cores=40, ub_bytes=196608)
    wanted = codegen.plan_ascend_slice(
        [1000, 4096], "float32", [0, 96], [1000, 4096], [1, 1], platform=platform
    )
    (launch,) = explained(call)["launches"]
    assert (launch["tiling_key"], launch["blocks"]) == (wanted.key, wanted.blocks)
    text = stridegen(f"explain {call}")
    for fact in (launch["why"], f"{wanted.blocks} in use", "tiles", "of 196608 bytes"):
        assert fact in text


@pytest.mark.parametrize(
    "call",
    [
        "slice --shape 64x48 --dtype fp16 --slice '[::2, 4:]'",
        "--op Strided-Slice --shape '(64, 48)' --dtype HALF --slice '::2, 4:'",
        "--shape 64,48 --dtype torch.float16 --slice 'x[::2,4:]' --target CUDA",
    ],
)
def test_spellings_agree(call):
    plain = "strided_slice --shape 64,48 --dtype float16 --slice ::2,4:"
    assert explained(call) == explained(plain)


def test_a_value_may_start_with_a_dash():
    plan = explained("fill --shape 6,4 --permute -1,0 --slice -3:,::-2 --value -1e3")
    assert plan["arrays"]["dst"]["shape"] == [3, 3]


def test_an_empty_result_has_no_kernel():
    assert "nothing to move" in stridegen("explain --shape 5,0 --reps 2")


@pytest.mark.parametrize(
    ("call", "message"),
    [
        ("tiel --shape 4 --reps 2", "did you mean 'tile'?"),
        ("tile --op copy --shape 4", "name one"),
        ("--shape 4 --dtype flot32", "did you mean 'float32'?"),
        ("--shape 4 --target acsend", "did you mean 'ascend'?"),
        ("--shape 4 --indices 2,1 --bounds clipp", "did you mean 'clip'?"),
        ("--shape 4 --indices 2,1 --reduce mull", "did you mean 'mul'?"),
        ("--shpae 4", "--shape"),
        ("tile --shape 4", "tile needs --reps"),
        (
            "gather --shape 4 --indices 2,1 --reps 2",
            "--reps does not apply to gather_nd",
        ),
        ("--shape 4 --cores 8", "--cores does not apply to contiguous on cuda"),
        ("--shape 4 --target ascend --cores 0", "cores is 0"),
        ("--shape 4,5 --permute 0,0", "each of the 2 axes once"),
        ("--shape 4 --slice 1,2", "slices 2 axes"),
        ("--shape 4 --slice 7", "out of range"),
        ("--shape 4 --slice ::0", "is 0"),
        ("--shape 4 --order k", "use 'C' or 'F'"),
        ("fill --shape 4 --value one", "use a number"),
        ("--shape 4000000000,4000000000", "too large to address"),
        (f"--shape {'1,' * 33}", "the limit is 32"),
        (
            "scatter_add --shape 4 --dtype double --indices 2,1 --target ascend",
            "float64",
        ),
    ],
)
def test_refusals(call, message):
    assert message in refusal(f"explain {call}")


X = np.arange(24 * 20, dtype=np.float32).reshape(24, 20)
CALLS = {
    "contiguous": lambda x: ((x.T, "float16"), {"order": "F"}),
    "copy": lambda x: ((x[1:], x[:-1]), {}),
    "copy a scalar": lambda x: ((x[:, ::2], 1.5), {}),
    "strided_slice": lambda x: ((x, [0, 3], [0, 9]), {"begin_mask": 1, "end_mask": 1}),
    "tile": lambda x: ((x[:, 1:], 3), {}),
    "gather_nd": lambda x: ((x, [[1], [-2]]), {"bounds": "clip"}),
    "scatter_nd": lambda x: ((x, [[1], [2]], 7, "max"), {"out": x}),
    "scatter_nd_add": lambda x: ((x, [[1], [1]], x[:2]), {"deterministic": True}),
}


@pytest.mark.parametrize("name", CALLS)
def test_python_explains_the_launches_of_the_real_call(name, monkeypatch):
    launched = []
    monkeypatch.setattr(CpuBackend, "launch", lambda _, it, *__: launched.append(it))
    function, (args, kwargs) = getattr(codegen, name.split()[0]), CALLS[name](X.copy())
    plan = codegen.explain(function, *args, **kwargs)
    assert launched == []
    assert json.loads(json.dumps(plan)) == plan
    function(*args, **kwargs)
    grids = [(launch["kernel"], launch["blocks"]) for launch in plan["launches"]]
    assert grids == [(launch.spec.name, launch.blocks) for launch in launched] != []


@pytest.mark.parametrize(
    "flags, sorts",
    [
        ("--indices 9,1 --deterministic", True),
        ("--indices 90000,1 --deterministic", True),
        ("--indices 9,1", False),
        ("--indices 9,1 --deterministic --dtype int32", False),
    ],
)
def test_it_says_whether_a_call_sorts(flags, sorts):
    plan = json.loads(stridegen(f"explain scatter_add --shape 4,4 {flags} --json"))
    assert plan["sorts"] is sorts


def test_python_and_the_command_line_agree():
    plan = codegen.explain("tile", X.T, (2, 3), backend="ascend-model")
    call = "--shape 24,20 --permute 1,0 --reps 2,3 --target ascend"
    assert f"{plan}\n" == stridegen(f"explain {call}")


def test_python_allocates_no_result():
    plan = codegen.explain(codegen.tile, X, (2**15, 2**15))
    assert plan["arrays"]["out"]["shape"] == [24 << 15, 20 << 15]


def test_python_takes_a_tensor_that_needs_a_gradient():
    torch = pytest.importorskip("torch")
    x = torch.zeros(24, 20, requires_grad=True)
    assert codegen.explain(codegen.contiguous, x.T) == codegen.explain(
        "contiguous", X.T
    )


def test_python_takes_a_jax_array():
    jax = pytest.importorskip("jax")
    x = jax.device_put(X, jax.devices("cpu")[0])
    assert codegen.explain("tile", x, 2) == codegen.explain("tile", X, 2)


def test_python_refuses_a_sparse_tensor():
    torch = pytest.importorskip("torch")
    with pytest.raises(TypeError, match="pass a dense array"):
        codegen.explain("tile", torch.eye(3).to_sparse(), 2)


@pytest.mark.gpu
def test_python_plans_for_the_arrays_gpu():
    import cupy

    plan = codegen.explain(codegen.gather_nd, cupy.asarray(X), [[1], [2]])
    count = cupy.cuda.Device().attributes["MultiProcessorCount"]
    assert plan["platform"]["multiprocessors"] == count
    assert plan["platform"]["arch"] == int(cupy.cuda.Device().compute_capability)


@pytest.mark.parametrize(
    ("arguments", "error", "message"),
    [
        (("tiel", X), ValueError, "did you mean 'tile'"),
        ((X,), TypeError, "such as codegen.tile"),
        ((codegen.tile, X), TypeError, "tile: missing .* 'reps'"),
        ((codegen.contiguous, object()), TypeError, "x is .*object"),
        ((codegen.copy, None, X), TypeError, "dst is"),
    ],
)
def test_python_refusals(arguments, error, message):
    with pytest.raises(error, match=message):
        codegen.explain(*arguments)


@pytest.mark.parametrize(
    ("short", "full"),
    [
        ("--shift 3", "roll --shift 3"),
        ("--pad-width '((1,), (2,))'", "pad --pad-width 1,1,2,2"),
        ("flip --scale-shape 9", "flip --scale-shape 9 --scale-dtype float32"),
    ],
)
def test_what_a_call_leaves_unsaid(short, full):
    array = "--shape 8,9 --dtype uint8"
    assert explained(f"{short} {array}") == explained(f"{full} {array}")
