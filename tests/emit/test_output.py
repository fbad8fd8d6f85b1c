"""The output folder: its manifest, its stability, and care for others' files."""

import json
import os
import signal
import sys

import pytest

from codegen.emit.files import write_named_file
from tests.commands import (
    ONE_KERNEL_FILE,
    ROOT,
    files_in,
    python,
    refusal,
    stridegen,
    stridegen_process,
)

SOURCE = "cuda/copy_strided_w4.cu"
OTHER_KERNELS = "--op gather_nd --target cuda --dtype float64 --index-type int32"


@pytest.fixture
def out(tmp_path):
    return tmp_path / "out"


def emit(out, filters=ONE_KERNEL_FILE, status=0):
    return stridegen(f"build {filters} --emit-only --out {out}", status)


def check(out, status=0):
    return stridegen(f"build {ONE_KERNEL_FILE} --check --out {out}", status)


@pytest.fixture(scope="module")
def everything(tmp_path_factory):
    emit(folder := tmp_path_factory.mktemp("everything"), "")
    return folder


def test_the_committed_folder_is_current(everything):
    committed, fresh = files_in(ROOT / "generated"), files_in(everything)
    stale = [
        name for name in committed | fresh if committed.get(name) != fresh.get(name)
    ]
    assert stale == [], "run `stridegen build --emit-only`"


def test_the_manifest_describes_the_folder(everything):
    files = {name: data.decode() for name, data in files_in(everything).items()}
    manifest = json.loads(files.pop("manifest.json"))
    assert (manifest["format"], manifest["files"]) == (1, sorted(files))
    kernels = manifest["kernels"]
    assert len({kernel["name"] for kernel in kernels}) == len(kernels)
    assert {kernel["target"] for kernel in kernels} == {"cuda", "ascend"}
    assert {kernel["index_type"] for kernel in kernels} == {None, "int32", "int64"}
    for kernel in kernels:
        assert f" {kernel['name']}(" in files[kernel["file"]]
        assert kernel["op"] in kernel["ops"] and kernel["dtypes"]
        assert {type(kernel[key]) for key in ("rank", "vec_size", "tiling_key")} == {
            int
        }


def test_output_is_the_same_in_another_process(everything, tmp_path):
    stridegen_process("build --emit-only", tmp_path, PYTHONHASHSEED="12345")
    files = files_in(tmp_path / "generated")
    assert files == files_in(everything)
    assert [name for name, data in files.items() if bytes(ROOT) + b"/" in data] == []


def test_unchanged_files_are_not_written_again(out):
    emit(out)
    inode = (out / SOURCE).stat().st_ino
    assert "(0 changed)" in emit(out)
    assert (out / SOURCE).stat().st_ino == inode


@pytest.mark.parametrize(
    ("name", "text", "problem"),
    [
        (SOURCE, "// edited\n", "changed"),
        ("include/stridegen/base.h", "", "changed"),
        (SOURCE, None, "missing"),
        ("manifest.json", None, "missing"),
        ("cuda/old.cu", "", "extra"),
    ],
)
def test_check_finds_a_stale_file_and_writes_nothing(out, name, text, problem):
    emit(out)
    assert "up to date" in check(out)
    if text is None:
        (out / name).unlink()
    else:
        (out / name).write_text(text)
    before = files_in(out)
    assert f"{problem}: {name}" in check(out, status=1)
    assert files_in(out) == before


def test_check_passes_over_litter(out):
    emit(out)
    for name in (".DS_Store", "cuda/.DS_Store", "cuda/._a.cu", "host/Thumbs.db"):
        (out / name).write_bytes(b"\0")
    assert "up to date" in check(out)


def test_check_gives_the_remedy_for_a_file_that_no_build_removes(out):
    emit(out)
    (out / "cuda/mine.cu").write_text("")
    printed = check(out, status=1)
    assert "move away cuda/mine.cu" in printed and "--emit-only" not in printed


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_manifest_that_an_editor_saved(out, encoding):
    emit(out)
    path, before = out / "manifest.json", files_in(out)
    path.write_text(path.read_text(), encoding, newline="\r\n")
    assert "up to date" in check(out)
    emit(out)
    assert files_in(out) == before


