"""Verifies kernels a file at a time, with whatever this machine has."""

import os
import sysconfig
import traceback
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field, replace
from itertools import chain
from pathlib import Path

from codegen.backends import cuda, cxx, nvrtc
from codegen.backends.ascend_model import AscendModel
from codegen.backends.base import Backend, CompileError, MissingToolError
from codegen.backends.cpu import THREAD_ORDERS, CpuBackend
from codegen.backends.loaded import is_built_in
from codegen.emit.source import by_file, render
from codegen.ir.case import Case
from codegen.ir.names import unknown_choice
from codegen.ir.op import Op
from codegen.ir.program import Program
from codegen.ir.spec import Spec
from codegen.ir.view import View
from codegen.ops.registry import find_op
from codegen.verify.begin_tensor import begin_tensor_cases
from codegen.verify.case import GUARD_BYTES, arrays_of, plan_case, run_case
from codegen.verify.sparse import can_reserve
from codegen.verify.stretch import REACHES, stretchings

# Axes of one item merge away, so a case that reaches rank r holds over 2^r items.
MAX_VERIFIED_RANK = 20
_MOST_IN_EVERY_ORDER = 1 << 20  # items of a case's inputs
_MOST_RESERVED = (max(REACHES),) * 4  # by the arrays of a scatter, and one to spare


@dataclass
class Result:
    """One entry of a report: a kernel, or an op on one target."""

    name: str
    target: str
    compiled_with: list[str] = field(default_factory=list)
    ran_on: str | None = None
    cases: int = 0
    far_cases: int = 0  # stretched past 2^32, and run on the CPU
    ok: bool = False  # only if it ran, and every case was right
    errors: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class Tools:
    """What to compile with and run on."""

    gpu: cuda.CudaBackend | None = None
    has_cxx: bool = True
    archs: tuple[int, ...] = ()  # for NVRTC, besides what the GPU runs
    guard_bytes: int = GUARD_BYTES
    has_sparse_memory: bool = field(default_factory=lambda: can_reserve(_MOST_RESERVED))

    def far_backends(self, spec: Spec) -> list[Backend]:
        """Where a kernel's stretched cases run. A GPU maps 2 MiB for each row."""
        if spec.offset_bits == 32 or not self.has_sparse_memory:
            return []
        return replace(self, gpu=None).backends(spec.target)

    def backends(self, target: str) -> list[Backend]:
        """Where each case of a target runs. They share their compiled code."""
        if target == "cuda" and self.gpu:
            return [self.gpu]
        if not self.has_cxx:
            return []
        return (
            [*map(CpuBackend, THREAD_ORDERS)] if target == "cuda" else [AscendModel()]
        )


def find_tools(
    archs: Sequence[int] = (), use_gpu: bool = True, use_nvrtc: bool = True
) -> tuple[Tools, list[str]]:
    """The tools at hand, and a message for each that is missing."""
    missing, gpu, has_cxx = [], None, True
    try:
        cxx.find_compiler()
    except MissingToolError as error:
        missing.append(str(error))
        has_cxx = False
    if not use_nvrtc:
        return Tools(has_cxx=has_cxx), missing
    try:
        nvrtc.version()
    except MissingToolError as error:
        if archs:
            raise
        return Tools(has_cxx=has_cxx), [*missing, str(error)]
    known = nvrtc.supported_archs()
    for arch in archs:
        if arch not in known:
            choices = (f"sm_{number}" for number in known)
            raise ValueError(unknown_choice("arch", f"sm_{arch}", choices))
    if use_gpu:
        try:
            gpu = cuda.backend_for()
        except MissingToolError:
            gpu = None
    if gpu is None:
        return (
            Tools(
                None, has_cxx, tuple(archs) or (nvrtc.parse_arch(nvrtc.DEFAULT_ARCH),)
            ),
            missing,
        )
    older = [arch for arch in archs if arch <= gpu.arch]
    if older and max(older) != gpu.arch:
        gpu = cuda.backend_for(gpu.device, max(older))
    return Tools(gpu, has_cxx, tuple(archs)), missing


def check_verifiable(specs: Sequence[Spec]) -> None:
    rank = max((spec.rank for spec in specs), default=0)
    if rank > MAX_VERIFIED_RANK:
        raise ValueError(
            f"rank is {rank}, whose cases would hold over 2^{rank} items; the limit for"
            f" verifying is rank {MAX_VERIFIED_RANK}, and --emit-only goes higher"
        )


