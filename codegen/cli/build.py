"""`build`: emit, compile, run and compare."""

import dataclasses
import json
import os
import re
import subprocess
import sys
from collections import defaultdict
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import click
from rich import box
from rich.console import Console
from rich.progress import MofNCompleteColumn, Progress
from rich.table import Table

from codegen.backends import binaries, cxx, nvrtc
from codegen.backends.images import compiled_arch
from codegen.cli import folders
from codegen.cli.filters import given_matrix, with_filters
from codegen.emit.digest import digest_of_sources
from codegen.emit.files import write_named_file
from codegen.ir.spec import Spec
from codegen.ops.registry import Kernel
from codegen.verify.host import HostResult, check_host
from codegen.verify.matrix import Result, Tools, check_verifiable, find_tools, verify
from codegen.verify.ops import verify_ops

_FAILURES_SHOWN = 20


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
        folders.check_sources(out, kernels)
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
        folders.emit_sources(out, kernels)
        if prebuilt:
            folders.write_binaries(prebuilt, cuda_specs, archs, failed=set())
        return _write_report(
            report, [Result(k.spec.name, k.spec.target) for k in kernels]
        )
    if sanitize and os.environ.get("CODEGEN_SANITIZE") != "1":
        sys.exit(_rerun_sanitized())

    tools, missing = find_tools(archs, use_gpu=not cpu, use_nvrtc=not sanitize)
    files = folders.emit_sources(out, kernels) if kernels else {}
    if exact_buffers or sanitize:
        tools = dataclasses.replace(tools, guard_bytes=0)
    for message in missing:
        click.echo(f"Note: {message}", err=True)
    with ThreadPoolExecutor(1) as aside:
        checking = aside.submit(check_host, files, tools.has_cxx)
        results = _verify_with_progress(kernels, tools)
        ops = list(verify_ops(given_matrix(), kernels, tools))
    host = checking.result()
    _write_report(report, results, ops, host)
    _print_host(host)
    _print_ops(ops)
    if results:
        _print_reach(kernels, results, tools)
        _print_outcome(results, tools, sanitize)
    if prebuilt:
        failed = {result.name for result in results if result.errors}
        folders.write_binaries(prebuilt, cuda_specs, archs, failed)
    if any(f.errors for f in host) or not all(r.ok for r in (*results, *ops)):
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
        "ASAN_OPTIONS": "detect_leaks=0:detect_stack_use_after_return=0",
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


def _write_report(
    path: Path | None,
    results: Sequence[Result],
    ops: Sequence[Result] = (),
    host: Sequence[HostResult] = (),
) -> None:
    if path:
        report = {
            "format": 1,
            "kernels": [dataclasses.asdict(r) for r in results],
            "ops": [dataclasses.asdict(r) for r in ops],
            "host": [dataclasses.asdict(r) for r in host],
        }
        write_named_file(path, json.dumps(report, indent=1) + "\n")


def _print_host(files: Sequence[HostResult]) -> None:
    for file in files:
        if file.errors:
            click.echo(f"FAILED {file.name}: {file.errors[0]}")
    if any(file.compiled_with or file.errors for file in files):
        click.echo(
            f"{sum(not file.errors for file in files)} of {len(files)} C++ files"
            " compile, with a stand-in for cuda_runtime_api.h; none was linked or run."
        )
    elif files:
        names = ", ".join(file.name for file in files)
        click.echo(f"Not compiled, as there is no C++ compiler: {names}.")


def _print_reach(
    kernels: Sequence[Kernel], results: Sequence[Result], tools: Tools
) -> None:
    wide = sum(kernel.spec.offset_bits == 64 for kernel in kernels)
    if not wide:
        return
    if not tools.has_cxx:
        click.echo("No kernel ran past offset 2^32, as that takes a C++ compiler.")
    elif not tools.has_sparse_memory:
        click.echo(
            "No kernel ran past offset 2^32, as this process may not reserve that many"
            " addresses; lift `ulimit -v`, or let the system overcommit."
        )
    else:
        far = sum(bool(result.far_cases) for result in results)
        click.echo(
            f"{far} of {wide} kernels with 64-bit offsets also ran past 2^32, in sparse"
            f" memory on the CPU{', not on the GPU' if tools.gpu else ''}."
        )


def _print_ops(results: Sequence[Result]) -> None:
    for result in results:
        if result.errors:
            click.echo(
                f"FAILED op {result.name} on {result.target}: {result.errors[0]}"
            )
    if names := {result.name for result in results}:
        verified = names - {result.name for result in results if not result.ok}
        places = dict.fromkeys(result.ran_on for result in results if result.ran_on)
        where = f", on {' and '.join(places)}" if places else ""
        click.echo(f"{len(verified)} of {len(names)} ops verified{where}.")


def _print_outcome(results: Sequence[Result], tools: Tools, sanitized: bool) -> None:
    names_by_error = defaultdict(list)  # a file's kernels share its compile error
    for result in results:
        if result.errors:
            names_by_error[result.errors[0]].append(result.name)
    for error, names in list(names_by_error.items())[:_FAILURES_SHOWN]:
        others = f" and {len(names) - 1} more" if len(names) > 1 else ""
        click.echo(f"FAILED {names[0]}{others}: {error}")

    groups = defaultdict(list)
    for result in results:
        groups[result.target, " and ".join(result.compiled_with), result.ran_on].append(
            result
        )
    table = Table(
        "Target",
        "Compiled with",
        "Ran on",
        "Kernels",
        "Cases",
        "Verified",
        "Failed",
        box=box.SIMPLE_HEAD,
        pad_edge=False,
    )
    for (target, compilers, ran_on), group in groups.items():
        counts = (
            len(group),
            sum(result.cases for result in group),
            sum(result.ok for result in group),
            sum(bool(result.errors) for result in group),
        )
        table.add_row(
            target, compilers or "nothing", ran_on or "not run", *map(str, counts)
        )
    Console().print(table)
    if tools.gpu:
        arch = compiled_arch(tools.gpu.arch, tools.gpu.ptx_arch)
        click.echo(f"GPU: {tools.gpu.name}, running code for sm_{arch}.")
    verified = sum(result.ok for result in results)
    how = ", the CUDA ones under ASan and UBSan" if sanitized else ""
    click.echo(f"{verified} of {len(results)} kernels verified{how}.")
