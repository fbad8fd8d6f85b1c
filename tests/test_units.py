"""After `build`, a call uses the unit that was verified instead of compiling again."""

import pytest

from codegen.backends import cache, cuda, nvrtc
from codegen.backends.images import images_of
from codegen.ir import dtypes
from codegen.targets.cuda.copy.strided import StridedSpec


@pytest.fixture(autouse=True)
def empty_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("CODEGEN_CACHE_DIR", str(tmp_path))


@pytest.mark.nvrtc
def test_a_compiled_unit_serves_its_kernels_on_its_architecture_only():
    specs = [StridedSpec(rank=rank, dtype=dtypes.UINT8) for rank in (1, 2)]
    unit = images_of(specs, 90)
    before = cache.usage()
    assert images_of(specs[1:], 90) == unit
    assert cache.usage() == before
    assert specs[0].name.encode() not in images_of(specs[1:], 80)


@pytest.mark.nvrtc
def test_older_code_and_newer_gpus_get_ptx():
    specs = [StridedSpec(rank=1, dtype=dtypes.UINT8)]
    newest = max(nvrtc.supported_archs())
    assert images_of(specs, 90).startswith(b"\x7fELF")
    assert b".target sm_80" in images_of(specs, 90, 80)
    assert f".target sm_{newest}".encode() in images_of(specs, newest + 100)


@pytest.mark.gpu
def test_a_kernel_of_a_built_unit_is_not_compiled_again():
    specs = [StridedSpec(rank=rank, dtype=dtypes.UINT8) for rank in (1, 2)]
    cuda.CudaBackend(0, None).load(specs)
    before = cache.usage()
    assert cuda.CudaBackend(0, None).function(specs[1])
    assert cache.usage() == before
