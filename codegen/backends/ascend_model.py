"""The backend that runs Ascend C text on a strict CPU model of the hardware."""

import operator
import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from codegen.backends.ascend_runtime import (
    AscendTrap,
    Kernel,
    TrapKind,
    compile_kernels,
)
from codegen.backends.ascend_source import for_host
from codegen.backends.base import CompileError, HostBackend, Region
from codegen.backends.loaded import kernel_table
from codegen.backends.locks import rendering
from codegen.emit.source import by_file, render
from codegen.emit.templates import include_dir
from codegen.ir.names import unknown_choice
from codegen.ir.spec import Spec
from codegen.ir.steps import Launch
from codegen.ir.struct import Struct
from codegen.ir.target import Target
from codegen.targets.ascend.target import AscendTarget
from codegen.targets.ascend.tiling.hardware import (
    DEFAULT_PLATFORM,
    MAX_BLOCKS,
    AscendPlatform,
)

__all__ = ["AscendModel", "AscendTrap", "TrapKind"]

_WORKSPACE_FILL = 0xA5  # a workspace starts with arbitrary contents, not zeros

# Code does not depend on the platform, so all models share it.
_loaded = kernel_table()


@dataclass(frozen=True)
class AscendModel(HostBackend):
    """A value for `backend=`: runs Ascend kernels on the CPU, trapping mistakes."""

    platform: AscendPlatform = DEFAULT_PLATFORM

    ran_on = "ascend-model"

    def __post_init__(self) -> None:
        if not isinstance(self.platform, AscendPlatform):
            raise TypeError(f"platform is {self.platform!r}; pass an AscendPlatform")

    @property
    def target(self) -> Target:
        return AscendTarget(platform=self.platform)

    def load(self, specs: Sequence[Spec]) -> None:
        # A unit may have only one default tiling struct, which is its first kernel's.
        units: dict[Struct, list[Spec]] = {}
        for file in by_file([*dict.fromkeys(specs)]).values():
            units.setdefault(file[0].params, []).extend(file)
        for unit in units.values():
            if not all(spec in _loaded for spec in unit):
                self._load_unit(unit)

    def _load_unit(self, specs: Sequence[Spec]) -> None:
        file = Path(f"{specs[0].name if len(specs) == 1 else specs[0].group}.cpp")
        with rendering:
            text = render(specs)
        kernels = compile_kernels(for_host(text, file, [include_dir()], {}))
        for spec in specs:
            if spec.name not in kernels:
                raise CompileError(
                    f"{spec.template} defines no __global__ function named {spec.name}"
                )
            _loaded[spec] = kernels[spec.name]

    def launch(
        self, launch: Launch, addresses: Sequence[int], memory: Sequence[Region]
    ) -> None:
        spec = launch.spec
        while (kernel := _loaded.get(spec)) is None:
            self.load([spec])
        buffers = dict(zip(spec.buffers, addresses, strict=True))
        regions = [(_name_of(region, buffers), region) for region in memory]
        extras = _operator_arrays(spec.params.pack(launch.fields), 0)
        self._start(kernel, addresses, regions, extras, launch.blocks, spec.tiling_key)

    def run(
        self,
        source: str | os.PathLike[str],
        *arrays: NDArray[Any],
        blocks: int = 1,
        entry: str | None = None,
        tiling: bytes | None = None,
        tiling_key: int | None = None,
        workspace_bytes: int = 0,
        defines: Mapping[str, object] | None = None,
    ) -> None:
        """Run a kernel of your own on `arrays`, in place, or raise AscendTrap.

        `source` is Ascend C text, or the Path of a file. `entry` picks its `__global__`
        function if it has several. With `tiling`, the bytes of its tiling struct, the
        kernel is an operator: a workspace and the tiling follow the arrays. Without,
        it is a standalone kernel that takes only the arrays. `defines` holds macros,
        such as {"DTYPE_X": "half"}.
        """
        named = {f"argument {n}": array for n, array in enumerate(arrays, start=1)}
        for name, array in named.items():
            if not isinstance(array, np.ndarray) or array.dtype.hasobject:
                raise TypeError(f"{name} is {array!r}; pass a NumPy array of numbers")
        macros = dict(defines or {})
        if tiling is not None:
            named |= _operator_arrays(tiling, workspace_bytes)
        elif tiling_key is None and not workspace_bytes:
            macros["ASCEND_MODEL_DIRECT_LAUNCH"] = 1
        else:
            raise ValueError(
                "tiling_key and workspace_bytes are for an operator; pass `tiling` too"
            )
        self._start(
            _own_kernel(source, entry, macros), (), (), named, blocks, tiling_key
        )

    def _start(
        self,
        kernel: Kernel,
        addresses: Sequence[int],
        regions: Sequence[tuple[str, Region]],
        arrays: Mapping[str, NDArray[Any]],
        blocks: int,
        tiling_key: int | None,
    ) -> None:
        """The kernel's arguments are `addresses`, then `arrays`."""
        if not 1 <= operator.index(blocks) <= MAX_BLOCKS:
            raise AscendTrap(
                TrapKind.RANGE,
                f"{kernel.name}: launch: blocks is {blocks} but must be in"
                f" 1..{MAX_BLOCKS}",
            )
        if tiling_key is not None and not 0 <= operator.index(tiling_key) < 1 << 64:
            raise ValueError(f"tiling_key is {tiling_key}; use 0 to 2^64 - 1")
        kernel.run(
            [*addresses, *(array.ctypes.data for array in arrays.values())],
            [*regions, *((name, _region_of(array)) for name, array in arrays.items())],
            blocks,
            self.platform.ub_bytes,
            tiling_key,
        )


def _own_kernel(
    source: str | os.PathLike[str], entry: str | None, macros: Mapping[str, object]
) -> Kernel:
    if isinstance(source, str):
        text, file, folders = source, Path("kernel.cpp"), [include_dir()]
    else:
        file = Path(source)
        text, folders = file.read_text("utf-8-sig"), [file.parent, include_dir()]
    unit = for_host(text, file, folders, macros)
    kernels = compile_kernels(unit) if unit.entries else {}
    if not kernels:
        raise ValueError(
            "source defines no `__global__` function; pass the kernel's"
            " text, or its file as a pathlib.Path"
        )
    if entry is None and len(kernels) > 1:
        raise ValueError(f"source defines {', '.join(kernels)}; pick one with `entry`")
    if entry is not None and entry not in kernels:
        raise ValueError(unknown_choice("entry", entry, kernels))
    return kernels[entry or next(iter(kernels))]


def _operator_arrays(tiling: bytes, workspace_bytes: int) -> dict[str, NDArray[Any]]:
    if operator.index(workspace_bytes) < 0:
        raise ValueError(f"workspace_bytes is {workspace_bytes}; use 0 or more")
    try:
        packed = np.frombuffer(memoryview(tiling).tobytes(), np.uint8).copy()
    except TypeError:
        raise TypeError(f"tiling is {tiling!r}; pass the struct's bytes") from None
    packed.flags.writeable = False
    workspace = np.full(workspace_bytes, _WORKSPACE_FILL, np.uint8)
    return {"workspace": workspace, "tiling": packed}


def _region_of(array: NDArray[Any]) -> Region:
    begin, end = np.lib.array_utils.byte_bounds(array)
    return Region(begin, end if array.size else begin, array.flags.writeable)


def _name_of(region: Region, buffers: Mapping[str, int]) -> str:
    end = max(region.end, region.begin + 1)
    inside = [name for name, at in buffers.items() if region.begin <= at < end]
    return " or ".join(inside) or f"the region at {region.begin:#x}"
