"""A child that is forked while another thread is at work can make calls."""

import pytest

from tests.commands import python

FORK = """
import os, signal, sys, threading, warnings
warnings.simplefilter("ignore", DeprecationWarning)  # of forking with threads

def child_succeeds(work):
    if not (child := os.fork()):
        signal.alarm(120)  # ends a hang
        os._exit(not work())
    return os.waitpid(child, 0)[1] == 0
"""
DURING_CALLS = """
import numpy as np, codegen
x, done = np.arange(1 << 14).reshape(128, 128), threading.Event()

def call():
    return (codegen.contiguous(x[::2, ::3], backend=sys.argv[1]) == x[::2, ::3]).all()

def keep_calling():
    while not done.is_set():
        assert call()

call()
threading.Thread(target=keep_calling).start()
try:
    assert all(child_succeeds(call) for _ in range(20))
finally:
    done.set()
"""
DURING_A_BUILD = """
from codegen.backends import cache
building, done = threading.Event(), threading.Event()

def build():
    building.set()
    done.wait()
    return b"code"

threading.Thread(target=cache.cached, args=(["key"], build)).start()
building.wait()
try:
    assert child_succeeds(lambda: cache.cached(["key"], lambda: b"code") == b"code")
finally:
    done.set()
"""


@pytest.mark.parametrize("backend", ["cpu", "ascend-model"])
def test_during_calls(backend, tmp_path):
    assert python("-c", FORK + DURING_CALLS, backend, cwd=tmp_path) == ""


def test_during_a_build_of_the_same_entry(cold_cache, tmp_path):
    assert python("-c", FORK + DURING_A_BUILD, cwd=tmp_path) == ""
