"""`build`: emit, compile, run and compare."""

import dataclasses
import json
import os
import re
import subprocess
import sys
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import click
from rich.console import Console
from rich.progress import MofNCompleteColumn, Progress

from codegen.backends import binaries, cxx, nvrtc
from codegen.cli import folders, outcome
from codegen.cli.filters import given_matrix, with_filters
from codegen.emit.digest import digest_of_sources
from codegen.emit.files import write_named_file
from codegen.emit.namespace import DEFAULT, check_namespace, symbol_of
from codegen.ir.matrix import Matrix
from codegen.ir.spec import Spec
from codegen.ir.target import TARGETS
from codegen.ops.registry import Kernel
from codegen.verify.host import HostResult, check_host
from codegen.verify.matrix import (
    Result,
    Tools,
    check_verifiable,
    find_tools,
    verify,
    verify_units,
)
from codegen.verify.namespace import check_name_is_free, check_renamed
from codegen.verify.on_demand import sample_on_demand
from codegen.verify.ops import verify_ops


def _expanded(_: click.Context, __: click.Parameter, path: Path | None) -> Path | None:
    """A shell leaves the `~` of `--out=~/kernels` as it is."""
    return path and Path(os.path.expanduser(path))


@click.command()
@with_filters
@click.option(
    "--arch", multiple=True, metavar="LIST", help="Compile for these, such as sm_80."
)
@click.option(
    "--out",
    type=click.Path(file_okay=False, path_type=Path),
    callback=_expanded,
    help=f"Where to emit; by default {folders.DEFAULT_OUT}.",
)
@click.option(
    "--namespace",
    default=DEFAULT,
    metavar="NAME",
    help="The C++ namespace, header, CMake package and prefix of kernel symbols.",
)
@click.option(
    "--binaries",
    "prebuilt",
    type=click.Path(file_okay=False, path_type=Path),
    callback=_expanded,
    help="Also add the compiled CUDA kernels to this folder, for CODEGEN_BINARIES.",
)
@click.option(
    "--emit-only", is_flag=True, help="Run nothing, and compile only for --binaries."
)
@click.option(
    "--check", is_flag=True, help="Write nothing; fail if the folder is stale."
)
@click.option(
    "--report",
    type=click.Path(dir_okay=False, path_type=Path),
    callback=_expanded,
    help="Write the results here as JSON.",
)
@click.option("--cpu", is_flag=True, help="Run on the CPU even if there is a GPU.")
@click.option(
    "--sanitize",
    is_flag=True,
    help="Run CUDA kernels on the CPU, under ASan and UBSan.",
)
@click.option(
    "--exact-buffers",
    is_flag=True,
    help="Leave out guard bytes, for compute-sanitizer.",
)
def build(
    kernels: list[Kernel],
    arch: Sequence[str],
    out: Path | None,
    namespace: str,
    prebuilt: Path | None,
    emit_only: bool,
    check: bool,
    report: Path | None,
    cpu: bool,
    sanitize: bool,
    exact_buffers: bool,
) -> None:
    """Emit every kernel, compile it, run it and compare it with NumPy.

    A LIST is separated by commas, or given by repeating its option.
    """
    parts = (part for text in arch for part in re.split("[,;]", text))
    archs = list(dict.fromkeys(map(nvrtc.parse_arch, parts)))
    if report == Path("-"):
        raise ValueError("report is '-'; name a file, as the table goes to the output")
    if namespace != DEFAULT:
        check_namespace(namespace)
        check_name_is_free(namespace)
    # What is verified must be compiled from today's text.
    click.get_current_context().with_resource(binaries.ignored())
    cuda_specs = [kernel.spec for kernel in kernels if kernel.spec.target == "cuda"]
    if prebuilt:
        _check_prebuilding(archs, cuda_specs, sanitize)
    if not kernels and (check or emit_only):
        raise ValueError(
            f"--op {','.join(given_matrix().ops)} selects no kernel to emit or check;"
            " plain `build` verifies an op that has none of its own"
        )
    if check:
        folders.check_sources(out, kernels, namespace)
        if prebuilt:
            folders.check_binaries(prebuilt, cuda_specs, archs)
        return
    if not emit_only:
        check_verifiable([kernel.spec for kernel in kernels])
    if prebuilt:
        for number in archs:
            nvrtc.check_arch(number)
        digest_of_sources()  # now, while the files are those that were imported
        prebuilt.mkdir(parents=True, exist_ok=True)
    if emit_only:
        folders.emit_sources(out, kernels, namespace)
        if prebuilt:
            folders.write_binaries(prebuilt, cuda_specs, archs, failed=set())
        return _write_report(
            report, namespace, [Result(k.spec.name, k.spec.target) for k in kernels]
        )
    if sanitize and os.environ.get("CODEGEN_SANITIZE") != "1":
        sys.exit(_rerun_sanitized())

    tools, missing = find_tools(archs, use_gpu=not cpu, use_nvrtc=not sanitize)
    files = folders.emit_sources(out, kernels, namespace) if kernels else {}
    if exact_buffers or sanitize:
        tools = dataclasses.replace(tools, guard_bytes=0)
    for message in missing:
        click.echo(f"Note: {message}", err=True)
    with ThreadPoolExecutor(1) as aside:
        checking = aside.submit(check_host, files, tools.has_cxx)
        renaming = aside.submit(
            check_renamed, files, cuda_specs, namespace, tools.has_cxx
        )
        results = _verify_with_progress(kernels, tools)
        on_demand = _verify_on_demand(given_matrix(), tools)
        ops = list(verify_ops(given_matrix(), kernels, tools))
    host = checking.result() + renaming.result()
    _write_report(report, namespace, results, ops, host, on_demand)
    outcome.print_host(host)
    outcome.print_on_demand(on_demand)
    outcome.print_ops(ops)
    if results:
        outcome.print_reach(kernels, results, tools)
        outcome.print_kernels(results, tools, sanitize)
    if prebuilt:
        failed = {result.name for result in results if result.errors}
        folders.write_binaries(prebuilt, cuda_specs, archs, failed)
    is_verified = all(result.ok for result in (*results, *on_demand, *ops))
    if not is_verified or any(file.errors for file in host):
        sys.exit(1)


