"""Every op and strategy on both sides of 2^31 and 2^32.

Run this file in one process: it takes up to 30 GB.
"""

import gc

import pytest

from tests.proof import huge
from tests.proof.devices import device_named

pytestmark = pytest.mark.gpu

NEEDED_BYTES = 32 << 30


@pytest.fixture
def gpu():
    device = device_named("cuda")
    pool = device.xp.get_default_memory_pool()
    if pool.used_bytes() > 1 << 28:  # the arrays of a test that failed
        gc.collect()
    pool.free_all_blocks()
    if device.xp.cuda.runtime.memGetInfo()[1] < NEEDED_BYTES:
        pytest.skip(f"needs a GPU with {NEEDED_BYTES >> 30} GiB")
    yield device
    pool.free_all_blocks()


@pytest.mark.parametrize("name, size", huge.EVERY_SIZE)
def test_scenario(gpu, name, size):
    specs = huge.run(name, gpu, huge.SIZES[size])
    huge.assert_strategies(name, huge.SIZES[size], specs)
