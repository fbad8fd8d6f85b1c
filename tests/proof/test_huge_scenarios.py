"""The scenarios of test_huge_gpu.py, run small and planned at full size."""

from dataclasses import replace

import pytest

from codegen.ir.matrix import Matrix
from codegen.ops.registry import kernels_of
from tests.proof import huge
from tests.proof.devices import HostRecorder, device_named

SMALL = huge.Size(150_000, True)


class WithHalfTheBlocks(HostRecorder):
    def launch(self, launch, addresses, memory):
        # Scratch is filled whole: later kernels would take what was left there for
        # keys, and trap or not by chance before the scenario could check anything.
        if launch.pointers[0].slot > 0:
            return super().launch(launch, addresses, memory)
        # A kernel that loops over its grid would make up for lost blocks.
        loops = launch.spec.strategy in ("private", "hot", "any_cast", "bricks")
        blocks = 0 if loops else launch.blocks // 2
        super().launch(replace(launch, blocks=blocks), addresses, memory)


@pytest.mark.parametrize("name", huge.SCENARIOS)
def test_small(name, device, monkeypatch):
    monkeypatch.setattr(huge, "CHUNK_ITEMS", huge.PERIOD + 5)
    assert huge.run(name, device, SMALL, min_offset_bits=64, l2_bytes=0)


# Not the ops with new results, whose memory may hold the right values by chance.
@pytest.mark.parametrize("name", [name for name in huge.SCENARIOS if " " in name])
def test_fails_when_blocks_are_lost(name):
    host = device_named("cpu")
    steps = huge.SCENARIOS[name].allocate(host, SMALL)
    steps.fill()
    with pytest.raises((AssertionError, pytest.fail.Exception)):
        steps.call(WithHalfTheBlocks(host.backend, host.backend.target))
        steps.verify()


@pytest.mark.parametrize("name, size", huge.EVERY_SIZE)
def test_plan_at_full_size(name, size):
    """NumPy's arrays take no memory until touched, which a planner does not do."""
    host, size = device_named("cpu"), huge.SIZES[size]
    planner = host.planner(answers=huge.answers_for(name))
    huge.SCENARIOS[name].allocate(host, size).call(planner)
    huge.assert_strategies(name, size, planner.specs)


def test_every_strategy_has_a_scenario():
    kernels = kernels_of(Matrix(targets=("cuda",)))
    covered = set().union(*(it.strategies for it in huge.SCENARIOS.values()))
    # That one sorts a few thousand keys at most.
    assert {kernel.spec.strategy for kernel in kernels} - covered == {"sort_block"}
