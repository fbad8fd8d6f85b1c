import pytest

from codegen.backends import cache


@pytest.fixture
def cold_cache(tmp_path, monkeypatch):
    """The folder of entries, which does not exist yet."""
    monkeypatch.setenv("CODEGEN_CACHE_DIR", str(tmp_path / "cache"))
    monkeypatch.delenv("CODEGEN_CACHE_BYTES", raising=False)
    return cache.directory()
