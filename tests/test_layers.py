"""Each part of the package imports only from the parts before it."""

import ast
import graphlib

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
    "frameworks",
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
    if PACKAGE / "frameworks" / "pytorch" in path.parents:
        return "runtime"  # its operators run calls, and calls are sent to its operators
    return path.relative_to(PACKAGE).parts[0].removesuffix(".py")


def module_of(path):
    parts = path.relative_to(ROOT).with_suffix("").parts
    return ".".join(parts).removesuffix(".__init__")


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


def test_no_imports_run_in_a_circle():
    paths = {module_of(path): path for path in PACKAGE.rglob("*.py")}

    def module_named(parts):
        names = (".".join(parts), ".".join(parts[:-1]))
        return next((name for name in names if name in paths), None)

    graph = {
        module: set(map(module_named, imports_of(path))) - {None, module}
        for module, path in paths.items()
    }
    assert "codegen.runtime.convert" in graph["codegen.runtime.call"]  # in a function
    graphlib.TopologicalSorter(graph).prepare()  # its error names the circle


def test_importing_the_package_loads_nothing_heavy(tmp_path):
    loaded = python("-c", "import codegen, sys; print(*sys.modules)", cwd=tmp_path)
    heavy = {"click", "cupy", "jax", "jinja2", "ml_dtypes", "rich", "torch"}
    assert heavy & set(loaded.split()) == set()
