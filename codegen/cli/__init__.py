"""The command line: argument parsing and printing."""

from typing import Any

import click

from codegen._version import __version__
from codegen.backends.base import CompileError, MissingToolError
from codegen.cli.build import build
from codegen.cli.explain import explain, export
from codegen.cli.export_project import export_project
from codegen.cli.kernels import list_kernels, show
from codegen.cli.machine import build_native, clear_cache, info
from codegen.cli.plugins import plugin_option
from codegen.ir.names import unknown_choice


class Refusal(click.ClickException):
    """Bad input, as against a check that failed."""

    exit_code = 2


class Commands(click.Group):
    """Turns refusals into one-line messages, with no traceback."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        # For `build --sanitize`, which runs itself again.
        ctx.meta["arguments"] = list(args)
        return super().parse_args(ctx, args)

    def resolve_command(self, ctx: click.Context, args: list[str]) -> Any:
        if args[0] not in self.commands and not args[0].startswith("-"):
            ctx.fail(unknown_choice("command", args[0], self.commands))
        return super().resolve_command(ctx, args)

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except BrokenPipeError:
            raise
        except (ValueError, TypeError, IndexError, NotImplementedError) as error:
            raise Refusal(str(error)) from None
        except (MissingToolError, CompileError, OSError) as error:
            raise click.ClickException(str(error)) from None


@click.group(
    cls=Commands,
    commands=[
        build,
        build_native,
        list_kernels,
        show,
        explain,
        export,
        export_project,
        info,
        clear_cache,
    ],
    context_settings={"help_option_names": ["-h", "--help"]},
)
@plugin_option
@click.version_option(__version__, prog_name="stridegen")
def main() -> None:
    """Generate and verify CUDA and Ascend C kernels that move tensor data."""
