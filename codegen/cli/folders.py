"""The two folders that `build` writes or checks: the sources and the binaries."""

import os
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import click

from codegen.backends import binaries, nvrtc
from codegen.cli.filters import has_filters
from codegen.emit import manifest, output
from codegen.emit.source import by_file, render
from codegen.ir.spec import Spec
from codegen.ops.registry import Kernel

DEFAULT_OUT = Path("generated")


def emit_sources(
    out: Path | None, kernels: Sequence[Kernel], namespace: str
) -> dict[str, str]:
    """Returns the text of each file, by its path in the folder."""
    # Rendered in any case, so that a fault in a template is reported as one.
    files = output.files_of(kernels, namespace)
    if reason := _why_to_leave(out, kernels):
        click.echo(
            f"Emitted nothing: {reason}, so it is left as it is. Give --out DIR."
        )
        return files
    out = out or DEFAULT_OUT
    changed, removed = output.write(out, files)
    for name in removed:
        click.echo(f"Removed {out / name}")
    counts = f"{len(changed)} changed" + (f", {len(removed)} removed" * bool(removed))
    click.echo(
        f"Emitted {len(kernels)} kernels in {len(files)} files to {out} ({counts})."
    )
    return files


def check_sources(out: Path | None, kernels: Sequence[Kernel], namespace: str) -> None:
    if reason := _why_to_leave(out, kernels):
        raise click.ClickException(f"{reason}; check it without them, or give --out")
    out = out or DEFAULT_OUT
    built = manifest.read(out)
    if built.files and built.namespace != namespace:
        raise click.ClickException(
            f"{out} has the namespace {built.namespace}, not {namespace};"
            f" check it with --namespace {built.namespace}, or build it again"
        )
    found = output.differences(out, output.files_of(kernels, namespace))
    for label, names in zip(
        ("missing", "changed", "extra", "extra"), found, strict=True
    ):
        for name in names:
            click.echo(f"{label}: {name}")
    remedies = []
    if found.foreign:
        remedies.append(f"move away {', '.join(found.foreign)}, which no build wrote")
    if found.missing or found.changed or found.obsolete:
        remedies.append("run `build --emit-only` with the same options")
    if remedies:
        raise click.ClickException(f"{out} is stale; {', and '.join(remedies)}")
    click.echo(f"{out} is up to date.")


def _why_to_leave(out: Path | None, kernels: Sequence[Kernel]) -> str | None:
    """Filters alone do not ask for kernels to be removed."""
    if out or not has_filters():
        return None
    if beyond := manifest.kernels_beyond(DEFAULT_OUT, kernels):
        return f"{DEFAULT_OUT} holds {beyond} kernels that the filters leave out"
    return None


def write_binaries(
    root: Path, specs: Sequence[Spec], archs: Sequence[int], failed: set[str]
) -> None:
    """The units are those that were verified, so the cache has them."""

    def write(unit: Sequence[Spec]) -> int:
        sound = [spec for spec in unit if spec.name not in failed]
        for arch in archs if sound else ():
            binaries.write(root, arch, nvrtc.compile_unit(render(unit), arch), sound)
        return len(sound)

    with ThreadPoolExecutor(min(os.cpu_count() or 1, 16)) as pool:
        written = sum(pool.map(write, by_file(specs).values()))
    names = " and ".join(f"sm_{arch}" for arch in archs)
    left = f"; {len(specs) - written} failed" * (written < len(specs))
    click.echo(f"Wrote the binaries of {written} kernels for {names} to {root}{left}.")


def check_binaries(root: Path, specs: Sequence[Spec], archs: Sequence[int]) -> None:
    problems: dict[str, None] = {}  # kernels share a damaged cubin
    for arch in archs:
        for spec in specs:
            try:
                if binaries.read(root, spec, arch) is None:
                    problems[f"sm_{arch} lacks {spec.name}"] = None
            except binaries.Unusable as error:
                problems[str(error)] = None
    if problems:
        click.echo("\n".join(problems))
        raise click.ClickException(f"{root} is stale; run this without --check")
    click.echo(f"{root} is up to date.")
