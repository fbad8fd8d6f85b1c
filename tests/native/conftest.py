import pytest

from codegen.runtime.native import module


@pytest.fixture(scope="session")
def native():
    """scripts/test.sh builds it, wherever Python has its headers."""
    found = module.find()
    if isinstance(found, str):
        pytest.skip(found)
    return found
