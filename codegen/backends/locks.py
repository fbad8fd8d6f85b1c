"""Locks that a forked child never finds taken by a thread that it does not have."""

import os
import threading
from contextlib import AbstractContextManager


def fork_safe_lock() -> AbstractContextManager[bool]:
    """A fork waits for its holder, so the child also finds what it guards whole.

    Make it once, for a module, and take no other such lock while holding it.
    """
    lock = threading.RLock()
    os.register_at_fork(
        before=lock.acquire, after_in_parent=lock.release, after_in_child=lock.release
    )
    return lock


# Rendering imports Jinja and fills its caches, and both take locks of their own.
rendering = fork_safe_lock()
