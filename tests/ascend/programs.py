"""Planning and running below the public functions, which hide launches and `begin`."""

import mmap

import numpy as np

from codegen.backends.ascend_model import AscendModel
from codegen.backends.base import Region
from codegen.ir.program import Program
from codegen.ir.view import Pointer
from codegen.targets.ascend.slice import launch_slice
from codegen.targets.ascend.target import AscendTarget
from codegen.targets.ascend.tiling import AscendPlatform

DEFAULT = AscendPlatform()


def new_program(operands, platform=DEFAULT, **options):
    return Program(AscendTarget(platform=platform), operands, **options)


def run_slice_plan(plan, platform, x, begin=()):
    """The result of the plan's kernel, with `begin` as its run-time begin tensor."""
    y = np.full(plan.out_shape, 0x5A, x.dtype)
    arrays = [y, x, np.array(begin, np.int64)]
    program = new_program(len(arrays), platform)
    launch_slice(program, plan, Pointer(0), Pointer(1), Pointer(2))
    (launch,) = program.launches
    addresses = [arrays[pointer.slot].ctypes.data for pointer in launch.pointers]
    memory = [Region(a.ctypes.data, a.ctypes.data + a.nbytes, a is y) for a in arrays]
    AscendModel(platform).launch(launch, addresses, memory)
    return y


def random_array(shape, dtype, seed=0):
    """Random bits, so floats include NaNs and subnormals."""
    dtype = np.dtype(dtype)
    if dtype.kind == "b":
        return np.random.default_rng(seed).integers(0, 2, shape).astype(bool)
    size = int(np.prod(shape)) * dtype.itemsize
    data = bytearray(np.random.default_rng(seed).bytes(size))
    return np.frombuffer(data, dtype).reshape(shape)


def sparse_array(shape, dtype):
    """Zeros that take up memory only where they are written."""
    no_reserve = getattr(mmap, "MAP_NORESERVE", 0x4000)
    size = int(np.prod(shape)) * np.dtype(dtype).itemsize
    memory = mmap.mmap(-1, size, mmap.MAP_PRIVATE | mmap.MAP_ANONYMOUS | no_reserve)
    return np.frombuffer(memory, dtype).reshape(shape)


def slice_arguments(index):
    """A tuple of slices as the keyword arguments of a strided slice."""
    return {
        "begin": [part.start or 0 for part in index],
        "end": [part.stop or 0 for part in index],
        "strides": [part.step or 1 for part in index],
        "begin_mask": sum((part.start is None) << i for i, part in enumerate(index)),
        "end_mask": sum((part.stop is None) << i for i, part in enumerate(index)),
    }


def random_view(draw, shape, dtype, seed=0):
    """An array, and a permuted, padded, stepped or flipped view with that shape."""
    order = list(range(len(shape)))
    if draw.random() < 0.3:
        draw.shuffle(order)
    steps = [draw.choice([1, 1, 1, 1, 1, -1, 2]) for _ in order]
    pads = [draw.choice([0, 0, 0, 1]) for _ in order]
    axes = list(zip(order, steps, pads, strict=True))
    base = random_array(
        [shape[a] * abs(step) + pad for a, step, pad in axes], dtype, seed
    )
    view = base[(*(slice(pad, None) for pad in pads), ...)]
    view = view[(*(slice(None, None, step) for step in steps), ...)]
    return base, view.transpose(np.argsort(order))


def random_model(draw):
    cores, ub_bytes = draw.choice([1, 3, 64]), draw.choice([8200, 24576, 253952])
    return AscendModel(AscendPlatform(cores, ub_bytes))


def assert_same_bits(actual, expected):
    assert (actual.dtype, actual.shape) == (expected.dtype, expected.shape)
    np.testing.assert_array_equal(
        *(np.frombuffer(array.tobytes(), np.uint8) for array in (actual, expected))
    )
