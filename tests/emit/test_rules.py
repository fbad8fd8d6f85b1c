"""The translator: C++ computes what Python does, and anything else is refused."""

import ctypes
import importlib
import itertools
import textwrap

import pytest

from codegen.backends.cxx import build_library
from codegen.emit import files
from codegen.emit.host import host_files
from codegen.emit.host.headers import headers_of
from codegen.emit.rules.library import Library

RULES = '''
"""Sample rules."""
import math
from dataclasses import dataclass, replace

SIZES = {1: 10, 2: 20}  # a table


@dataclass(frozen=True)
class Pair:
    low: int
    high: int = 7

    @property
    def gap(self) -> int:
        high = self.high + 1
        return high - self.low


def divide(a: int, b: int) -> int:
    # Both round down.
    return 1000 * (a // b) + a % b


def bits(a: int, b: int) -> int:
    wide = 1 << (33 + abs(a))
    return (wide >> 30 | b & 6) + int(a & 1 == 1) + abs(b).bit_length() - -a


def lists(a: int, b: int) -> int:
    items = [a, b, *range(3), a * b]
    items.append(items.pop(0))
    items[-2] -= a - b
    odd = sorted([n for n in items[1:] if n % 2], key=lambda n: -abs(n))
    return sum(items[-9:a][::-1][:2]) + (odd[0] if odd else math.isqrt(900 + a))


def records(a: int, b: int) -> int:
    pair = Pair(a) if -2 <= a < b else None
    if not pair:
        return SIZES[1 + a % 2]
    elif b in (1, 4):
        return replace(pair, high=b).gap
    return pair.gap


def parity(a: int) -> str:
    return "odd" if a % 2 else "even"


def texts(a: int, b: int) -> int:
    return int(parity(a) == parity(b)) + 2 * int(parity(a) != "odd")


def positive(a: int) -> int:
    if a <= 0:
        raise ValueError(f"a is {a}; use {(1, 2)}")
    return a


def raises(a: int, b: int) -> int:
    total = 0
    for n in range(3, b, -1):
        step = positive(a + n)
        total += step
    return total
'''
NAMES = ("divide", "bits", "lists", "records", "texts", "raises")
_modules = itertools.count()


def module_of(text, folder, monkeypatch):
    name = f"sample_rules{next(_modules)}"
    (folder / f"{name}.py").write_text(text)
    monkeypatch.syspath_prepend(folder)
    return importlib.import_module(name)


def test_both_languages_compute_the_same(tmp_path, monkeypatch):
    rules, library = module_of(RULES, tmp_path, monkeypatch), Library()
    for name in NAMES:
        library.function(getattr(rules, name), None)
    (header,) = headers_of(library.definitions.values(), lambda _: "status.h").values()
    assert "// Both round down." in header and "// a table" in header
    for name, text in host_files([]).items():
        files.write_file(tmp_path / "cxx" / name, text)
    files.write_file(tmp_path / "cxx/host/sample.h", header)
    source = '#include "sample.h"\nusing namespace stridegen::host;'
    for name in NAMES:
        source += f"""extern "C" Int run_{name}(Int a, Int b, char* message) {{
            const Checked<Int> result = {name}(a, b);
            if (!result.ok()) std::strcpy(message, result.refusal.text);
            return result.ok() ? result.value : 0; }}"""
    folders = [tmp_path / "cxx/host", tmp_path / "cxx/include"]
    compiled = build_library(source, folders, ["-Wall", "-Wextra", "-Werror"])

    refusals = 0
    for name, a, b in itertools.product(NAMES, range(-7, 8), (-5, -2, -1, 1, 3, 4)):
        function, message = compiled[f"run_{name}"], ctypes.create_string_buffer(256)
        function.restype = ctypes.c_int64
        got = function(ctypes.c_int64(a), ctypes.c_int64(b), message)
        try:
            expected = getattr(rules, name)(a, b), ""
        except ValueError as error:
            expected, refusals = (0, str(error)), refusals + 1
        assert (got, message.value.decode()) == expected, (name, a, b)
    assert refusals


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ("return a / 2", "`a / 2` has no C++ form"),
        ("return int(a * 1.5)", "`1.5` is not of the type int"),
        ("return round(a)", "`round(a)` has no C++ form"),
        ("return a or 1", "is not of the type int"),
        ("return len(items[::2])", "`items[::2]` has no C++ form"),
        ("return checked(a) + 1", "needs a statement of its own"),
        ("assert a", "this `Assert` has no C++ form"),
        ("raise KeyError('a')", "raise one of ValueError"),
        ("raise ValueError(f'{a:x}')", "with no format"),
        ("a, b = 1, a", "one after another"),
        ("same = items\nsame.append(a)", "must be new"),
        ("for n in range(a):\n    a -= n", "must not change its range"),
        ("for n in range(0, 9, a):\n    continue", "step is a literal"),
        ("empty = []", "annotate an empty list"),
        ("return inner\nif a:\n    inner = 1", "only inside a block"),
    ],
)
def test_the_rest_is_refused_with_its_line(body, message, tmp_path, monkeypatch):
    text = f"""def checked(a: int) -> int:
    raise ValueError("no")

def rule(a: int, items: list[int]) -> int:
{textwrap.indent(body, "    ")}
"""
    rules = module_of(text, tmp_path, monkeypatch)
    with pytest.raises(ValueError) as refusal:
        Library().function(rules.rule, None)
    assert str(refusal.value).startswith(f"{rules.__file__}:5: ")
    assert message in str(refusal.value)
