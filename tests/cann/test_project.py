"""What surrounds the operator: its definition, its CMake files and its test program."""

import json
import re
import subprocess

import numpy as np
import pytest

from tests.cann.operators import STAND_IN, executable, exported, operator
from tests.commands import files_in
from tests.host.cmake import needs_cmake

OPS = ("strided_slice", "tile", "gather_nd", "scatter_nd_add")
each_op = pytest.mark.parametrize("op", OPS)


@each_op
def test_the_definition_matches_the_one_entry(op):
    definition, entry = operator(op).definition, operator(op).entry.read_text()
    assert definition["type"].lower() == f"sg{op.replace('_', '')}"
    assert definition["chip"] == "ascend950"
    tensors = [*definition["inputs"].values(), *definition["outputs"].values()]
    assert (
        len({n for it in tensors for n in (it["formats"], it["types"].count(" "))}) == 1
    )
    assert [*definition["outputs"]] == ["x" if op == "scatter_nd_add" else "y"]

    kernel_side = b"".join(files_in(exported(op) / "op_kernel").values()).decode()
    assert kernel_side.count("__global__") == 1
    (signature,) = re.findall(rf"void sg_{op}\((.*?)\)", entry, re.DOTALL)
    *inputs, _, workspace, tiling = re.findall(r"GM_ADDR (\w+)", signature)
    assert [*inputs, workspace, tiling] == [
        *definition["inputs"],
        "workspace",
        "tiling",
    ]

    (default,) = re.findall(r"REGISTER_TILING_DEFAULT\((\w+)", kernel_side)
    others = dict(re.findall(r'"TILING_KEY_VAR == (\d+)", (\w+)', entry))
    branches = re.findall(r"KEY_IS\((\d+)\)\) \{\s*GET_TILING\w+\((\w+)", entry)
    assert branches == [(key, others.get(key, default)) for key, _ in branches]
    assert len(branches) == len(operator(op).keys)


@each_op
def test_a_project_includes_only_its_own_files_and_canns(op):
    canns = r"kernel_operator\.h|(simt_api|register|tiling|acl|aclnn)/.*|aclnn_sg_.*"
    root, included = exported(op), set()
    for path in (*root.rglob("*.h"), *root.rglob("*.cpp")):
        for name in re.findall(r'#include "(.*)"', path.read_text()):
            if not re.fullmatch(canns, name):
                included.add((path.parent / name).resolve())
                assert "op_kernel" not in path.parts or "/" not in name
    assert included == {path.resolve() for path in root.rglob("*.h")}


@needs_cmake
def test_cmake_builds_the_host_side_as_cxx17(tmp_path):
    def cmake(*arguments):
        result = subprocess.run(["cmake", *arguments], capture_output=True, text=True)
        assert result.returncode == 0, result.stdout + result.stderr
        return result.stdout

    printed = cmake(
        "-S", exported("gather_nd"), "-B", tmp_path, f"-DASC_DIR={STAND_IN}"
    )
    assert len(re.findall("Packaged", printed)) == 4
    cmake("--build", tmp_path, "--target", "cust_optiling")


def aclnn_header(definition):
    """As CANN generates it. A tensor that is updated in place is passed once."""
    (output,), name = definition["outputs"], f"aclnn{definition['type']}"
    types = {
        name: "const aclIntArray*" if it["has_values"] else "const aclTensor*"
        for name, it in definition["inputs"].items()
    }
    types |= dict.fromkeys(definition["attributes"], "int64_t") | {output: "aclTensor*"}
    parameters = ", ".join(f"{kind} {name}" for name, kind in types.items())
    text = f"""#include "aclnn/aclnn_base.h"
    inline int {name}GetWorkspaceSize({parameters}, uint64_t*, aclOpExecutor**) {{
      return stand_in::call({output}, {", ".join(types)});
    }}
    inline int {name}(void*, uint64_t, aclOpExecutor*, aclrtStream) {{ return 0; }}
    """
    return text, [*types]


@each_op
def test_the_test_program_passes_on_the_model_and_notices_a_wrong_result(op, tmp_path):
    definition = operator(op).definition
    header, names = aclnn_header(definition)
    (tmp_path / f"aclnn_sg_{op}.h").write_text(header)
    (tmp_path / "main.cpp").write_bytes((exported(op) / "test/main.cpp").read_bytes())
    program = executable(tmp_path, "main.cpp", "-I.")

    def answered(result):
        return subprocess.run([program], input=result, capture_output=True)

    def argument(line):
        if not isinstance(it := json.loads(line), dict):
            return it
        items = np.frombuffer(bytearray.fromhex(it["data"]), it["dtype"])
        return items.reshape(it["shape"])

    call = dict(
        zip(names, map(argument, answered(b"").stdout.splitlines()), strict=True)
    )
    result, _ = operator(op).run(
        *(call[name] for name in definition["inputs"]),
        output=call[next(iter(definition["outputs"]))],
        **{name: call[name] for name in definition["attributes"]},
    )
    assert answered(result.tobytes()).returncode == 0
    result.flat[-1] += 1
    wrong = answered(result.tobytes())
    assert wrong.returncode == 1 and b"wrong result" in wrong.stdout
