"""The options that describe one call, for `explain` and `export`."""

import contextlib
import functools
from collections.abc import Callable
from typing import Any

import click

from codegen.cli import spellings
from codegen.cli.filters import TARGETS
from codegen.cli.plugins import plugin_option
from codegen.explainer.planning import Planned, plan_views
from codegen.ir.dtypes import DType, as_dtype
from codegen.ir.indexing import slices_shape
from codegen.ir.names import unknown_choice
from codegen.ir.op import Op
from codegen.ir.slicing import resolve_slice
from codegen.ir.target import Target
from codegen.ir.view import ALIGNMENT, View
from codegen.ops.registry import find_op, op_names
from codegen.ops.shared.operands import Sharing
from codegen.runtime.scalars import as_item
from codegen.targets.ascend.target import AscendTarget
from codegen.targets.ascend.tiling import AscendPlatform
from codegen.targets.cuda.target import CudaTarget

_OP_ALIASES = {
    "slice": "strided_slice",
    "permute": "contiguous",
    "transpose": "contiguous",
    "cast": "contiguous",
    "broadcast": "copy",
    "gather": "gather_nd",
    "scatter": "scatter_nd",
    "scatter_add": "scatter_nd_add",
}
# With no op named, the first of these options that is given decides.
_OP_BY_OPTION = {
    "reduce": "scatter_nd",
    "indices": "gather_nd",
    "reps": "tile",
    "value": "fill",
    "dst_shape": "copy",
    "cast": "contiguous",
    "order": "contiguous",
    "slice": "strided_slice",
}

_option = click.option
_OPTIONS = (
    click.argument("op_argument", metavar="[OP]", required=False),
    _option("--op", help="The same as OP. Without either, the options imply it."),
    _option("--shape", required=True, help="Of the array, as 64,48 or 64x48."),
    _option("--dtype", default="float32", show_default=True, help="Of the array."),
    _option(
        "--offset", type=click.IntRange(0, ALIGNMENT - 1), help="Its address % 16."
    ),
    _option("--permute", "--perm", "--permutation", help="Reorder its axes, as 0,2,1."),
    _option("--slice", help="Then slice it as NumPy does, as '::2, 1:-1'."),
    _option("--reps", help="tile: repeats along each axis."),
    _option("--cast", help="contiguous, copy, tile: the result's dtype."),
    _option("--order", help="contiguous, tile: C or F."),
    _option("--dst-shape", help="copy: the shape to broadcast to."),
    _option("--value", help="fill: the number to store. [default: 0]"),
    _option("--indices", help="gather, scatter: the shape of the indices."),
    _option("--index-type", help="gather, scatter: their dtype. [default: int64]"),
    _option("--bounds", help="gather, scatter: raise, defer, drop or clip."),
    _option("--batch-dims", type=int, help="gather_nd: axes walked together."),
    _option("--reduce", help="scatter_nd: set, add, mul, min or max."),
    _option("--deterministic", is_flag=True, help="scatter: the same bits each run."),
    _option("--in-place", is_flag=True, help="scatter: update the array itself."),
    _option("--option", multiple=True, metavar="NAME=VALUE", help="For a plugin's op."),
    _option("--target", default="cuda", show_default=True, help="cuda or ascend."),
    _option("--multiprocessors", type=click.IntRange(1), help="cuda: of the GPU."),
    _option("--cores", type=int, help="ascend: vector cores."),
    _option("--ub-bytes", type=int, help="ascend: each core's unified buffer."),
    _option("--cache-line", type=int, help="ascend: in bytes."),
    plugin_option,
)
Given = dict[str, Any]


def with_call(*own: str) -> Callable[[Callable[..., None]], Callable[..., None]]:
    """Adds the options to a command, which receives the planned call and its `own`."""

    def decorate(command: Callable[..., None]) -> Callable[..., None]:
        @functools.wraps(command)
        def wrapper(**arguments: Any) -> None:
            kept = {name: arguments.pop(name) for name in own}
            given = {
                name: value
                for name, value in arguments.items()
                if value is not None and value is not False and value != ()
            }
            command(_plan(given), **kept)

        decorated: Callable[..., None] = wrapper
        for option in reversed(_OPTIONS):
            decorated = option(decorated)
        return decorated

    return decorate


