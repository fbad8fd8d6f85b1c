"""What `build` prints once it has verified."""

from collections import defaultdict
from collections.abc import Sequence

import click
from rich import box
from rich.console import Console
from rich.table import Table

from codegen.backends.images import compiled_arch
from codegen.ops.registry import Kernel
from codegen.verify.host import HostResult
from codegen.verify.matrix import (
    Result,
    Tools,
)

_FAILURES_SHOWN = 20


def print_host(files: Sequence[HostResult]) -> None:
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


def print_reach(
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


def print_ops(results: Sequence[Result]) -> None:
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


def print_on_demand(results: Sequence[Result]) -> None:
    _print_failures(results)
    if results:
        verified = sum(result.ok for result in results)
        click.echo(f"{verified} of a sample of {len(results)} on-demand kernels pass.")


def _print_failures(results: Sequence[Result]) -> None:
    names_by_error = defaultdict(list)  # a file's kernels share its compile error
    for result in results:
        if result.errors:
            names_by_error[result.errors[0]].append(result.name)
    for error, names in list(names_by_error.items())[:_FAILURES_SHOWN]:
        others = f" and {len(names) - 1} more" if len(names) > 1 else ""
        click.echo(f"FAILED {names[0]}{others}: {error}")


def print_kernels(results: Sequence[Result], tools: Tools, sanitized: bool) -> None:
    _print_failures(results)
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
