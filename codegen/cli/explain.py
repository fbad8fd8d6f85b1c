"""`explain` and `export`."""

import json
from pathlib import Path

import click

from codegen.cli.calls import with_call
from codegen.emit.files import write_named_file
from codegen.explainer import export as exports
from codegen.explainer.explanation import explanation_of
from codegen.explainer.planning import Planned


@click.command()
@with_call("as_json")
@click.option("--json", "as_json", is_flag=True, help="Print the facts as JSON.")
def explain(call: Planned, as_json: bool) -> None:
    """Say which kernels one call launches, and why.

    \b
    stridegen explain --shape 4096x4096 --dtype fp16 --permute 1,0
    stridegen explain --shape 64,500 --slice '::2, 20:' --target ascend
    """
    explanation = explanation_of(call)
    click.echo(json.dumps(explanation, indent=1) if as_json else str(explanation))


@click.command()
@with_call("out", "name")
@click.option(
    "--out",
    "--output",
    "-o",
    type=click.Path(dir_okay=False, path_type=Path),
    help="The file to write. [default: standard output]",
)
@click.option("--name", help="cuda: the host function. [default: stridegen_OP]")
def export(call: Planned, out: Path | None, name: str | None) -> None:
    """Write one call as a source file that stands alone.

    \b
    stridegen export --shape 4096x4096 --dtype fp16 --permute 1,0 -o transpose.cu
    """
    source = exports.export(call, name)
    if out is None:
        return click.echo(source, nl=False)
    if out.is_file() and out.stat().st_size and not exports.is_export(out):
        raise ValueError(
            f"{out} exists and is not an export; move it away, or choose another --out"
        )
    write_named_file(out, source)
    click.echo(f"Wrote {out}.", err=True)
