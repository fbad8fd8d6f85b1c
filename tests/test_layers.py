"""Each part of the package imports only from the parts before it."""

import ast

import pytest

from tests.commands import ROOT, python

LAYERS = (
    "_version",
    "ir",
    "layout",
    "targets",
    "ops",
    "emit",
    "backends",
    "runtime",
    "verify",
    "explainer",
    "extend",
    "cli",
    "__init__",
    "__main__",
)
PACKAGE = ROOT / "codegen"


def layer_of(path):
    return path.relative_to(PACKAGE).parts[0].removesuffix(".py")


def imports_of(path):
    for node in ast.walk(ast.parse(path.read_text())):
        if isinstance(node, ast.Import):
            yield from (alias.name.split(".") for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            assert not node.level, f"{path} has a relative import"
            yield from ([*node.module.split("."), alias.name] for alias in node.names)


def test_every_part_has_a_place():
    assert {layer_of(path) for path in PACKAGE.rglob("*.py")} == set(LAYERS)


@pytest.mark.parametrize("layer", LAYERS)
def test_imports_point_down(layer):
    allowed = LAYERS[: LAYERS.index(layer) + 1]
    wrong = {
        (path.relative_to(PACKAGE).as_posix(), name[1] if name[1:] else "__init__")
        for path in PACKAGE.rglob("*.py")
        if layer_of(path) == layer
        for name in imports_of(path)
        if name[0] in ("tests", "scripts")
        or (name[0] == "codegen" and not (name[1:] and name[1] in allowed))
    }
    assert wrong == set()


def test_importing_the_package_loads_nothing_heavy(tmp_path):
    loaded = python("-c", "import codegen, sys; print(*sys.modules)", cwd=tmp_path)
    heavy = {"click", "cupy", "jax", "jinja2", "ml_dtypes", "rich", "torch"}
    assert heavy & set(loaded.split()) == set()
