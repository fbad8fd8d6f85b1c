"""Locks that a forked child never finds taken by a thread that it does not have."""

# A fork runs the latest hooks first. Ours must wait before logging's takes its lock,
# which many modules need while they are imported.
import logging  # noqa: F401
import os
import threading
from contextlib import AbstractContextManager
from typing import Any

_locks: list[Any] = []
_held: list[Any] = []


def fork_safe_lock() -> AbstractContextManager[bool]:
    """A fork waits for its holder, so the child also finds what it guards whole.

    Make it once, for a module, and take no earlier one while holding it.
    """
    _locks.append(lock := threading.RLock())
    return lock


def _hold_all() -> None:
    for lock in _locks:  # which grows while this waits for an import
        lock.acquire()
        _held.append(lock)


def _release_all() -> None:
    held = _held[::-1]
    _held.clear()
    for lock in held:
        lock.release()


os.register_at_fork(
    before=_hold_all, after_in_parent=_release_all, after_in_child=_release_all
)

# A child would wait for ever for a module that another thread had half imported.
importing = fork_safe_lock()
# Rendering imports Jinja and fills its caches, and both take locks of their own.
rendering = fork_safe_lock()
