"""`export-project`."""

from pathlib import Path

import click

from codegen.emit.cann.folder import write_project
from codegen.emit.cann.project import find_operator, project_files


@click.command()
@click.argument("op")
@click.option(
    "--out",
    "-o",
    required=True,
    type=click.Path(),
    metavar="DIR",
    help="The folder to write, which must be new or empty.",
)
def export_project(op: str, out: str) -> None:
    """Write a CANN custom-operator project for Ascend 950.

    OP is strided_slice, tile, gather_nd or scatter_nd_add. Shapes are dynamic.

    \b
    stridegen export-project strided_slice --out sg_strided_slice
    """
    operator = find_operator(op)
    if not out:
        raise ValueError("--out is empty; name a folder")
    if written := write_project(Path(out), project_files(operator)):
        click.echo(f"Wrote {len(written)} files of {operator.type_name} to {out}.")
        click.echo("Its README.md says how to build it, which needs CANN.")
    else:
        click.echo(f"{out} is up to date.")
