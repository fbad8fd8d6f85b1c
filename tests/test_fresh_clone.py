"""CI installs packages that the README's set-up does not, and would hide their use."""

from tests.commands import ROOT, python

COLLECT = """
import sys, pytest
sys.modules.update(dict.fromkeys(["torch", "jax", "dask", "onnx", "expecttest"]))
sys.exit(pytest.main(["--collect-only", "-qq", "--assert=plain", "-pno:cacheprovider"]))
"""


def test_every_test_file_loads_without_the_optional_packages():
    printed = python("-c", COLLECT, cwd=ROOT, PYTEST_ADDOPTS="")
    assert "could not import 'torch'" in printed
