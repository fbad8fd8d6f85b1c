"""After `build`, a call uses the unit that was verified instead of compiling again."""

import pytest

from codegen.backends import cache, cuda, nvrtc
from codegen.ir import dtypes
from codegen.targets.cuda.copy.strided import StridedSpec


@pytest.fixture(autouse=True)
def empty_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("CODEGEN_CACHE_DIR", str(tmp_path))


@pytest.mark.nvrtc
def test_a_noted_unit_is_found_for_its_architecture_only():
    assert nvrtc.unit_of("kernel", 90) == "kernel"
    assert cache.usage() == (0, 0)
    nvrtc.note_unit_of("kernel", "kernel and others", 90)
    assert nvrtc.unit_of("kernel", 90) == "kernel and others"
    assert nvrtc.unit_of("kernel", 80) == "kernel"


@pytest.mark.gpu
def test_a_kernel_of_a_built_unit_is_not_compiled_again():
    specs = [StridedSpec(rank=rank, dtype=dtypes.UINT8) for rank in (1, 2)]
    cuda.CudaBackend(0, None).load(specs)
    before = cache.usage()
    assert cuda.CudaBackend(0, None).function(specs[1])
    assert cache.usage() == before
