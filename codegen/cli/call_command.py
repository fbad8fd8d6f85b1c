"""A command whose flags describe one call."""

from collections.abc import Iterator
from typing import Any

import click

from codegen.cli.calls import planned_call
from codegen.cli.op_flags import Flag, flags_by_op, spelled
from codegen.cli.plugins import plugin_option
from codegen.explainer.targets import EXPLAINERS
from codegen.ir.view import ALIGNMENT


@click.command(
    add_help_option=False,
    context_settings={"ignore_unknown_options": True, "allow_extra_args": True},
)
@plugin_option
def _plugins() -> None:
    """Parsing this loads the plugins, and leaves every other argument."""


_GENERAL = [
    click.Argument(["op_argument"], metavar="[OP]", required=False),
    click.Option(
        ["--op"], help="The same as OP. Without either, the options imply it."
    ),
    click.Option(
        ["--shape"],
        required=True,
        multiple=True,
        help="Of the array, as 64,48 or 64x48. Repeat it for a list of arrays.",
    ),
    click.Option(["--dtype"], help="Of the array. [default: float32]"),
    click.Option(
        ["--offset"], type=click.IntRange(0, ALIGNMENT - 1), help="Its address % 16."
    ),
    click.Option(
        ["--permute", "--perm", "--permutation"], help="Reorder its axes, as 0,2,1."
    ),
    click.Option(["--slice"], help="Then slice it as NumPy does, as '::2, 1:-1'."),
    click.Option(
        ["--option"],
        multiple=True,
        metavar="NAME=VALUE",
        help="An option of the op, such as one that it does not declare.",
    ),
    click.Option(["--target"], help=f"{' or '.join(EXPLAINERS)}. [default: cuda]"),
    *(
        click.Option([spelled(name)], type=int, help=f"{target}: {text}")
        for target, explainer in EXPLAINERS.items()
        for name, text in explainer.FIGURES.items()
    ),
    *_plugins.params,
]
# With both commands' own, so that an op's flags are spelled alike in each.
_RESERVED = {"help", "json", "as_json", "name", "out", "output"} | {
    flag.lstrip("-").replace("-", "_") for option in _GENERAL for flag in option.opts
}


class CallCommand(click.Command):
    """Its function gets the planned call, then its own options."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        # Plugins come first, as their ops bring flags.
        rest = _plugins.make_context(ctx.info_name, args, ctx.parent).args
        return super().parse_args(ctx, rest)

    def get_params(self, ctx: click.Context) -> list[click.Parameter]:
        return [*_GENERAL, *_options_of_ops(), *super().get_params(ctx)]

    def invoke(self, ctx: click.Context) -> Any:
        assert self.callback
        own = {option.name for option in self.params}
        given = {
            name: value
            for name, value in ctx.params.items()
            if name not in own
            and value is not None
            and value is not False
            and value != ()
        }
        call = planned_call(given, flags_by_op(_RESERVED))
        return self.callback(call, **{k: v for k, v in ctx.params.items() if k in own})


def _options_of_ops() -> Iterator[click.Option]:
    users: dict[str, dict[Flag, list[str]]] = {}
    for op, flags in flags_by_op(_RESERVED).items():
        for flag in flags.values():
            users.setdefault(flag.name, {}).setdefault(flag, []).append(op)
    for name, meanings in users.items():
        texts = (f"{', '.join(ops)}: {flag.help}" for flag, ops in meanings.items())
        if next(iter(meanings)).is_switch:
            yield click.Option([spelled(name)], is_flag=True, help=" ".join(texts))
        else:
            yield click.Option([spelled(name)], multiple=True, help=" ".join(texts))