def test_filters_alone_leave_a_fuller_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for ranks in ("2", "1-3", "1-3"):
        filters = ONE_KERNEL_FILE.replace("--rank 2", f"--rank {ranks}")
        assert "changed)" in stridegen(f"build {filters} --emit-only")
    before = files_in(tmp_path)
    printed = stridegen(f"build {ONE_KERNEL_FILE} --cpu")
    assert "holds 4 kernels that the filters leave out, so it is left" in printed
    assert "2 of 2 kernels verified" in printed
    assert "without them" in stridegen(f"build {ONE_KERNEL_FILE} --check", status=1)
    assert files_in(tmp_path) == before
    printed = emit("generated", OTHER_KERNELS)
    removed = before.keys() - files_in(tmp_path).keys()
    assert removed and f"{len(removed)} removed)" in printed
    assert all(f"Removed {name}\n" in printed for name in removed)


def test_only_our_obsolete_files_are_removed(out, tmp_path):
    emit(out)
    mine = {"notes.txt": b"mine", "cuda/mine.cu": b"mine too"}
    for name, data in mine.items():
        (out / name).write_bytes(data)
    emit(out, OTHER_KERNELS)
    emit(tmp_path / "fresh", OTHER_KERNELS)
    assert files_in(out) == files_in(tmp_path / "fresh") | mine


@pytest.mark.parametrize("name", [SOURCE, "cuda", f"{SOURCE}/inner", "manifest.json"])
def test_anothers_file_is_never_overwritten(out, name):
    (out / name).parent.mkdir(parents=True)
    (out / name).write_text('{"format": 1, "kernels": []}')
    before = files_in(out)
    assert "choose another --out" in emit(out, status=2)
    assert files_in(out) == before


def test_links_are_not_followed(out, tmp_path):
    (elsewhere := tmp_path / "elsewhere").mkdir()
    out.mkdir()
    (out / "cuda").symlink_to(elsewhere)
    assert "symbolic link" in emit(out, status=2)
    assert files_in(tmp_path) == {}


@pytest.mark.parametrize("entry", ["../mine.txt", "{}/mine.txt"])
def test_a_manifest_cannot_claim_files_outside_its_folder(out, tmp_path, entry):
    emit(out)
    (tmp_path / "mine.txt").write_text("mine")
    manifest = json.loads((out / "manifest.json").read_text())
    manifest["files"].append(entry.format(tmp_path))
    (out / "manifest.json").write_text(json.dumps(manifest))
    assert "outside its folder" in emit(out, status=2)
    assert (tmp_path / "mine.txt").read_text() == "mine"


def test_out_must_be_a_folder(out):
    out.write_text("mine")
    assert "is a file" in refusal(f"build --out {out}")


def test_a_named_pipe_or_link_is_written_through(tmp_path):
    os.mkfifo(pipe := tmp_path / "pipe")
    reader = os.open(pipe, os.O_RDONLY | os.O_NONBLOCK)
    write_named_file(pipe, "report")
    assert os.read(reader, 100) == b"report"
    os.close(reader)
    (tmp_path / "link").symlink_to("target")
    write_named_file(tmp_path / "link", "report")
    assert (tmp_path / "target").read_text() == "report"


KILLED_BUILD = """
import os, resource, signal, sys
from codegen.cli import main

sys.dont_write_bytecode = True
how, count, *arguments = sys.argv[1:]
renames = []

def die_at_rename(event, _):
    if event == "os.rename":
        renames.append(event)
        if len(renames) == int(count):
            os.kill(os.getpid(), signal.SIGKILL)

if how == "rename":
    sys.addaudithook(die_at_rename)
else:  # the system ends a process in the middle of the write that passes this size
    signal.signal(signal.SIGXFSZ, signal.SIG_DFL)
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    resource.setrlimit(resource.RLIMIT_FSIZE, (int(count), int(count)))
main(arguments)
"""


@pytest.mark.skipif(sys.platform != "linux", reason="needs files without names")
@pytest.mark.parametrize(
    ("how", "count"), [("rename", 1), ("rename", 3), ("write", 200), ("write", 2500)]
)
def test_a_killed_build_leaves_whole_files_and_can_be_run_again(out, how, count):
    emit(out, OTHER_KERNELS)
    emit(fresh := out.with_name("fresh"))
    whole = {*files_in(out).values(), *files_in(fresh).values()}
    killer = signal.SIGKILL if how == "rename" else signal.SIGXFSZ
    build = "build", *ONE_KERNEL_FILE.split(), "--emit-only", "--out", out
    python("-c", KILLED_BUILD, how, count, *build, cwd=out.parent, status=-killer)
    for name, data in files_in(out).items():
        assert json.loads(data) if "manifest.json" in name else data in whole
    emit(out)
    assert files_in(out) == files_in(fresh)
