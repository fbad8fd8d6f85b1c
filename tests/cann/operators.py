"""Runs an exported project as CANN would, knowing only what its own files say."""

import functools
import json
import re
import subprocess
import tempfile
from pathlib import Path
from typing import NamedTuple

import numpy as np

from codegen.backends import cache
from codegen.backends.ascend_model import AscendModel
from codegen.backends.cxx import find_compiler
from codegen.emit.templates import digest_of_folder
from codegen.ir.dtypes import as_dtype
from codegen.targets.ascend.tiling import AscendPlatform
from tests.ascend.programs import DEFAULT
from tests.commands import stridegen_process

STAND_IN = Path(__file__).with_name("stand_in")
# In the stand-in's order: each dtype's name on the host, and in a kernel.
TYPES = {
    "bool": ("BOOL", "bool"),
    **{
        f"{kind}{bits}": (f"{kind.upper()}{bits}", f"{kind}{bits}_t")
        for kind in ("int", "uint")
        for bits in (8, 16, 32, 64)
    },
    "float16": ("FLOAT16", "half"),
    "bfloat16": ("BF16", "bfloat16_t"),
    "float32": ("FLOAT", "float"),
    "float64": ("DOUBLE", "double"),
    "complex64": ("COMPLEX64", "AscendC::complex64"),
    "complex128": ("COMPLEX128", None),
}
STRICT = ("-std=c++17", "-Wall", "-Wextra", "-Werror", f"-I{STAND_IN}")
_TRAP_OVERFLOW = ("-ftrapv", "-D_GLIBCXX_ASSERTIONS")
_SCRATCH = tempfile.TemporaryDirectory(prefix="operators-")


class Input(NamedTuple):
    """What the host is told of one. `values` are there only if it is constant."""

    shape: tuple
    dtype: str = "int64"
    values: tuple = ()


def constant(values):
    return Input((len(values),), values=tuple(values))


@functools.cache
def exported(op):
    stridegen_process(f"export-project {op} --out {op}", cwd=_SCRATCH.name)
    return Path(_SCRATCH.name, op)


def executable(project, source, *flags):
    """From the compile cache, so that test processes share it."""
    compiler = find_compiler()
    path = Path(tempfile.mkdtemp(dir=_SCRATCH.name), "program")

    def build():
        command = [*compiler.command, *STRICT, *flags, source, "-o", path]
        result = subprocess.run(command, cwd=project, capture_output=True, text=True)
        assert result.returncode == 0, result.stderr
        return path.read_bytes()

    folders = map(digest_of_folder, (project, STAND_IN))
    path.write_bytes(cache.cached([compiler.version, source, *flags, *folders], build))
    path.chmod(0o700)
    return path


class Operator:
    def __init__(self, op):
        self.folder, self.name = exported(op), f"sg_{op}"
        self.entry = self.folder / "op_kernel" / self.name / f"{self.name}.cpp"
        self.keys = set(map(int, re.findall(r"KEY_IS\((\d+)", self.entry.read_text())))
        self._host = executable(
            self.folder,
            f"op_host/{self.name}.cpp",
            *("-include", "driver.h", *_TRAP_OVERFLOW),
            "-DSTRIDEGEN_CACHE_LINE_BYTES=stand_in_cache_line",
        )
        self.definition = self._ask("")[0][0]

    def _ask(self, text):
        result = subprocess.run(
            [self._host], input=text, capture_output=True, text=True
        )
        assert result.returncode == 0, result.stderr[-1000:]
        return [*map(json.loads, result.stdout.splitlines())], result.stderr

    def _request(self, inputs, attributes, platform):
        assert len(inputs) == len(self.definition["inputs"])
        assert attributes.keys() <= self.definition["attributes"].keys()
        numbers = [platform.cores, platform.ub_bytes, platform.cache_line]
        for shape, dtype, values in inputs:
            numbers += [[*TYPES].index(dtype), len(shape), *shape, len(values), *values]
        chosen = self.definition["attributes"] | attributes
        return " ".join(map(str, [*numbers, len(chosen), *chosen.values()])) + "\n"

    def plan_all(self, calls):
        """Each call is inputs, attributes and a platform. An answer has a "shape" if
        inference succeeded, and a "key" if tiling did."""
        return self._ask("".join(self._request(*call) for call in calls))[0][1:]

    def plan(self, *inputs, platform=DEFAULT, **attributes):
        """The answer, with what was printed as its "errors"."""
        (_, answer), errors = self._ask(self._request(inputs, attributes, platform))
        return answer | {"errors": errors}

    def run(self, *arrays, platform=DEFAULT, unknown=(), output=None, **attributes):
        """The result and its key. The inputs named in `unknown` are not constant."""
        declared = self.definition["inputs"]
        named = {
            name: np.array(it, np.int64) if isinstance(it, list) else it
            for name, it in zip(declared, arrays, strict=True)
        }
        types = {name: as_dtype(array.dtype).name for name, array in named.items()}
        rows = zip(*(it["types"].split() for it in declared.values()), strict=True)
        assert tuple(TYPES[dtype][0] for dtype in types.values()) in rows

        inputs = [
            (
                Input(array.shape, types[name], array.tolist())
                if declared[name]["has_values"] and name not in unknown
                else Input(array.shape, types[name])
            )
            for name, array in named.items()
        ]
        plan = self.plan(*inputs, platform=platform, **attributes)
        assert not plan["errors"]
        assert plan["type"] == TYPES[types["x"]][0]
        (name,) = self.definition["outputs"]
        output = named.get(name, output)
        if output is None:
            output = np.full(plan["shape"], 0x5A, named["x"].dtype)
        assert output.shape == tuple(plan["shape"])

        AscendModel(platform).run(
            self.entry,
            *[named[it] if it == name else _read_only(named[it]) for it in named],
            output,
            entry=self.name,
            blocks=plan["blocks"],
            tiling=bytes.fromhex(plan["tiling"]),
            tiling_key=plan["key"],
            workspace_bytes=plan["workspace"],
            defines={f"DTYPE_{n.upper()}": TYPES[it][1] for n, it in types.items()},
        )
        return output, plan["key"]


def _read_only(array):
    view = array.view()
    view.flags.writeable = False
    return view


operator = functools.cache(Operator)


def random_platform(draw):
    return AscendPlatform(draw.choice([1, 3, 64]), draw.choice([24576, 253952]))


def misaligned(array):
    """A copy that is aligned to its items and no more, as a view's may be."""
    memory = np.empty(array.size + 1, array.dtype)
    memory[1:] = array.ravel()
    return memory[1:].reshape(array.shape)
