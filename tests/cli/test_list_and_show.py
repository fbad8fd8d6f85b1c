import json

import pytest

from tests.commands import ONE_KERNEL_FILE, refusal, stridegen


def listed(filters):
    return json.loads(stridegen(f"list {filters} --json"))["kernels"]


def test_list_gives_the_manifest_of_the_same_build(tmp_path):
    stridegen(f"build {ONE_KERNEL_FILE} --emit-only")
    manifest = json.loads((tmp_path / "generated" / "manifest.json").read_text())
    assert listed(ONE_KERNEL_FILE) == manifest["kernels"]
    rows = stridegen(f"list {ONE_KERNEL_FILE}").splitlines()[1:]
    assert [row.split()[0] for row in rows] == [k["name"] for k in manifest["kernels"]]


def test_filters_narrow():
    kernels = listed("--op GATHER-ND --target cuda --dtype Half --index-type int32")
    found = {(k["op"], k["target"], *k["dtypes"], k["index_type"]) for k in kernels}
    assert found == {("gather_nd", "cuda", "float16", "int32")}


def test_filters_widen():
    kernels = listed(
        "--op copy --tiling-key 1 --rank 11-12 --rank 18 --cast uint8:fp16"
    )
    assert {kernel["rank"] for kernel in kernels} == {11, 12, 18}
    assert ["uint8", "float16"] in [kernel["dtypes"] for kernel in kernels]


def test_show_prints_that_kernel_alone():
    source = stridegen("show copy_strided_w4_r2_o32")
    assert source.count("__global__") == source.count(" copy_strided_w4_r2_o32(") == 1


@pytest.mark.nvrtc
def test_show_ptx():
    ptx = stridegen("show copy_strided_w4_r2_o32 --ptx --arch sm_80")
    assert ".target sm_80" in ptx and ".entry copy_strided_w4_r2_o32" in ptx


@pytest.mark.parametrize(
    "call",
    [
        "--shape 300,200,7 --dtype uint8 --permute 2,0,1 --cast bfloat16",
        "--shape 2,2,2,2,2,2,2,2,2,2,2 --permute 10,9,8,7,6,5,4,3,2,1,0",
        "scatter --shape 9,4 --indices 5,1 --index-type uint8 --reduce max",
        "--shape 30,20 --cast int8 --target ascend",
    ],
)
def test_show_reaches_what_explain_names(call, tmp_path, monkeypatch):
    monkeypatch.setenv("CODEGEN_CACHE_DIR", str(tmp_path))
    launches = json.loads(stridegen(f"explain {call} --json"))["launches"]
    name = launches[-1]["kernel"]
    assert name not in stridegen("list").split()
    assert f" {name}(" in stridegen(f"show {name}")


def test_show_refusals():
    assert "did you mean copy_strided_w4_r2_o32?" in refusal(
        "show copy_strided_w4_r2_32"
    )
    assert "unknown kernel" in refusal("show ../manifest.json")
    ascend = listed("--target ascend")[0]["name"]
    assert "has no PTX" in refusal(f"show {ascend} --ptx")
