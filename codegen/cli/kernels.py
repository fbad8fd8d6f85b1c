"""`list` and `show`."""

import difflib
import json

import click

from codegen.backends import nvrtc
from codegen.cli.filters import with_filters
from codegen.emit.manifest import entry_of
from codegen.emit.source import render
from codegen.explainer.named_kernels import recall
from codegen.ops.registry import Kernel


@click.command("list")
@with_filters
@click.option("--json", "as_json", is_flag=True, help="Print manifest entries.")
def list_kernels(kernels: list[Kernel], as_json: bool) -> None:
    """List the kernels that `build` would emit."""
    entries = [entry_of(kernel) for kernel in kernels]
    if as_json:
        return click.echo(json.dumps({"kernels": entries}, indent=1))
    rows = [("name", "target", "op", "key", "rank", "vec", "index", "dtypes")]
    for entry in entries:
        dtypes = entry["dtypes"]
        rows.append(
            (
                entry["name"],
                entry["target"],
                entry["op"],
                f"{entry['tiling_key']} {entry['strategy']}",
                str(entry["rank"]),
                str(entry["vec_size"]),
                entry["index_type"] or "-",
                " ".join(dtypes) if len(dtypes) <= 3 else f"{len(dtypes)} dtypes",
            )
        )
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for row in rows:
        click.echo("  ".join(map(str.ljust, row, widths)).rstrip())


@click.command()
@click.argument("name")
@click.option("--ptx", is_flag=True, help="Print its PTX instead.")
@click.option(
    "--arch", default=nvrtc.DEFAULT_ARCH, show_default=True, help="For --ptx."
)
@with_filters
def show(kernels: list[Kernel], name: str, ptx: bool, arch: str) -> None:
    """Print the source of a kernel that `list` or `explain` named."""
    specs = {kernel.spec.name: kernel.spec for kernel in kernels}
    found = (
        (specs[name].target, render([specs[name]])) if name in specs else recall(name)
    )
    if not found:
        nearest = difflib.get_close_matches(name, specs, n=1)
        guess = f" did you mean {nearest[0]}?" if nearest else ""
        raise ValueError(
            f"unknown kernel {name!r};{guess} `stridegen list` shows the matrix, and"
            " `stridegen explain` makes the kernels of any other call known"
        )
    target, text = found
    if ptx:
        if target != "cuda":
            raise ValueError(
                f"{name} is not a CUDA kernel, so it has no PTX; leave out --ptx"
            )
        image = nvrtc.compile_unit(text, nvrtc.parse_arch(arch), ptx=True)
        text = image.rstrip(b"\0").decode()
    click.echo(text, nl=False)
