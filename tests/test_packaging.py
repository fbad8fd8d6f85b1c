"""Installs the project into a clean environment, and uses it from another folder."""

import importlib.metadata
import importlib.util
import os
import shutil
import subprocess
import sys
import tomllib
import venv
import zipfile

import pytest
from packaging.requirements import Requirement

import codegen
from codegen.runtime.native import module
from scripts.environment import choose_extras
from tests.commands import ONE_KERNEL_FILE, ROOT, copy_package, files_in, stridegen

BUILD = ["build", *ONE_KERNEL_FILE.split()]
BUILD_TOOLS = tomllib.loads((ROOT / "pyproject.toml").read_text())["build-system"][
    "requires"
]
PIP = [sys.executable, "-m", "pip", "--isolated", "--disable-pip-version-check"]
OFFLINE = ["--no-index", "--no-deps", "--no-build-isolation", "--no-compile"]


def run(*command, cwd, **variables):
    environment = {k: v for k, v in os.environ.items() if k != "PYTHONPATH"}
    result = subprocess.run(
        command, cwd=cwd, env=environment | variables, capture_output=True, text=True
    )
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout + result.stderr


def link_distributions(requirements, folder):
    """Stands in for an index: gives `folder` these and what they need, and no more."""
    folder.mkdir(exist_ok=True)
    for requirement in map(Requirement, requirements or ()):
        if requirement.marker and not requirement.marker.evaluate({"extra": ""}):
            continue
        found = importlib.metadata.distribution(requirement.name)
        assert requirement.specifier.contains(found.version, prereleases=True)
        for top in {file.parts[0] for file in found.files} - {"..", "__pycache__"}:
            if not (folder / top).exists():
                (folder / top).symlink_to(found.locate_file(top))
        link_distributions(found.requires, folder)


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    pytest.importorskip("hatchling")
    pytest.importorskip("pip")
    folder = copy_package(tmp_path_factory.mktemp("project"))
    (folder / "scripts").mkdir()
    for name in ("pyproject.toml", "README.md", ".gitignore", "scripts/wheel_hook.py"):
        shutil.copy(ROOT / name, folder / name)
    return folder


@pytest.fixture(scope="module")
def wheel(project, tmp_path_factory):
    folder = tmp_path_factory.mktemp("wheel")
    run(
        sys.executable, "-m", "hatchling", "build", "-twheel", "-d", folder, cwd=project
    )
    return next(folder.glob("stridegen-*.whl"))


@pytest.fixture
def git_url(project):
    if not shutil.which("git"):
        pytest.skip("needs git")
    git = "git", "-c", "user.name=Test", "-c", "user.email=test@example.invalid"
    for command in ("init", "add .", "commit --no-gpg-sign --no-verify -m Add"):
        run(*git, *command.split(), cwd=project)
    return f"git+{project.as_uri()}"


def test_the_wheel_holds_every_template_and_py_typed(wheel):
    names = set(zipfile.ZipFile(wheel).namelist())
    assert {f"codegen/_templates/{n}" for n in files_in(ROOT / "templates")} <= names
    assert "codegen/py.typed" in names
    tops = {name.split("/")[0] for name in names}
    assert tops == {"codegen", f"stridegen-{codegen.__version__}.dist-info"}


def test_without_a_compiler_the_wheel_is_pure_python(project, tmp_path):
    command = sys.executable, "-m", "hatchling", "build", "-twheel", "-d", tmp_path
    assert "Calls will go through Python" in run(*command, cwd=project, CXX="absent")
    (wheel,) = tmp_path.glob("stridegen-*-py3-none-any.whl")
    assert not [
        name for name in zipfile.ZipFile(wheel).namelist() if "_native." in name
    ]


@pytest.mark.parametrize("source", ["wheel", "git_url"])
def test_an_installed_copy_builds(source, request, tmp_path):
    what = request.getfixturevalue(source)
    venv.create(tmp_path / "env", symlinks=True)
    python, script = tmp_path / "env/bin/python", tmp_path / "env/bin/stridegen"
    link_distributions(BUILD_TOOLS, tools := tmp_path / "build tools")
    install = *PIP, "--python", python, "install", *OFFLINE, what
    run(*install, cwd=tmp_path, PYTHONPATH=str(tools))
    site = next(tmp_path.glob("env/lib/*/site-packages"))
    (installed,) = importlib.metadata.distributions(path=[str(site)])
    link_distributions(installed.requires, site)
    if importlib.util.find_spec("ziglang"):  # it may be this machine's only compiler
        link_distributions(["ziglang"], site)

    (work := tmp_path / "work").mkdir()
    assert codegen.__version__ in run(script, "--version", cwd=work)
    assert (
        "Call path     native" in run(script, "info", cwd=work)
    ) == module.is_current()
    printed = run(script, *BUILD, cwd=work)
    assert "2 of 2 kernels verified" in printed
    assert "CuPy is not installed; run pip install" in printed
    assert "up to date" in run(python, "-m", "codegen", *BUILD, "--check", cwd=work)
    stridegen(f"build {ONE_KERNEL_FILE} --check --out {work / 'generated'}")


@pytest.mark.parametrize(
    ("driver", "has_cxx", "platform", "extras"),
    [
        (0, True, "linux", ["dev", "cuda13"]),
        (12080, True, "linux", ["dev", "cuda12"]),
        (13000, False, "linux", ["dev", "cuda13", "cxx"]),
        (0, True, "darwin", ["dev"]),
    ],
)
def test_set_up_follows_the_machine(driver, has_cxx, platform, extras):
    assert choose_extras(driver, has_cxx, platform) == extras
