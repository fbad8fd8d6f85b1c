"""The tiling vectors: calls, and what CANN's own tiling code makes of them."""

import json
from pathlib import Path

from codegen.targets.ascend.tiling import AscendPlatform, plan_ascend_slice

_PATH = Path(__file__).parents[1] / "data" / "tiling_vectors.jsonl"
VECTORS = [json.loads(line) for line in _PATH.read_text().splitlines()]
PLANNED = [vector for vector in VECTORS if "error" not in vector["expect"]]
REFUSED = [vector for vector in VECTORS if "error" in vector["expect"]]


def vector_id(vector):
    return vector["id"]


def masks_of(vector):
    return {f"{name}_mask": bits for name, bits in vector["masks"].items()}


def plan_of(vector):
    return plan_ascend_slice(
        *(vector[name] for name in ("shape", "dtype", "begin", "end", "strides")),
        **masks_of(vector),
        platform=AscendPlatform(**vector["platform"]),
        non_const=vector.get("non_const", ()),
    )


def numpy_index(vector):
    """The vector's slice as a NumPy index."""

    def entry(i):
        masked = {name for name, bits in vector["masks"].items() if bits >> i & 1}
        if "ellipsis" in masked:
            return ...
        if "new_axis" in masked:
            return None
        if "shrink_axis" in masked:
            return vector["begin"][i]
        start, stop = (None if n in masked else vector[n][i] for n in ("begin", "end"))
        return slice(start, stop, vector["strides"][i])

    return tuple(map(entry, range(len(vector["begin"]))))
