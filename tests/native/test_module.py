"""Which path is in use, and what `info` says of it."""

from dataclasses import dataclass

import pytest

from codegen.ir import dtypes
from codegen.runtime.native import module
from codegen.targets.cuda.gather.words import WordsSpec
from codegen.targets.cuda.spec import key_fields, spec_of_key
from tests.commands import copy_package, python, stridegen_process

CALL = "import codegen; print(codegen.tile([1, 2], 2).tolist())"


def call_path(folder, **how):
    lines = stridegen_process("info", folder, **how).splitlines()
    return next(line for line in lines if line.startswith("Call path"))


def test_it_is_native_unless_turned_off(native, tmp_path):
    assert call_path(tmp_path).endswith("native")
    assert "Python, as CODEGEN_NATIVE is 0" in call_path(tmp_path, CODEGEN_NATIVE="0")


def test_a_module_of_other_rules_is_not_used(native, tmp_path):
    rule = copy_package(tmp_path) / "codegen/targets/cuda/copy/select.py"
    rule.write_text(rule.read_text() + "ANOTHER_LIMIT = 2048\n")
    said = call_path(tmp_path, package=tmp_path)
    assert "from other sources; run `stridegen build-native`" in said


def test_without_a_module_calls_work_and_the_remedy_is_named(tmp_path):
    (copy_package(tmp_path) / "codegen" / module.PLACE.name).unlink(missing_ok=True)
    assert "not built; run `stridegen build-native`" in call_path(
        tmp_path, package=tmp_path
    )
    assert "[1, 2, 1, 2]" in python("-c", CALL, cwd=tmp_path, package=tmp_path)
    how = {"package": tmp_path, "status": 1, "CXX": "absent"}
    assert "CXX=absent" in stridegen_process("build-native", tmp_path, **how)


@pytest.mark.gpu
@pytest.mark.parametrize("library", ["torch", "cupy"])
def test_new_shapes_on_a_gpu_are_not_planned_in_python(native, library, monkeypatch):
    import codegen
    from codegen.runtime import call

    xp = pytest.importorskip(library)
    x = xp.arange(600, **({"device": "cuda"} if library == "torch" else {}))
    codegen.tile(x, 2)
    monkeypatch.setattr(call, "run_direct", None)
    for length in (5, 77, 600):
        assert codegen.tile(x[:length], 3).tolist() == [*range(length)] * 3
        rows = x[:length, None]
        assert codegen.gather_nd(x, rows).tolist() == [*range(length)]


@dataclass(frozen=True, kw_only=True)
class FlaggedSpec(WordsSpec):
    is_flagged: bool


def test_each_kind_of_field_is_read_back_from_a_key():
    spec = FlaggedSpec(
        rank=3, dtype=dtypes.UINT16, index_type=dtypes.INT64, is_flagged=True
    )
    fields = (getattr(spec, name) for name in key_fields(FlaggedSpec))
    numbers = [dtypes.ALL.index(f) if f in dtypes.ALL else int(f) for f in fields]
    assert spec_of_key(f"{__name__}:FlaggedSpec", numbers) == spec
