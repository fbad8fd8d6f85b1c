"""The options that narrow or widen the matrix."""

import functools
import re
from collections.abc import Callable, Iterable, Sequence
from typing import Any

import click

from codegen.cli.plugins import plugin_option
from codegen.ir.dtypes import DType, as_dtype, check_cast
from codegen.ir.matrix import Matrix
from codegen.ir.names import unknown_choice
from codegen.ir.spec import MAX_KERNEL_RANK, WORD_SIZES
from codegen.ops.registry import Kernel, find_op, has_kernels, kernels_of

TARGETS = ("cuda", "ascend")

_FILTERS = {
    "op": "An op, such as gather_nd.",
    "target": "cuda or ascend.",
    "rank": "Merged axes, such as 3 or 1-4. Above 9 widens the matrix.",
    "vec-size": "Items in one access.",
    "dtype": "A dtype, such as float16, fp16 or half.",
    "index-type": "int32 or int64. Another integer type widens the matrix.",
    "tiling-key": "A strategy, by number or by name.",
    "cast": "FROM:TO. Adds tuned kernels for that cast.",
}


def with_filters(command: Callable[..., None]) -> Callable[..., None]:
    """Adds the filters to a command, which receives the kernels that they select."""

    @functools.wraps(command)
    def wrapper(**arguments: Any) -> None:
        given = {
            name: _split(arguments.pop(name.replace("-", "_"))) for name in _FILTERS
        }
        command(kernels=select(given), **arguments)

    decorated: Callable[..., None] = plugin_option(wrapper)
    for name, text in reversed(_FILTERS.items()):
        option = click.option(f"--{name}", multiple=True, metavar="LIST", help=text)
        decorated = option(decorated)
    return decorated


def has_filters() -> bool:
    """Whether the running command was given any."""
    given = click.get_current_context().params
    return any(_split(given[name.replace("-", "_")]) for name in _FILTERS)


def given_matrix() -> Matrix:
    """That of the running command's filters."""
    given = click.get_current_context().params
    return _matrix({name: _split(given[name.replace("-", "_")]) for name in _FILTERS})


def _matrix(given: dict[str, list[str]]) -> Matrix:
    return Matrix(
        ops=tuple(find_op(name.replace("-", "_")).name for name in given["op"]),
        targets=tuple(_choice("target", name, TARGETS) for name in given["target"]),
        ranks=tuple(sorted({rank for text in given["rank"] for rank in _ranks(text)})),
        vec_sizes=tuple(
            int(_choice("vec-size", text, map(str, WORD_SIZES)))
            for text in given["vec-size"]
        ),
        dtypes=tuple(map(as_dtype, given["dtype"])),
        index_types=tuple(dict.fromkeys(map(_index_type, given["index-type"]))),
        tiling_keys=tuple(map(_tiling_key, given["tiling-key"])),
        casts=tuple(dict.fromkeys(map(_cast, given["cast"]))),
    )


def select(given: dict[str, list[str]]) -> list[Kernel]:
    matrix = _matrix(given)
    kernels = kernels_of(matrix)
    _check_tiling_keys(matrix.tiling_keys, kernels)
    # An op over the primitives may have none, and can be verified all the same.
    if not kernels and all(has_kernels(find_op(name)) for name in matrix.ops):
        filters = " ".join(f"--{name} {','.join(v)}" for name, v in given.items() if v)
        raise ValueError(
            f"no kernel matches {filters}; `stridegen list` shows them all"
        )
    return kernels


def _split(values: Iterable[str]) -> list[str]:
    return [
        part.strip().lower()
        for value in values
        for part in value.split(",")
        if part.strip()
    ]


def _choice(what: str, value: str, choices: Iterable[str]) -> str:
    choices = list(choices)
    if value not in choices:
        raise ValueError(unknown_choice(what, value, choices))
    return value


def _ranks(text: str) -> range:
    match = re.fullmatch(r"(\d{1,9})(?:(?:-|\.\.)(\d{1,9}))?", text)
    first, last = (int(match[1]), int(match[2] or match[1])) if match else (0, 0)
    if not 1 <= first <= last <= MAX_KERNEL_RANK:
        raise ValueError(
            f"rank is {text!r}; use 1 to the limit of {MAX_KERNEL_RANK},"
            " or a range such as 1-4"
        )
    return range(first, last + 1)


def _index_type(text: str) -> DType:
    dtype = as_dtype(text, "index type")
    if not dtype.is_integer:
        raise ValueError(f"index type is {dtype}; use an integer type, such as int32")
    return dtype


def _tiling_key(text: str) -> int | str:
    return int(text) if re.fullmatch(r"[1-9][0-9]{0,19}|0", text) else text


def _check_tiling_keys(keys: Iterable[int | str], selected: Sequence[Kernel]) -> None:
    """The whole matrix is listed only for a key that selected nothing."""
    for key in keys:
        if str(key) not in _keys_of(selected):
            _choice("tiling key", str(key), _keys_of(kernels_of(Matrix())))


def _keys_of(kernels: Sequence[Kernel]) -> list[str]:
    numbers = sorted({kernel.spec.tiling_key for kernel in kernels})
    return [*map(str, numbers), *sorted({kernel.spec.strategy for kernel in kernels})]


def _cast(text: str) -> tuple[DType, DType]:
    names = text.split(":")
    if len(names) != 2:
        raise ValueError(
            f"cast is {text!r}; write it as FROM:TO, such as uint8:float16"
        )
    source, target = map(as_dtype, names)
    check_cast(source, target)
    if source == target:
        raise ValueError(f"cast is {text!r}; name two different dtypes")
    return source, target
