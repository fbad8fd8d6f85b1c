"""Shapes, slices and values, as people type them."""

import ast
import re
from typing import Any

from codegen.ir.slicing import Masks, Subscript

_INTEGER = r"[-+]?\d[\d_]{0,29}(?<!_)"
_SEPARATOR = r"\s*[,x*\N{MULTIPLICATION SIGN}]\s*|\s+"
_NEW_AXIS = ("none", "newaxis", "np.newaxis", "numpy.newaxis")
# Such as 50,000 or 1 024. No one writes an integer of its own as 000 or 024.
_GROUPED = re.compile(r"(?<![\d_])[1-9]\d{0,2}([,\s])\d{3}(?:\1\d{3})*(?![\d_])")
_PADDED_GROUP = re.compile(r"\d[,\s]0\d\d(?![\d_.])")


def integers(what: str, text: str) -> tuple[int, ...]:
    """From `64,48`, `64x48`, `(64, 48)`, `[64 48]` or `torch.Size([64, 48])`."""
    inner = _unbracketed(text.strip().lower().removeprefix("torch.size"))
    parts = re.split(_SEPARATOR, _ungrouped(what, text, inner)) if inner else []
    if not all(re.fullmatch(_INTEGER, part) for part in parts):
        raise ValueError(f"{what} is {text!r}; write integers, as in 64,48 or 64x48")
    return tuple(int(part.replace("_", "")) for part in parts)


def _ungrouped(what: str, text: str, inner: str) -> str:
    """`50,000x768` as `50000x768`. What could be read in two ways is refused."""
    separators = set(re.findall(_SEPARATOR, inner))
    between = set(re.findall(_SEPARATOR, _GROUPED.sub("1", inner)))

    def joined(match: re.Match[str]) -> str:
        if separators == {match[1]}:
            return match[0]
        if match[1] in between or not _PADDED_GROUP.search(match[0]):
            raise _two_readings(what, text, match[0])
        return match[0].replace(match[1], "")

    inner = _GROUPED.sub(joined, inner)
    _refuse_thousands(what, text, inner)
    return inner


def _refuse_thousands(what: str, text: str, inner: str) -> None:
    if _PADDED_GROUP.search(inner):
        grouped = _GROUPED.search(inner)
        raise _two_readings(what, text, grouped[0] if grouped else inner)


def _two_readings(what: str, text: str, part: str) -> ValueError:
    return ValueError(
        f"{what} is {text!r}, where {part!r} may hold a thousands separator; write"
        " numbers without one, and one kind of separator between them, as in 50000,768"
    )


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
    _refuse_thousands("slice", text, inner)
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
    if isinstance(value, list | tuple) and all(isinstance(v, int) for v in value):
        _refuse_thousands("the value", text, text)  # Python reads 1,000 as (1, 0)
    return tuple(value) if isinstance(value, list) else value


def _is_bound(part: str) -> bool:
    return part in ("", "none") or bool(re.fullmatch(_INTEGER, part))


def _unbracketed(text: str) -> str:
    while text[:1] + text[-1:] in ("()", "[]"):
        text = text[1:-1].strip()
    return text.removesuffix(",").strip()
