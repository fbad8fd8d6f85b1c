"""Kernels made on demand are in no matrix, so `explain` caches them for `show`."""

import json

from codegen._version import __version__
from codegen.backends.cache import cached, find
from codegen.emit.source import render
from codegen.emit.templates import digest_of_folder, templates_dir
from codegen.ir.spec import Spec


def remember(spec: Spec) -> None:
    cached(_key(spec.name), lambda: json.dumps([spec.target, render([spec])]).encode())


def recall(name: str) -> tuple[str, str] | None:
    """The target and source of a kernel that was remembered."""
    stored = find(_key(name))
    if stored is None:
        return None
    target, source = json.loads(stored)
    return target, source


def _key(name: str) -> list[str]:
    return ["source", name, __version__, digest_of_folder(templates_dir())]
