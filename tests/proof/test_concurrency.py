"""Eight threads, or eight processes on one cold cache, all get right results."""

import contextlib
import os
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import codegen
from codegen.runtime import direct
from tests.proof.devices import device_named

WORKERS = 8


@pytest.fixture
def frequent_switches():
    interval = sys.getswitchinterval()
    sys.setswitchinterval(1e-5)
    yield
    sys.setswitchinterval(interval)


def in_threads(work, device):
    start = threading.Barrier(WORKERS)

    def on_own_stream(number):
        start.wait()
        on_host = device.xp is np
        with (
            contextlib.nullcontext()
            if on_host
            else device.xp.cuda.Stream(non_blocking=True)
        ):
            work(number)

    with ThreadPoolExecutor(WORKERS) as pool:
        list(pool.map(on_own_stream, range(WORKERS)))


@pytest.mark.usefixtures("frequent_switches")
def test_threads_share_plans_but_not_results(device, backend, monkeypatch):
    # So few that plans are evicted while other threads are running them.
    direct.forget_plans()
    monkeypatch.setattr(direct, "MAX_PLANS", 5)

    def work(number):
        rng = np.random.default_rng(number)
        for turn in range(12):
            values = rng.integers(0, 99, (100 + turn % 3, 96)).astype(np.float32)
            rows = rng.integers(0, 96, 70)
            x, indices = device.put(values), device.put(rows[:, None])
            turned = codegen.contiguous(x.T, backend=backend)
            picked = codegen.gather_nd(turned, indices, backend=backend)
            options = {"deterministic": turn % 2 == 0, "bounds": "drop", "out": turned}
            codegen.scatter_nd_add(turned, indices, picked, **options, backend=backend)
            expected = values.T * (1 + np.bincount(rows, minlength=96))[:, None]
            np.testing.assert_array_equal(device.get(turned), expected)

    in_threads(work, device)


@pytest.mark.usefixtures("frequent_switches")
@pytest.mark.gpu
@pytest.mark.parametrize("choice", ["sort", "hot", "private"])
def test_streams_add_into_one_array_at_once(choice):
    device, turns = device_named("cuda"), 20
    picks = np.random.default_rng(0).integers(0, 400, 50_000)
    x, indices = device.put(np.zeros((400, 64), "f4")), device.put(picks[:, None])
    updates = device.put(np.ones((len(picks), 64), "f4"))
    answers = {"sort": False, "hot": False, "private": False, choice: True}
    device.xp.cuda.Device().synchronize()

    def work(number):
        options = {"bounds": "drop", "backend": device.recorder(answers=answers)}
        for _ in range(turns):
            codegen.scatter_nd_add(x, indices, updates, out=x, **options)
        device.xp.cuda.get_current_stream().synchronize()

    in_threads(work, device)
    assert (WORKERS * turns * np.bincount(picks) == device.get(x).T).all()


def test_bad_index_reaches_only_the_call_that_passed_it(device, backend):
    """Half the threads pass good indices, three raise their own, and one defers."""

    def work(number):
        x = device.put(np.arange(10, dtype=np.float32))
        rows = np.full((300, 1), number)
        rows[number] += 100 * (number % 2)
        indices = device.put(rows)
        for _ in range(60):
            if number == 7:
                codegen.gather_nd(x, indices, bounds="defer", backend=backend)
            elif number % 2:
                with pytest.raises(
                    IndexError, match=rf"\[{number}, 0\] is 10{number},"
                ):
                    codegen.gather_nd(x, indices, backend=backend)
            else:
                got = codegen.gather_nd(x, indices, backend=backend)
                assert (device.get(got) == number).all()

    in_threads(work, device)
    with pytest.raises(IndexError, match="is 107,"):
        codegen.check_bounds()


WORKER = """
import sys
import numpy as np
import codegen
from codegen.backends import cache

write = cache._write
cache._write = lambda entry, payload: (print(entry.name), write(entry, payload))
x = np.arange(200 * 96, dtype=np.float32).reshape(200, 96) + int(sys.argv[2])
print("ready", flush=True)
input()
assert np.array_equal(codegen.contiguous(x.T, backend=sys.argv[1]), x.T)
assert np.array_equal(codegen.gather_nd(x, [[5]], backend=sys.argv[1]), x[[5]])
"""


def test_processes_on_one_cold_cache_compile_each_kernel_once(backend, tmp_path):
    environment = os.environ | {"CODEGEN_CACHE_DIR": str(tmp_path)}
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    command = [sys.executable, "-W", "error::RuntimeWarning", "-c", WORKER, backend]
    with contextlib.ExitStack() as stack:
        workers = [
            stack.enter_context(
                subprocess.Popen([*command, str(n)], env=environment, **pipes)
            )
            for n in range(WORKERS)
        ]
        assert [worker.stdout.readline() for worker in workers] == ["ready\n"] * WORKERS
        for worker in workers:
            print(file=worker.stdin, flush=True)
        written = [name for worker in workers for name in worker.stdout.read().split()]
    assert [worker.returncode for worker in workers] == [0] * WORKERS
    left = [path.name for path in tmp_path.rglob("*") if path.is_file()]
    assert written and sorted(written) == sorted(left)
