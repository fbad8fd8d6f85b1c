"""Verifies kernels from a copy of the templates, in a process that may crash."""

import multiprocessing
import os
import resource
import shutil
import signal
import sys
import tempfile
from collections.abc import Sequence
from multiprocessing.connection import Connection
from pathlib import Path
from typing import NamedTuple

from codegen.backends import ascend_runtime, cpu, cxx
from codegen.backends.base import CompileError
from codegen.emit import templates
from codegen.ir.spec import Spec
from codegen.verify.matrix import Tools, verify
from scripts.mutate.mutants import Mutant

CAUGHT, SURVIVED, UNCOMPILED = "caught", "survived", "did not compile"
# Processor time, so that a busy machine does not look like a hang.
HANG_SECONDS = 10


class Verdict(NamedTuple):
    outcome: str
    kernel: str = ""  # the last one tried
    symptom: str = ""


def use_templates(folder: Path) -> None:
    """Make this process emit and compile from `folder`."""
    templates.templates_dir = lambda: folder  # type: ignore[assignment]
    templates.template.cache_clear()
    templates._environment.cache_clear()
    cpu._entries.clear()


def is_sanitized() -> bool:
    return os.environ.get("CODEGEN_SANITIZE") == "1"


def restart_sanitized() -> None:
    """As `build --sanitize` does, but a finding aborts, and so counts as a crash."""
    environment = os.environ | {
        "CODEGEN_SANITIZE": "1",
        "LD_PRELOAD": cxx.sanitizer_runtime(),
        "ASAN_OPTIONS": "abort_on_error=1:detect_leaks=0"
        ":detect_stack_use_after_return=0",
        "UBSAN_OPTIONS": "abort_on_error=1",
    }
    os.execve(sys.executable, sys.orig_argv, environment)


def run_trial(mutant: Mutant | None, batches: Sequence[Sequence[Spec]]) -> Verdict:
    """Each batch is compiled as one unit. The first failure ends the trial."""
    # The simulators are never mutated, so all trials share them.
    cpu._run_grid()
    if any(spec.target == "ascend" for batch in batches for spec in batch):
        ascend_runtime._launcher()
    context = multiprocessing.get_context("fork")
    receiver, sender = context.Pipe(duplex=False)
    with tempfile.TemporaryDirectory(prefix="stridegen-mutant-") as folder, receiver:
        with sender:
            arguments = mutant, batches, Path(folder), sender
            child = context.Process(target=_verify, args=arguments)
            child.start()
        verdict = None
        try:
            while True:
                verdict = receiver.recv()
        except EOFError:
            child.join()
    status = child.exitcode or 0
    if not isinstance(verdict, Verdict) or status > 0 or status == -signal.SIGKILL:
        raise RuntimeError(f"the trial of {mutant} itself failed, with status {status}")
    if status:
        hung = status == -signal.SIGVTALRM
        symptom = "hang" if hung else f"crash: {signal.Signals(-status).name}"
        return Verdict(CAUGHT, verdict.kernel, symptom)
    return verdict


def _verify(
    mutant: Mutant | None,
    batches: Sequence[Sequence[Spec]],
    folder: Path,
    sender: Connection,
) -> None:
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    os.environ["CODEGEN_CACHE_DIR"] = str(folder / "cache")
    copy = Path(shutil.copytree(templates.templates_dir(), folder / "templates"))
    if mutant:
        path = copy / mutant.file
        path.write_text(mutant.applied_to(path.read_text("utf-8")), "utf-8")
    use_templates(copy)
    tools = Tools(guard_bytes=0) if is_sanitized() else Tools()
    for batch in batches:
        try:
            tools.backends(batch[0].target)[0].load(batch)
        except CompileError:
            return sender.send(Verdict(UNCOMPILED))
        for spec in batch:
            sender.send(Verdict(SURVIVED, spec.name))
            signal.setitimer(signal.ITIMER_VIRTUAL, HANG_SECONDS)
            (result,) = verify([spec], tools)
            signal.setitimer(signal.ITIMER_VIRTUAL, 0)
            # A case may compile another kernel on its way.
            if any(e.startswith(CompileError.__name__) for e in result.errors):
                return sender.send(Verdict(UNCOMPILED))
            if not result.ok:
                return sender.send(Verdict(CAUGHT, spec.name, result.errors[0]))
