"""AscendModel as a backend: a value that loads specs and launches them."""

import mmap
import os
import pickle
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pytest

from codegen.backends import cache, cxx
from codegen.backends.ascend_model import AscendModel, AscendTrap, TrapKind
from codegen.backends.base import KernelTrap, MissingToolError, Region
from codegen.ir import dtypes
from codegen.ir.spec import Spec
from codegen.ir.steps import Launch
from codegen.ir.struct import Field, Struct
from codegen.targets.ascend.target import AscendTarget
from codegen.targets.ascend.tiling import AscendPlatform
from tests.ascend_model.kernels import run, unit

ROOT = Path(__file__).parents[2]


@dataclass(frozen=True, kw_only=True)
class ProbeSpec(Spec):
    """dst[i] = src[i * step], a thread for each i."""

    target = "ascend"
    strategy = "simt"
    template = Path(__file__).with_name("probe.j2")
    buffers = ("src", "dst")
    params = Struct(
        "ProbePlan", (Field("step", dtypes.INT64), Field("threads", dtypes.UINT32))
    )

    @property
    def name(self):
        return f"probe_{self.dtype.name}"

    def cases(self):
        return ()


def spec_for(dtype):
    return ProbeSpec(op="probe", tiling_key=7, rank=1, dtype=dtypes.as_dtype(dtype))


def region(array, writable):
    return Region(array.ctypes.data, array.ctypes.data + array.nbytes, writable)


def pick(src, dst, step=1, memory=None, blocks=2):
    fields = {"step": step, "threads": dst.size // 2}
    AscendModel().launch(
        Launch(spec_for(src.dtype), blocks, (), fields),
        [src.ctypes.data, dst.ctypes.data],
        [region(src, False), region(dst, True)] if memory is None else memory,
    )
    return dst


def test_models_are_values():
    small = AscendModel(AscendPlatform(cores=2))
    assert small == AscendModel(platform=AscendPlatform(cores=2)) != AscendModel()
    assert len({small, pickle.loads(pickle.dumps(small)), AscendModel()}) == 2
    assert small.target == AscendTarget(platform=small.platform)
    assert (small.ran_on, small.compiled_with) == ("ascend-model", "c++")
    with pytest.raises(TypeError, match="platform is 64; pass an AscendPlatform"):
        AscendModel(64)


def test_making_a_model_needs_no_compiler_or_template():
    script = (
        "import sys; from codegen.backends.ascend_model import AscendModel;"
        " AscendModel().target; assert 'jinja2' not in sys.modules"
    )
    environment = os.environ | {"CXX": "absent"}
    subprocess.run(
        [sys.executable, "-c", script], env=environment, cwd=ROOT, check=True
    )


def test_the_platform_sets_the_size_of_ub():
    source = unit({"kernel": "local(16384);"})
    run(source, "kernel", model=AscendModel(AscendPlatform(ub_bytes=16384)))
    with pytest.raises(AscendTrap, match="take 16384 bytes, but UB has 16352"):
        run(source, "kernel", model=AscendModel(AscendPlatform(ub_bytes=16352)))


def test_loaded_kernels_are_one_unit_that_all_models_share(tmp_path, monkeypatch):
    pick(np.zeros(2, np.uint8), np.zeros(2, np.uint8))  # builds the runtime
    monkeypatch.setenv("CODEGEN_CACHE_DIR", str(tmp_path))
    AscendModel(AscendPlatform(cores=3)).load([spec_for("int16"), spec_for("int64")])
    for dtype in (np.int16, np.int64):
        src = np.arange(24, dtype=dtype)
        np.testing.assert_array_equal(pick(src, np.zeros(8, dtype), 3), src[::3])
    assert cache.usage()[0] == 1


def test_a_trap_names_the_buffer_and_can_be_pickled():
    src, dst = np.zeros((3, 64), np.uint8)[::2]
    with pytest.raises(KernelTrap) as raised:
        pick(src, dst, step=2)
    copy = pickle.loads(pickle.dumps(raised.value))
    assert copy.kind == TrapKind.BOUNDS
    assert str(copy).startswith("[BOUNDS] probe_uint8: Pick at probe_uint8.cpp:")
    assert "(block 1, thread 0): reads bytes 64..64 of src, which has 64" in str(copy)


def test_only_listed_memory_may_be_touched():
    src, dst = np.ones(8, np.uint8), np.zeros(8, np.uint8)
    nothing = Region(dst.ctypes.data, dst.ctypes.data, True)
    for memory, message in [
        ([], "reads .* must lie within one tensor"),
        ([region(src, False), nothing], "of dst, which has 0 bytes"),
        ([region(src, False), region(dst, False)], "of dst, which is read-only"),
    ]:
        with pytest.raises(AscendTrap, match=message):
            pick(src, dst, memory=memory)
        assert not dst.any()


def test_overlapping_regions_are_one_memory():
    both = np.arange(16, dtype=np.uint8)
    assert list(pick(both, both[8:])) == [*range(8)]
    with pytest.raises(AscendTrap, match="threads may share a byte"):
        pick(both, both[1:9])


def test_a_sparse_writable_region_of_gigabytes():
    step = (1 << 30) + 1
    mapping = mmap.mmap(-1, 5 * step + 1, flags=mmap.MAP_PRIVATE | 0x4000)  # NORESERVE
    src, dst = np.frombuffer(mapping, np.uint8), np.zeros(6, np.uint8)
    src[::step] = range(1, 7)
    pick(src, dst, step, [region(src, True), region(dst, True)])
    assert list(dst) == [1, 2, 3, 4, 5, 6]


@pytest.mark.parametrize("blocks", [0, 65536])
def test_block_count_is_limited(blocks):
    with pytest.raises(AscendTrap, match=f"blocks is {blocks} but must be in 1..65535"):
        pick(np.zeros(2, np.uint8), np.zeros(2, np.uint8), blocks=blocks)


def test_threads_see_only_their_own_results_and_traps():
    def work(n):
        src = np.arange(n, n + 2048, dtype=np.uint32)
        dst = np.zeros_like(src)
        if n % 2:
            with pytest.raises(AscendTrap, match=f"of src, which has {4 * n} bytes"):
                pick(src[:n], dst)
        else:
            np.testing.assert_array_equal(pick(src, dst), src)

    with ThreadPoolExecutor(8) as pool:
        list(pool.map(work, range(200)))


def test_results_and_traps_under_the_sanitizers():
    try:
        preload = cxx.sanitizer_runtime()
    except MissingToolError as missing:
        pytest.skip(str(missing))
    script = """
from unittest.mock import Mock
from codegen.backends import ascend_runtime
from tests.ascend_model import test_results, test_simt_traps
build = ascend_runtime.build_library = Mock(wraps=ascend_runtime.build_library)
for name in test_results.KERNELS:
    test_results.test_kernel_result(name)
for name in test_simt_traps.MISTAKES:
    test_simt_traps.MISTAKES.check(name)
assert any(call.kwargs.get("sanitize") for call in build.call_args_list)
"""
    environment = os.environ | {
        "CODEGEN_SANITIZE": "1",
        "LD_PRELOAD": preload,
        "ASAN_OPTIONS": "detect_leaks=0",
    }
    subprocess.run(
        [sys.executable, "-c", script], env=environment, cwd=ROOT, check=True
    )
