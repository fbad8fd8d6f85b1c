"""From the flags of `explain` and `export` to the call that they describe."""

import contextlib
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from codegen.cli import spellings
from codegen.cli.op_flags import (
    SLICE,
    Flag,
    dtype_flag_of,
    flag_of,
    shape_flag_of,
    spelled,
)
from codegen.explainer.planning import Planned, plan_views
from codegen.explainer.targets import EXPLAINERS
from codegen.ir.dtypes import DType, as_dtype
from codegen.ir.names import unknown_choice
from codegen.ir.op import Op
from codegen.ir.options import REQUIRED, Input, Option, OptionKind, flat_pairs
from codegen.ir.scalar import Scalar
from codegen.ir.slicing import resolve_slice
from codegen.ir.target import Target
from codegen.ir.view import View
from codegen.ops.registry import find_op, op_names
from codegen.ops.shared.operands import Sharing
from codegen.runtime.scalars import as_item

Given = dict[str, Any]  # by the flag's name
OpFlags = Mapping[str, Mapping[str, Flag]]


@dataclass
class _OwnFlags:
    """What was given for an op's flags, by the names that it would like for them."""

    op: Op
    flags: Mapping[str, Flag]
    values: Given

    def last(self, name: str) -> Any:
        """As with any flag, a repeat replaces what came before."""
        value = self.values.get(name)
        return value[-1] if isinstance(value, tuple) else value

    def missing(self, name: str) -> ValueError:
        flag = spelled(self.flags[name].name if name in self.flags else name)
        return ValueError(f"{self.op.name} needs {flag}; --help gives its form")


def planned_call(given: Given, flags: OpFlags) -> Planned:
    """Each step takes its flags out of `given`, so any that are left do not apply."""
    op = _named_op(given) or _implied_op(given, flags)
    target = _target(given)
    own = _take_own(given, op, flags[op.name])
    is_list = bool(op.inputs) and op.declared_inputs[0].many
    arrays = _arrays(given, is_list)
    array = arrays[0]
    options = _options(own, given.pop("option", ()), array.dtype)
    for name in given:
        raise ValueError(
            f"{spelled(name)} does not apply to {op.name} on {target.name};"
            " leave it out"
        )
    if not op.inputs:
        return plan_views(op, [], options, target, array)
    inputs: list[Any] = [arrays if is_list else array]
    for declared in op.declared_inputs[1:]:
        inputs.append(_later_input(declared, own, inputs, options))
    if own.last("in_place"):
        others = len(op.named_arrays(inputs)) - 1
        sharing = [Sharing.SAME_VIEW, *[Sharing.NONE] * others]
        return plan_views(op, inputs, options, target, array, sharing)
    out = _destination(own, array) if op.needs_destination else None
    return plan_views(op, inputs, options, target, out)


def _named_op(given: Given) -> Op | None:
    names = {given.pop(key) for key in ("op_argument", "op") if key in given}
    if len(names) > 1:
        raise ValueError(f"the op is given as {' and '.join(sorted(names))}; name one")
    name = next(iter(names), "").strip().lower().replace("-", "_")
    if not name:
        return None
    known_as = (op for op in map(find_op, op_names()) if name in op.aliases)
    return (
        find_op(name) if name in op_names() else next(known_as, None) or find_op(name)
    )


def _implied_op(given: Given, flags: OpFlags) -> Op:
    """Of the ops that the flags imply, the one that takes most of them."""

    def fit(op: Op) -> tuple[int, bool]:
        taken = sum(flag.name in given for flag in flags[op.name].values())
        return taken, op.implied_by != "shape"

    return max((op for op in map(find_op, flags) if op.implied_by in given), key=fit)


def _target(given: Given) -> Target:
    name = given.pop("target", "cuda").lower()
    if name not in EXPLAINERS:
        raise ValueError(unknown_choice("target", name, EXPLAINERS))
    explainer = EXPLAINERS[name]
    figures = {key: given.pop(key) for key in explainer.FIGURES if key in given}
    return explainer.target_with(**figures)


def _take_own(given: Given, op: Op, flags: Mapping[str, Flag]) -> _OwnFlags:
    names = {wanted: flag.name for wanted, flag in flags.items()}
    if any(option.kind is OptionKind.SUBSCRIPT for option in op.options or ()):
        names[SLICE] = SLICE
    values = {key: given.pop(name) for key, name in names.items() if name in given}
    return _OwnFlags(op, flags, values)


def _arrays(given: Given, is_list: bool) -> tuple[View, ...]:
    """The first input. What is said of one array of a list holds for each."""
    texts, dtype = given.pop("shape"), as_dtype(given.pop("dtype", "float32"))
    offset, permute = given.pop("offset", 0), given.pop("permute", None)
    subscript = given.pop(SLICE, None)

    def array(text: str) -> View:
        x = View.dense(spellings.extents("shape", text), dtype, offset=offset)
        if permute is not None:
            x = x.select(spellings.permutation(permute, x.rank))
        if subscript is not None:
            x = resolve_slice(x.shape, spellings.subscript(subscript)).apply(x)
        return x

    return tuple(map(array, texts if is_list else texts[-1:]))


