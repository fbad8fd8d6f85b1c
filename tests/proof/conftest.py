import pytest

from tests.proof.devices import device_named


@pytest.fixture
def device(backend):
    """The memory and the recording backends that go with `backend`."""
    return device_named(backend)
