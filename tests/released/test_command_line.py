"""The released flags, kernels, and forms of JSON."""

import json
import shutil

import pytest

from codegen.cli import main
from tests.commands import stridegen
from tests.released import FROZEN

PLAN_KEYS = {"op", "arrays", "target", "platform", "launches", "scratch_bytes", "notes"}
PLAN_KEYS |= {"sorts", "waits"}
LAUNCH_KEYS = {"kernel", "tiling_key", "strategy", "blocks", "fields"}
TARGET_KEYS = {
    "cuda": {"threads", "word_bytes", "offset_bits"},
    "ascend": {"why", "cores", "tiles", "buffers", "ub_bytes"},
}
FILTERS = "--op tile --target ascend --tiling-key 1001"  # of the manifest and report


def lines_of(name):
    return (FROZEN / name).read_text().splitlines()


def json_at(path):
    return json.loads(path.read_text())


@pytest.mark.parametrize("line", lines_of("flags.txt"), ids=lambda it: it.split()[0])
def test_every_flag_is_there(line):
    """One that takes a value ends in an equals sign."""
    name, *released = line.split()
    command = main if name == "stridegen" else main.commands[name]
    current = {
        flag + ("" if option.is_flag else "=")
        for option in command.get_params(command.context_class(command))
        if option.param_type_name == "option"
        for flag in option.opts
    }
    assert {*released} - current == set()


@pytest.mark.parametrize(
    "released", [*map(json.loads, lines_of("calls.jsonl"))], ids=lambda it: it["call"]
)
def test_flags_describe_the_same_call_and_explain_has_the_same_keys(released):
    plan = json.loads(stridegen(f"explain {released['call']} --json"))
    assert (plan["op"], plan["waits"]) == (released["op"], released["waits"])
    assert [*plan["arrays"].items()] == [*released["arrays"].items()]
    assert plan["platform"].items() >= released["platform"].items()
    assert plan.keys() >= PLAN_KEYS
    assert plan["launches"][0].keys() >= LAUNCH_KEYS | TARGET_KEYS[plan["target"]]


def test_every_kernel_keeps_its_name_and_tiling_key():
    current = {
        (kernel["target"], kernel["tiling_key"], kernel["strategy"], kernel["name"])
        for kernel in json.loads(stridegen("list --json"))["kernels"]
    }
    released = set()
    for family in (FROZEN / "kernels.txt").read_text().split("\n\n"):
        target, key, strategy, *names = family.split()
        released |= {(target, int(key), strategy, name) for name in names}
    assert len(released) == 600
    assert released - current == set()


def test_a_released_folder_is_brought_up_to_date(tmp_path):
    shutil.copy(FROZEN / "manifest.json", tmp_path)
    for name in [*json_at(FROZEN / "manifest.json")["files"], "mine.txt"]:
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text("old")
    stridegen(f"build --op fill --target cuda --emit-only --out {tmp_path}")
    files = [path for path in tmp_path.rglob("*") if path.is_file()]
    assert [path.name for path in files if path.read_text() == "old"] == ["mine.txt"]


def test_a_manifest_and_a_report_still_have_format_1(tmp_path):
    stridegen(f"build {FILTERS} --out {tmp_path} --report {tmp_path}/report.json")
    for name in ("manifest.json", "report.json"):
        released, current = json_at(FROZEN / name), json_at(tmp_path / name)
        assert current["format"] == 1
        assert current.keys() >= released.keys()
        (old,), (new,) = released["kernels"], current["kernels"]
        assert {key: type(new[key]) for key in old} == {k: type(old[k]) for k in old}
        assert all(new[key] == old[key] for key in old if key not in ("cases", "ops"))
