"""A launch that remembers how it was planned, for `explain`."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from codegen.ir.program import Program
from codegen.ir.scalar import holds_scalar
from codegen.ir.steps import Launch
from codegen.ir.view import Pointer
from codegen.layout.arithmetic import ceil_div
from codegen.targets.ascend.spec import AscendSpec
from codegen.targets.ascend.target import AscendTarget
from codegen.targets.ascend.tiling.hardware import blocks_for_threads, blocks_for_tiles


@dataclass(frozen=True)
class Facts:
    why: str
    cores: Mapping[str, Any]
    tiles: Mapping[str, Any] = field(default_factory=dict)
    buffers: Mapping[str, tuple[int, int]] = field(default_factory=dict)  # count, bytes

    @property
    def ub_bytes(self) -> int:
        return sum(count * size for count, size in self.buffers.values())


@dataclass(frozen=True)
class AscendLaunch(Launch):
    spec: AscendSpec
    facts: Facts


def launches_of(program: Program[AscendTarget]) -> list[AscendLaunch]:
    if program.target.name != "ascend":
        raise ValueError(
            f"the program is for {program.target.name}; plan it for ascend"
        )
    return [step for step in program.steps if isinstance(step, AscendLaunch)]


def add_launch(
    program: Program[AscendTarget],
    spec: AscendSpec,
    blocks: int,
    pointers: tuple[Pointer, ...],
    fields: Mapping[str, Any],
    facts: Facts,
) -> None:
    # This refuses a value that its field would cut short.
    known = {name: value for name, value in fields.items() if not holds_scalar(value)}
    spec.params.pack(known, blank=fields.keys() - known.keys())
    program.steps.append(AscendLaunch(spec, blocks, pointers, fields, facts))


def launch_threads(
    program: Program[AscendTarget],
    spec: AscendSpec,
    pointers: tuple[Pointer, ...],
    fields: Mapping[str, Any],
    items: int,
    why: str,
    buffers: Mapping[str, tuple[int, int]] | None = None,
) -> None:
    """Launch a SIMT kernel whose threads stride through `items`."""
    blocks = blocks_for_threads(items, program.target.platform)
    cores = {"items": items, "items_per_core": ceil_div(items, blocks)}
    facts = Facts(why, cores, buffers=buffers or {})
    add_launch(program, spec, blocks, pointers, fields, facts)


def launch_tiles(
    program: Program[AscendTarget],
    spec: AscendSpec,
    pointers: tuple[Pointer, ...],
    fields: Mapping[str, Any],
    shape: tuple[int, ...],
    why: str,
    buffers: int = 2,
) -> None:
    """Launch a DMA kernel whose blocks take its tiles, of `shape` words, in turn."""
    count = fields["tiles"]
    blocks = blocks_for_tiles(count, program.target.platform)
    facts = Facts(
        why,
        cores={"tiles_per_core": ceil_div(count, blocks)},
        tiles={"count": count, "shape": list(shape), "word_bytes": spec.word_bytes},
        buffers={"tile": (buffers, fields["bufferBytes"])},
    )
    add_launch(program, spec, blocks, pointers, fields, facts)
