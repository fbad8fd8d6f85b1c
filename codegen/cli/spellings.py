"""Shapes, slices and values, as people type them."""

import ast
import re
from typing import Any

from codegen.ir.slicing import Masks, Subscript

_INTEGER = r"[-+]?\d[\d_]{0,29}(?<!_)"
_NEW_AXIS = ("none", "newaxis", "np.newaxis", "numpy.newaxis")


def integers(what: str, text: str) -> tuple[int, ...]:
    """From `64,48`, `64x48`, `(64, 48)`, `[64 48]` or `torch.Size([64, 48])`."""
    inner = _unbracketed(text.strip().lower().removeprefix("torch.size"))
    parts = re.split(r"\s*[,x*\N{MULTIPLICATION SIGN}]\s*|\s+", inner) if inner else []
    if not all(re.fullmatch(_INTEGER, part) for part in parts):
        raise ValueError(f"{what} is {text!r}; write integers, as in 64,48 or 64x48")
    return tuple(int(part.replace("_", "")) for part in parts)


def extents(what: str, text: str) -> tuple[int, ...]:
    shape = integers(what, text)
    if any(extent < 0 for extent in shape):
        raise ValueError(f"{what} is {text!r}; every extent must be 0 or more")
    return shape


def permutation(text: str, rank: int) -> tuple[int, ...]:
    axes = tuple(
        axis + rank if axis < 0 else axis for axis in integers("permute", text)
    )
    if sorted(axes) != list(range(rank)):
        example = ",".join(map(str, reversed(range(rank))))
        raise ValueError(
            f"permute is {text!r}; name each of the {rank} axes once, as in {example}"
        )
    return axes


def subscript(text: str) -> Subscript:
    """From text such as `x[..., 1:-1:2, None, 3]`."""
    inner = _unbracketed(re.sub(r"^[a-z_][\w.]*(?=\[)", "", text.strip().lower()))
    ranges, masks = [], dict.fromkeys(Masks._fields, 0)
    for number, entry in enumerate(inner.split(",") if inner else ()):
        parts = [part.strip() for part in entry.split(":")]
        values: list[int | None] = [None] * 3
        if parts in (["..."], ["ellipsis"]):
            if masks["ellipsis"]:
                raise ValueError(f"slice is {text!r}; use at most one ellipsis")
            masked = ["ellipsis"]
        elif len(parts) == 1 and parts[0] in _NEW_AXIS:
            masked = ["new_axis"]
        elif parts == [""] or len(parts) > 3 or not all(map(_is_bound, parts)):
            raise ValueError(
                f"slice is {text!r}, and {entry.strip()!r} is no entry; write it as in"
                " NumPy, such as '::2, 1:-1, None, 3'"
            )
        else:
            for place, part in enumerate(parts):
                if part not in ("", "none"):
                    values[place] = int(part.replace("_", ""))
            bounds = zip(("begin", "end"), values, strict=False)
            absent = [name for name, value in bounds if value is None]
            masked = absent if len(parts) > 1 else ["shrink_axis"]
        for name in masked:
            masks[name] |= 1 << number
        start, stop, step = values
        if masked == ["shrink_axis"]:
            stop = (start or 0) + 1
        ranges.append((start or 0, stop or 0, 1 if step is None else step))
    begin, end, strides = zip(*ranges, strict=True) if ranges else ((), (), ())
    return Subscript(begin, end, strides, Masks(**masks))


def literal(text: str) -> Any:
    """A Python literal, with tuples for lists; any other text stands for itself."""
    try:
        value = ast.literal_eval(text.strip())
    except (ValueError, SyntaxError):
        return text
    return tuple(value) if isinstance(value, list) else value


def _is_bound(part: str) -> bool:
    return part in ("", "none") or bool(re.fullmatch(_INTEGER, part))


def _unbracketed(text: str) -> str:
    while text[:1] + text[-1:] in ("()", "[]"):
        text = text[1:-1].strip()
    return text.removesuffix(",").strip()