def _later_input(
    declared: Input, own: _OwnFlags, earlier: Sequence[Any], options: Mapping[str, Any]
) -> Any:
    name, flag = declared.name, shape_flag_of(declared)
    texts = own.values.get(flag, ())
    if declared.or_number and (number := own.last(name)) is not None:
        if texts:
            raise ValueError(f"{name} is given as a number and as a shape; give one")
        return _number(name, number)
    firsts = earlier[0] if isinstance(earlier[0], tuple) else earlier[:1]
    shapes: list[Sequence[int]]
    if texts:
        shapes = [spellings.extents(flag, text) for text in texts]
        shapes = shapes if declared.many else shapes[-1:]
    elif declared.optional or declared.or_number:
        if dtype_flag_of(declared) in own.values and not declared.holds_indices:
            raise own.missing(flag)
        return None if declared.optional else Scalar(name)
    elif declared.usual_shape:
        shapes = [declared.usual_shape(earlier, options)]
    elif declared.holds_indices:
        raise own.missing(flag)
    else:
        shapes = [x.shape for x in firsts]
    model = declared.typed_like
    like = earlier[own.op.input_names.index(model)] if model else firsts[0]
    usual = "int64" if declared.holds_indices else like.dtype
    usual = "float32" if declared.is_factor else usual
    flag = dtype_flag_of(declared)
    dtype = as_dtype(own.last(flag) or usual, flag.replace("_", " "))
    views = tuple(View.dense(shape, dtype) for shape in shapes)
    return views if declared.many else views[0]


def _destination(own: _OwnFlags, array: View) -> View:
    text = own.last("dst_shape")
    shape = array.shape if text is None else spellings.extents("dst-shape", text)
    return View.dense(shape, as_dtype(own.last("cast") or array.dtype, "cast"))


def _options(own: _OwnFlags, pairs: Sequence[str], dtype: DType) -> dict[str, Any]:
    texts = dict(map(_named_text, pairs))
    if own.op.options is None:
        return {name: spellings.literal(text) for name, text in texts.items()}
    declared = {option.name: option for option in own.op.options}
    for name in texts.keys() - declared.keys():
        raise ValueError(unknown_choice(f"option of {own.op.name}", name, declared))
    options: dict[str, Any] = {}
    for name, option in declared.items():
        flag = SLICE if option.kind is OptionKind.SUBSCRIPT else flag_of(option)
        text = texts.get(name, own.last(flag))
        if option.kind is OptionKind.FLAG and name not in texts:
            options[name] = bool(text) != (option.default is True)
        elif text is not None:
            options[name] = _value(option, text, dtype)
        elif option.default is REQUIRED and option.kind is OptionKind.ITEM:
            options[name] = _value(option, "0", dtype)
        elif option.default is REQUIRED and option.kind is OptionKind.SCALAR:
            options[name] = Scalar(name)  # no plan depends on its value
        elif option.default is REQUIRED:
            raise own.missing(flag)
    return own.op.checked_options(options)


def _value(option: Option, text: str, dtype: DType) -> Any:
    match option.kind:
        case _ if option.may_be_none and text.strip().lower() == "none":
            return None
        case OptionKind.SIZES:
            return spellings.integers(option.name, text)
        case OptionKind.PAIRS:
            if re.search(r"[])]\s*,\s*[(\[]", text):
                return flat_pairs(option.name, spellings.literal(text))
            return spellings.integers(option.name, re.sub(r"[][()]", "", text))
        case OptionKind.CHOICE:
            choices = {choice.lower(): choice for choice in option.choices or ()}
            return choices.get(text.strip().lower(), text)
        case OptionKind.DTYPE:
            return as_dtype(text, flag_of(option))
        case OptionKind.SUBSCRIPT:
            return spellings.subscript(text)
        case OptionKind.ITEM if option.default is REQUIRED:
            return as_item(option.name, _number(option.name, text), dtype)
        case OptionKind.FLAG:
            return _truth(option.name, text)
        case (
            OptionKind.INTEGER | OptionKind.FLOAT | OptionKind.SCALAR | OptionKind.ITEM
        ):
            return _number(option.name, text)
    return spellings.literal(text)


def _number(what: str, text: str) -> complex:
    for kind in (int, float, complex):
        with contextlib.suppress(ValueError):
            return kind(text)
    raise ValueError(f"{what} is {text!r}; use a number")


def _truth(what: str, text: str) -> bool:
    word = text.strip().lower()
    if word not in ("true", "false", "1", "0"):
        raise ValueError(f"{what} is {text!r}; use true or false")
    return word in ("true", "1")


def _named_text(pair: str) -> tuple[str, str]:
    name, equals, text = pair.partition("=")
    if not equals:
        raise ValueError(f"option is {pair!r}; write it as NAME=VALUE")
    return name.strip(), text
