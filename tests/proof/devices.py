"""Backends that record what they run, and arrays in the memory that each works on."""

import functools
from dataclasses import fields, replace

import numpy as np

from codegen.backends import cuda, nvrtc
from codegen.backends.ascend_model import AscendModel
from codegen.backends.base import HostBackend
from codegen.backends.cpu import CpuBackend
from codegen.frameworks.numpy_arrays import aligned_bytes
from codegen.ir.matrix import Matrix
from codegen.ops.registry import kernels_of
from codegen.targets.ascend.target import AscendTarget
from codegen.targets.cuda.target import CudaTarget, overruled

KERNELS_PER_UNIT = 64


def changed(target, changes):
    """A random call has changes for both kinds of target; each takes its own."""
    changes = dict(changes)
    if (answers := changes.pop("answers", None)) and isinstance(target, CudaTarget):
        target = overruled(target, **answers)
    other = AscendTarget if isinstance(target, CudaTarget) else CudaTarget
    foreign = {f.name for f in fields(other)} - {f.name for f in fields(target)}
    return replace(target, **{k: v for k, v in changes.items() if k not in foreign})


class HostRecorder(HostBackend):
    """Plans for `target`, and passes launches on to `inner` if there is one."""

    ran_on = "cpu"

    def __init__(self, inner, target):
        self.inner, self._target, self.specs = inner, target, []

    @property
    def target(self):
        return self._target

    def load(self, specs):
        if self.inner:
            self.inner.load(specs)

    def launch(self, launch, addresses, memory):
        self.specs.append(launch.spec)
        if self.inner:
            self.inner.launch(launch, addresses, memory)


class GpuRecorder(cuda.CudaBackend):
    """Shares the kernels and the deferred errors of `inner`."""

    def __init__(self, inner, target):
        vars(self).update(vars(inner))
        self._own_target, self.specs = target, []

    @property
    def target(self):
        return self._own_target

    def function(self, spec):
        self.specs.append(spec)
        return super().function(spec)


class Host:
    xp = np

    def __init__(self, backend):
        self.backend, self._loaded = backend, set()

    def recorder(self, **changes):
        """A new value for `backend=`, whose `specs` lists the kernels that it ran."""
        return HostRecorder(self.backend, changed(self.backend.target, changes))

    def planner(self, **changes):
        """Like `recorder`, for NumPy arrays, but it compiles and runs nothing."""
        return HostRecorder(None, changed(self.backend.target, changes))

    def preload(self, specs):
        """Kernels compile several times faster together than one by one."""
        units = {}
        for spec in sorted(set(specs) - self._loaded, key=lambda spec: spec.name):
            # Only the Ascend kernels of one file can share a unit.
            units.setdefault(spec.target == "ascend" and spec.group, []).append(spec)
        for unit in units.values():
            for first in range(0, len(unit), KERNELS_PER_UNIT):
                self.backend.load(unit[first : first + KERNELS_PER_UNIT])
        self._loaded.update(specs)

    def put(self, array):
        """A dense copy at an aligned address."""
        memory = aligned_bytes(array.nbytes)
        memory[:] = np.frombuffer(array.tobytes(), np.uint8)
        return np.ndarray(array.shape, array.dtype, memory)

    def get(self, array):
        """A NumPy array, from one that is dense in some order."""
        return array

    def view(self, memory, view):
        dtype = view.dtype.numpy
        return np.ndarray(view.shape, dtype, memory, view.offset, view.strides)


class Gpu(Host):
    def __init__(self):
        super().__init__(cuda.backend_for())
        self.xp = nvrtc.cupy_module()

    def recorder(self, **changes):
        return GpuRecorder(self.backend, changed(self.backend.target, changes))

    # Both transfers move bytes, so they need no CuPy kernel for any dtype.
    def put(self, array):
        memory = self.xp.empty(max(array.nbytes, 1), np.uint8)
        memory.set(np.frombuffer(array.tobytes() or b"\0", np.uint8))
        self.xp.cuda.get_current_stream().synchronize()
        return self.xp.ndarray(array.shape, array.dtype, memory.data)

    def get(self, array):
        if not array.size:
            return np.empty(array.shape, array.dtype)
        memory = self.xp.ndarray((array.nbytes,), np.uint8, array.data).get()
        return np.ndarray(array.shape, array.dtype, memory, 0, array.strides)

    def view(self, memory, view):
        first = memory.data + view.offset
        return self.xp.ndarray(view.shape, view.dtype.numpy, first, view.strides)


@functools.cache
def device_named(name):
    if name == "cuda":
        return Gpu()
    return Host(AscendModel() if name == "ascend-model" else CpuBackend("shuffled"))


def tiling_keys(op, target):
    """Every key that the standard matrix has for the op, and a small call can reach.

    The passes of a sort take thousands of rows, which test_radix_sort.py has. Python
    compiles a cast for its dtypes, so the general one has test_general_cast.py.
    Ascend's keys from 1300 on need a scale or an axis, which tests/ascend draws.
    """
    kernels = kernels_of(Matrix(ops=(op,), targets=(target,)))
    apart = ("sort_count", "sort_scan", "sort_place", "any_cast")
    keys = {it.spec.tiling_key for it in kernels if it.spec.strategy not in apart}
    return {key for key in keys if not 1300 <= key < 1400}
