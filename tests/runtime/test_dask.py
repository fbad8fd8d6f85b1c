"""The functions as Dask tasks, in worker processes that share one cold cache."""

import os

import numpy as np
import pytest

import codegen
from codegen.backends import cache

da = pytest.importorskip("dask.array")
distributed = pytest.importorskip("distributed")

X = np.arange(64 * 6, dtype=np.float32).reshape(64, 6)


def first_call():
    return os.getpid(), codegen.contiguous(X.T)


def second_call():
    codegen.contiguous(X, np.int16)


def entries():
    return {path: path.stat().st_ino for path in cache.directory().glob("*.bin")}


def test_map_blocks_on_a_cluster_with_a_cold_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("CODEGEN_CACHE_DIR", str(tmp_path / "cache"))
    with (
        distributed.LocalCluster(
            n_workers=2,
            threads_per_worker=2,
            host="127.0.0.1",
            dashboard_address="127.0.0.1:0",
            local_directory=tmp_path,
            env={"CODEGEN_CACHE_DIR": str(tmp_path / "cache")},
        ) as cluster,
        distributed.Client(cluster) as client,
    ):
        # Both workers ask for the same missing kernel at once.
        firsts = dict(client.run(first_call).values())
        assert len(firsts) == 2 and os.getpid() not in firsts
        for result in firsts.values():
            np.testing.assert_array_equal(result, X.T)

        blocks = da.from_array(X, chunks=(8, 6))
        tiled = blocks.map_blocks(codegen.tile, (1, 2), chunks=(8, 12), meta=X[:0])
        np.testing.assert_array_equal(tiled.compute(), np.tile(X, (1, 2)))

        one, other = client.scheduler_info()["workers"]
        before = entries()
        client.run(second_call, workers=[one])
        built = entries()
        client.run(second_call, workers=[other])
        assert before != built == entries(), "the other worker should compile nothing"


def test_whole_dask_array_is_refused_rather_than_computed():
    with pytest.raises(TypeError, match="x is a Array; pass a NumPy"):
        codegen.contiguous(da.from_array(X))