def _plan(given: Given) -> Planned:
    """Each step takes its options out of `given`, so any that are left do not apply."""
    op, target = _op(given), _target(given)
    x = _array(given, sliced=op.name != "strided_slice")
    inputs, out, sharing = [x], None, []
    options: dict[str, Any]
    match op.name:
        case "strided_slice":
            options = {"subscript": spellings.subscript(_needed(given, "slice", op))}
        case "contiguous":
            options = {"dtype": _cast(given), "order": _order(given)}
        case "tile":
            reps = spellings.integers("reps", _needed(given, "reps", op))
            options = {"reps": reps, "dtype": _cast(given), "order": _order(given)}
        case "copy":
            text = given.pop("dst_shape", None)
            shape = x.shape if text is None else spellings.extents("dst-shape", text)
            options, out = {}, View.dense(shape, _cast(given) or x.dtype)
        case "fill":
            value = as_item("value", _number(given.pop("value", "0")), x.dtype)
            options, inputs, out = {"value": value}, [], x
        case "gather_nd":
            inputs.append(_indices(given, op))
            options = {"batch_dims": given.pop("batch_dims", 0), **_bounds(given)}
        case "scatter_nd" | "scatter_nd_add":
            indices = _indices(given, op)
            options = {
                "deterministic": given.pop("deterministic", False),
                **_bounds(given),
            }
            if op.name == "scatter_nd":
                options["reduce"] = given.pop("reduce", "set").lower()
            shape = slices_shape(x, indices)
            inputs += [indices, View.dense(shape, x.dtype)]
            if given.pop("in_place", False):
                out, sharing = x, [Sharing.SAME_VIEW, Sharing.NONE, Sharing.NONE]
        case _:
            if len(op.inputs) != 1:
                raise ValueError(
                    f"{op.name} takes {len(op.inputs)} arrays and the command line"
                    " describes one; use codegen.explain from Python"
                )
            options = dict(map(_named_value, given.pop("option", ())))
    for name in given:
        raise ValueError(
            f"--{name.replace('_', '-')} does not apply to {op.name} on {target.name};"
            " leave it out"
        )
    return plan_views(op, inputs, options, target, out, sharing)


def _op(given: Given) -> Op:
    names = {given.pop(key) for key in ("op_argument", "op") if key in given}
    if len(names) > 1:
        raise ValueError(f"the op is given as {' and '.join(sorted(names))}; name one")
    implied = (op for option, op in _OP_BY_OPTION.items() if option in given)
    name = next(iter(names), None) or next(implied, "contiguous")
    name = name.strip().lower().replace("-", "_")
    return find_op(name if name in op_names() else _OP_ALIASES.get(name, name))


def _target(given: Given) -> Target:
    name = given.pop("target").lower()
    if name not in TARGETS:
        raise ValueError(unknown_choice("target", name, TARGETS))
    if name == "cuda":
        return CudaTarget(
            multiprocessors=given.pop("multiprocessors", CudaTarget.multiprocessors)
        )
    keys = [key for key in ("cores", "ub_bytes", "cache_line") if key in given]
    return AscendTarget(platform=AscendPlatform(**{k: given.pop(k) for k in keys}))


def _array(given: Given, sliced: bool) -> View:
    shape = spellings.extents("shape", given.pop("shape"))
    x = View.dense(shape, as_dtype(given.pop("dtype")), offset=given.pop("offset", 0))
    if "permute" in given:
        x = x.select(spellings.permutation(given.pop("permute"), x.rank))
    if sliced and "slice" in given:
        subscript = spellings.subscript(given.pop("slice"))
        x = resolve_slice(x.shape, subscript).apply(x)
    return x


def _needed(given: Given, name: str, op: Op) -> str:
    if name not in given:
        raise ValueError(f"{op.name} needs --{name}; --help gives its form")
    return str(given.pop(name))


def _cast(given: Given) -> DType | None:
    return as_dtype(given.pop("cast"), "cast") if "cast" in given else None


def _order(given: Given) -> str:
    order = str(given.pop("order", "C"))
    if order.upper() not in ("C", "F"):
        raise ValueError(f"order is {order!r}; use C or F")
    return order.upper()


def _bounds(given: Given) -> dict[str, str]:
    return {"bounds": given.pop("bounds", "raise").lower()}


def _indices(given: Given, op: Op) -> View:
    shape = spellings.extents("indices", _needed(given, "indices", op))
    return View.dense(shape, as_dtype(given.pop("index_type", "int64"), "index type"))


def _number(text: str) -> complex:
    for kind in (int, float, complex):
        with contextlib.suppress(ValueError):
            return kind(text)
    raise ValueError(f"value is {text!r}; use a number")


def _named_value(text: str) -> tuple[str, Any]:
    name, equals, value = text.partition("=")
    if not equals:
        raise ValueError(f"option is {text!r}; write it as NAME=VALUE")
    return name.strip(), spellings.literal(value)
