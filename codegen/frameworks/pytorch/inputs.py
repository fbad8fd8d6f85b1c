"""The tensors among an op's inputs, which may also be lists, numbers and None."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any

import torch

# The inputs, with `...` in place of each tensor.
Form = Sequence[Any]


def each_tensor(change: Callable[[Any], Any], inputs: Iterable[Any]) -> list[Any]:
    return [
        (
            tuple(each_tensor(change, one))
            if is_list(one)
            else change(one) if isinstance(one, torch.Tensor) else one
        )
        for one in inputs
    ]


def tensors_in(inputs: Iterable[Any]) -> list[Any]:
    found: list[Any] = []
    for one in inputs:
        if isinstance(one, torch.Tensor):
            found.append(one)
        elif is_list(one):
            found += tensors_in(one)
    return found


def form_of(inputs: Iterable[Any]) -> Form:
    return each_tensor(lambda _: ..., inputs)


def filled(form: Form, tensors: Iterable[Any]) -> list[Any]:
    rest = iter(tensors)
    return [
        next(rest) if one is ... else tuple(filled(one, rest)) if is_list(one) else one
        for one in form
    ]


def for_each_tensor(form: Form, values: Iterable[Any]) -> list[Any]:
    """From a value for each input. That of a list is a list, or holds for all of it."""
    flat: list[Any] = []
    for one, value in zip(form, values, strict=True):
        if one is ...:
            flat.append(value)
        elif is_list(one):
            flat += for_each_tensor(
                one, value if is_list(value) else [value] * len(one)
            )
    return flat


def names_where(
    holds: Callable[[Any], bool], names: Iterable[str], inputs: Iterable[Any]
) -> list[str]:
    """Those of the inputs with a tensor of which it holds."""
    pairs = zip(names, inputs, strict=True)
    return [name for name, one in pairs if any(map(holds, tensors_in([one])))]


def is_list(value: Any) -> bool:
    return isinstance(value, (list, tuple))  # PyTorch 2.6 cannot trace a union