def verify(specs: Sequence[Spec], tools: Tools) -> Iterator[Result]:
    """A result for each kernel, compiled with the others of its file."""
    return verify_units(list(by_file(specs).values()), tools)


def verify_units(units: Sequence[Sequence[Spec]], tools: Tools) -> Iterator[Result]:
    """Later units compile while earlier ones run."""
    cores = (
        len(os.sched_getaffinity(0))
        if hasattr(os, "sched_getaffinity")
        else os.cpu_count()
    )
    pool = ThreadPoolExecutor(min(cores or 1, 16))
    try:
        compiled = [pool.submit(_compile, unit, tools) for unit in units]
        for unit, future in zip(units, compiled, strict=True):
            compilers, errors = future.result()
            for spec in unit:
                result = Result(spec.name, spec.target, [*compilers], errors=[*errors])
                try:
                    if not errors:
                        _run(spec, tools, result)
                except Exception as error:  # in an op's own cases, plan or reference
                    result.errors.append(describe_error(error))
                yield result
    finally:
        pool.shutdown(cancel_futures=True)


def describe_error(error: Exception) -> str:
    """One line that says what was raised, and where outside any library."""
    frames = traceback.extract_tb(error.__traceback__)
    libraries = (
        *map(sysconfig.get_path, ("stdlib", "purelib")),
        str(Path(__file__).parents[1]),
        "<",
    )
    own = [f for f in frames if not f.filename.startswith(libraries)] or frames
    return f"{type(error).__name__} at {own[-1].filename}:{own[-1].lineno}: {error}"


def _compile(unit: Sequence[Spec], tools: Tools) -> tuple[list[str], list[str]]:
    """The compilers that took the unit, and the error of any that did not."""
    compilers: dict[str, None] = {}
    try:
        for arch in tools.archs if unit[0].target == "cuda" else ():
            nvrtc.compile_unit(render(unit), arch)
            compilers["nvrtc"] = None
        for backend in tools.backends(unit[0].target)[:1]:
            backend.load(unit)
            compilers[backend.compiled_with] = None
        if wide := [spec for spec in unit if tools.far_backends(spec)]:
            tools.far_backends(wide[0])[0].load(wide)
    except CompileError as error:
        return list(compilers), [str(error)]
    return list(compilers), []


def _run(spec: Spec, tools: Tools, result: Result) -> None:
    backends = tools.backends(spec.target)
    if not backends:
        return
    # Threads that share memory try every order on each small case. Others take turns.
    every_order = len(backends) == 1 or "__shared__" in render([spec])
    far_backends = tools.far_backends(spec)
    own = ((c, find_op(c.op, built_in=is_built_in(spec))) for c in spec.cases())
    for number, (case, op) in enumerate(chain(own, begin_tensor_cases(spec))):
        target = case.target or spec.case_target(backends[0].target)
        view, program = plan_case(case, target, op)
        # A case may need more axes than a kernel of reduced rank holds.
        if all(launch.spec != spec for launch in program.launches):
            continue
        is_small = sum(x.size for x in arrays_of(case, op)) <= _MOST_IN_EVERY_ORDER
        runners = (
            backends if every_order and is_small else [backends[number % len(backends)]]
        )
        record_case(result, case, op, view, program, runners, tools)
        if far_backends and not result.errors:
            for far in stretchings(spec, case, op, view, target):
                result.far_cases += 1
                runners = [far_backends[result.far_cases % len(far_backends)]]
                _check(result, case, op, view, far.program, runners, tools, far.layouts)
    if not result.cases:
        result.errors.append("none of its cases reaches it")
    result.ok = not result.errors


def record_case(
    result: Result,
    case: Case,
    op: Op,
    view: View,
    program: Program,
    backends: Sequence[Backend],
    tools: Tools,
) -> None:
    """Run a planned case, and add its outcome to `result`."""
    result.cases += 1
    result.ran_on = backends[0].ran_on
    _check(result, case, op, view, program, backends, tools)


def _check(
    result: Result,
    case: Case,
    op: Op,
    view: View,
    program: Program,
    backends: Sequence[Backend],
    tools: Tools,
    layouts: Sequence[View] = (),
) -> None:
    if program.target.name == "ascend":
        backends = [AscendModel(program.target.platform)]
    guard, how = tools.guard_bytes, ", stretched past 2^32" if layouts else ""
    if problem := run_case(case, view, program, backends, guard, op, layouts):
        result.errors.append(f"case {case.label!r}{how}: {problem}")
