"""`export-project`, and the folder that it is given."""

import os
from pathlib import Path

import pytest

from codegen.emit.cann import folder
from tests.commands import files_in, refusal, stridegen


@pytest.fixture(autouse=True)
def elsewhere(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def test_new_empty_and_linked_folders_get_the_same_project():
    Path("empty/.git").mkdir(parents=True)
    Path("target").mkdir()
    Path("link").symlink_to("target")
    for out in ("new/nested", "empty", "link"):
        assert "files of SgGatherNd" in stridegen(f"export-project gather --out {out}")
    assert files_in(Path("new/nested")) == files_in(Path("empty"))
    assert files_in(Path("target")) == files_in(Path("empty"))
    assert os.listdir("new") == ["nested"] and Path("link").is_symlink()
    assert Path("new/nested").stat().st_mode == Path("empty").stat().st_mode


def test_a_second_export_only_adds_what_is_missing():
    stridegen("export-project tile --out .")
    Path("op_host/notes.txt").write_text("mine")
    before = files_in(Path())
    assert "up to date" in stridegen("export-project tile --out .")
    Path("test/main.cpp").unlink()
    stridegen("export-project tile --out .")
    assert files_in(Path()) == before


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("tyle --out new", "did you mean 'tile'"),
        ("contiguous --out new", "contiguous has no operator project"),
        ("tile", "--out"),
        ("tile --out ''", "--out is empty"),
        ("tile --out mine/notes.txt", "notes.txt is not a folder"),
        ("tile --out mine/notes.txt/below", "notes.txt is not a folder"),
        ("tile --out dangling", "dangling is not a folder"),
        ("tile --out mine", "mine holds notes.txt and is not this project"),
        ("tile --out edited", "README.md differs"),
        ("gather_nd --out edited", "is not this project"),
    ],
)
def test_a_refusal_changes_nothing(arguments, message):
    Path("mine").mkdir()
    Path("mine/notes.txt").write_text("mine")
    Path("dangling").symlink_to("nowhere")
    if "edited" in arguments:
        stridegen("export-project tile --out edited")
        Path("edited/README.md").write_text("my words")
        Path("edited/test/main.cpp").unlink()
    before = files_in(Path()), sorted(Path().rglob("*"))
    assert message in refusal(f"export-project {arguments}")
    assert (files_in(Path()), sorted(Path().rglob("*"))) == before


@pytest.mark.parametrize("out", ["new", "."])
def test_a_full_disk_leaves_no_part_of_a_project(out, monkeypatch):
    write_file = folder.write_file

    def write_until_full(path, text):
        if path.name == "main.cpp":
            raise OSError("No space left on device")
        write_file(path, text)

    monkeypatch.setattr(folder, "write_file", write_until_full)
    assert "No space" in stridegen(f"export-project tile --out {out}", status=1)
    assert not os.listdir()
