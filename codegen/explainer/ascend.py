"""What `explain` and `export` know of Ascend."""

from collections.abc import Iterator, Mapping
from dataclasses import asdict
from typing import Any

from codegen.explainer import ascend_export
from codegen.explainer.planning import Planned
from codegen.explainer.text import Row, listed, plain
from codegen.targets.ascend.launch import AscendLaunch
from codegen.targets.ascend.target import AscendTarget
from codegen.targets.ascend.tiling import AscendPlatform

FIGURES = {
    "cores": "Vector cores.",
    "ub_bytes": "Each core's unified buffer.",
    "cache_line": "In bytes.",
}


def target_with(**figures: int) -> AscendTarget:
    return AscendTarget(platform=AscendPlatform(**figures))


def platform_facts(target: AscendTarget) -> dict[str, Any]:
    return asdict(target.platform)


def launch_facts(launch: AscendLaunch) -> dict[str, Any]:
    """Why it has its key, its split over cores, its tiles and its buffers."""
    facts = launch.facts
    return {
        "why": facts.why,
        "blocks": launch.blocks,
        "cores": dict(facts.cores),
        "tiles": dict(facts.tiles),
        "buffers": {
            purpose: {"count": count, "bytes": size}
            for purpose, (count, size) in facts.buffers.items()
        },
        "ub_bytes": facts.ub_bytes,
        "fields": _flat(launch.fields),
    }


def launch_rows(
    launch: Mapping[str, Any], platform: Mapping[str, Any]
) -> Iterator[Row]:
    yield "  why", launch["why"]
    yield "  cores", f"{launch['blocks']} in use; {listed(launch['cores'])}"
    if launch["tiles"]:
        yield "  tiles", listed(launch["tiles"])
    buffers = [
        f"{purpose} {buffer['count']} x {buffer['bytes']}"
        for purpose, buffer in launch["buffers"].items()
    ]
    used = f"{launch['ub_bytes']} of {platform['ub_bytes']} bytes of UB"
    yield "  buffers", f"{used}: {', '.join(buffers)}" if buffers else used
    yield "  fields", listed(launch["fields"])


def export(call: Planned, function: str | None) -> str:
    if function:
        raise ValueError("an Ascend export has no host function; leave out --name")
    for name in call.unknown_scalars:
        raise ValueError(
            f"an Ascend export has no host function to take {name}; give it a value"
            " to bake in"
        )
    return ascend_export.source_of(call.closed())


def _flat(fields: Mapping[str, Any]) -> dict[str, Any]:
    flat: dict[str, Any] = {}
    for name, value in fields.items():
        if isinstance(value, Mapping):
            flat |= _flat(value)
        else:
            flat[name] = plain(value)
    return flat