def _check_prebuilding(
    archs: Sequence[int], specs: Sequence[Spec], sanitize: bool
) -> None:
    if not archs:
        raise ValueError("--binaries needs the GPUs to build for, such as --arch sm_90")
    if not specs:
        raise ValueError("--binaries is for CUDA kernels, and the filters select none")
    if sanitize:
        raise ValueError("--sanitize compiles for the CPU only; leave out --binaries")


def _rerun_sanitized() -> int:
    """ASan must be loaded before anything else, which takes a new process."""
    environment = os.environ | {
        "CODEGEN_SANITIZE": "1",
        "LD_PRELOAD": cxx.sanitizer_runtime(),
        # Python frees little at exit, and fibers cannot use ASan's second stack.
        # Where an array was allocated is always NumPy, and costs time to record.
        "ASAN_OPTIONS": "detect_leaks=0:detect_stack_use_after_return=0"
        ":malloc_context_size=0",
    }
    command = [
        sys.executable,
        "-m",
        "codegen",
        *click.get_current_context().meta["arguments"],
    ]
    return int(subprocess.run(command, env=environment).returncode != 0)


def _verify_with_progress(kernels: Sequence[Kernel], tools: Tools) -> list[Result]:
    console, results = Console(stderr=True), []
    columns = *Progress.get_default_columns()[:2], MofNCompleteColumn()
    with Progress(
        *columns, console=console, transient=True, disable=not console.is_terminal
    ) as progress:
        task = progress.add_task("Verifying", total=len(kernels))
        for result in verify([kernel.spec for kernel in kernels], tools):
            results.append(result)
            progress.advance(task)
            if not console.is_terminal and len(results) % 100 == 0:
                click.echo(
                    f"Checked {len(results)} of {len(kernels)} kernels.", err=True
                )
    return results


def _verify_on_demand(matrix: Matrix, tools: Tools) -> list[Result]:
    if dataclasses.replace(matrix, targets=()) != Matrix():
        return []  # the filters ask for a few kernels
    targets = dict.fromkeys(matrix.targets or TARGETS)
    return list(verify_units([*map(sample_on_demand, targets)], tools))


def _write_report(
    path: Path | None,
    namespace: str,
    results: Sequence[Result],
    ops: Sequence[Result] = (),
    host: Sequence[HostResult] = (),
    on_demand: Sequence[Result] = (),
) -> None:
    if path:
        report = {
            "format": 1,
            "kernels": [
                dataclasses.asdict(r) | {"name": symbol_of(r.name, namespace)}
                for r in results
            ],
            "ops": [dataclasses.asdict(r) for r in ops],
            "host": [dataclasses.asdict(r) for r in host],
            "on_demand": [dataclasses.asdict(r) for r in on_demand],
        }
        write_named_file(path, json.dumps(report, indent=1) + "\n")
