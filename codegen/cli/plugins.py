"""`--plugin`: imports the module in which a user registers ops."""

import importlib
import importlib.util
import os
import sys
from collections.abc import Sequence
from pathlib import Path

import click

from codegen.verify.matrix import describe_error


def _load_all(_: click.Context, __: click.Parameter, names: Sequence[str]) -> None:
    for name in names:
        is_file = name.endswith(".py")
        if is_file and not os.path.isfile(name):
            raise click.BadParameter(f"there is no file {name}")
        if not is_file and not all(map(str.isidentifier, name.split("."))):
            raise click.BadParameter(
                f"{name!r} is neither a .py file nor a module name"
            )
        try:
            (_import_file if is_file else _import_module)(name)
        except Exception as error:  # whatever the user's code raises
            absent = isinstance(error, ModuleNotFoundError) and f"{name}.".startswith(
                f"{error.name}."
            )
            raise click.BadParameter(
                f"there is no module {name}; install it, or give its file"
                if absent
                else f"{name} does not load: {describe_error(error)}"
            ) from None


def _import_module(name: str) -> None:
    # `python -m codegen` searches the current folder, so `stridegen` does too.
    sys.path.append(os.getcwd())
    importlib.import_module(name)


def _import_file(name: str) -> None:
    path = Path(name).resolve()
    sys.path.append(str(path.parent))  # for the modules beside it
    # Under its own name it could displace a module that is in use.
    spec = importlib.util.spec_from_file_location(f"stridegen_plugin_{path.stem}", path)
    assert spec and spec.loader
    sys.modules[spec.name] = module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)


plugin_option = click.option(
    "--plugin",
    multiple=True,
    metavar="FILE_OR_MODULE",
    callback=_load_all,
    expose_value=False,
    help="Import this first, for the ops that it registers.",
)
