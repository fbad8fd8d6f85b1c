"""Calls of the ops that only move items, laid over guarded memory beside NumPy's."""

import random
from dataclasses import dataclass, field

import numpy as np

import codegen
from codegen.ir.view import View
from codegen.verify.sparse import sparse_bytes
from tests.proof.devices import Host, device_named
from tests.proof.layouts import any_order, lay_out, placed

GUARD_BYTES = 64
_HOST = Host(None)
_NUMPY = {"concat": np.concatenate, "stack": np.stack, "roll": np.roll, "pad": np.pad}


@dataclass
class Move:
    op: str
    arrays: list[View]
    options: dict
    out: View | None = None
    target: dict = field(default_factory=dict)

    def __post_init__(self):
        self.end = 0
        self.arrays = [self._placed(view) for view in self.arrays]
        self.out = self.out and self._placed(self.out)

    def _placed(self, view):
        view = placed(view, self.end + GUARD_BYTES)
        self.end = view.span[1] + GUARD_BYTES
        return view

    def _first_argument(self, device, memory):
        arrays = [device.view(memory, view) for view in self.arrays]
        return arrays if self.op in ("concat", "stack") else arrays[0]

    def run(self, device, memory, backend):
        out = self.out and device.view(memory, self.out)
        given = self._first_argument(device, memory)
        return getattr(codegen, self.op)(
            given, **self.options, out=out, backend=backend
        )

    def expected(self, memory):
        casting = {"casting": "unsafe"} if "dtype" in self.options else {}
        given = self._first_argument(_HOST, memory)
        return _NUMPY[self.op](given, **self.options, **casting)

    def kernels(self, device=None):
        """Those that it launches. Nothing is compiled, and no memory is touched."""
        planner = (device or device_named("cpu")).planner(**self.target)
        self.run(_HOST, sparse_bytes(self.end), planner)
        return planner.specs

    def strategies(self):
        return [spec.strategy for spec in self.kernels()]

    def _fill_inputs(self, memory):
        rng = np.random.default_rng(self.end)
        for view in self.arrays:
            _HOST.view(memory, view)[...] = rng.integers(1, 2**15, view.shape)

    def check(self, device):
        """Also that no other byte changed."""
        before = np.full(self.end, 0xA5, np.uint8)
        self._fill_inputs(before)
        memory, expected = device.put(before), self.expected(before)
        result = self.run(device, memory, device.recorder(**self.target))
        if self.out:
            _HOST.view(before, self.out)[...] = expected
        else:
            np.testing.assert_array_equal(device.get(result), expected, strict=True)
        assert np.array_equal(device.get(memory), before), self

    def check_sparse(self):
        """For arrays that span gigabytes. Returns the kernels that ran."""
        memory, backend = sparse_bytes(self.end), device_named("cpu").recorder(
            **self.target
        )
        self._fill_inputs(memory)
        expected = self.expected(memory)
        np.testing.assert_array_equal(self.run(_HOST, memory, backend), expected)
        return backend.specs


def any_layout(rng, shape, dtype, broadcasts=False):
    """With aligned items, as the others only add copies through scratch memory."""
    while True:
        view = lay_out(rng, shape, dtype, any_order(rng, len(shape)), broadcasts)
        if view.is_aligned:
            return view


def check_draws(draw, backend, seed, count):
    """Returns the strategies that ran."""
    device, rng = device_named(backend), random.Random(seed)
    moves = [draw(rng) for _ in range(count)]
    specs = [spec for move in moves for spec in move.kernels(device)]
    device.preload(specs)
    for move in moves:
        move.check(device)
    return {spec.strategy for spec in specs}
