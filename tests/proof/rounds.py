"""How long the random tests run, and seeded calls that are sure to reach every key."""

import os
import random
from collections import Counter

from tests.proof.check import kernels_of_call

# Each round has its own seed, dtypes, cast and index type, and is a test of its own.
ROUNDS = range(int(os.environ.get("CODEGEN_TEST_ROUNDS") or 1))
MAX_DRAWS = 10_000


def calls_reaching(keys, draw, device, seed, times):
    """The first calls to reach each key `times` times. Their kernels get compiled."""
    rng, reached, calls, specs = random.Random(seed), Counter(), [], []
    for _ in range(MAX_DRAWS):
        wanted = {key for key in keys if reached[key] < times}
        if not wanted:
            break
        call = draw(rng)
        kernels = kernels_of_call(call, device) if call else []
        if wanted & (its_keys := {spec.tiling_key for spec in kernels}):
            reached.update(its_keys)
            calls.append(call)
            specs += kernels
    device.preload(specs)
    return calls
