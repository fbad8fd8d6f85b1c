import pytest

from tests.proof.devices import device_named

pytest.register_assert_rewrite("tests.proof.check", "tests.proof.huge")


@pytest.fixture
def device(backend):
    """The memory and the recording backends that go with `backend`."""
    return device_named(backend)
