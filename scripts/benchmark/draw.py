"""Random workloads, to find the cliffs that a chosen list hides.

Four in five are layout calls. Each moves 130 to 260 MB of one array, well past L2.
"""

import math
import random
from collections.abc import Iterator

from codegen.ir.dtypes import as_dtype
from scripts.benchmark.workload import Spec

_DTYPES = ("uint8", "float16", "bfloat16", "float32", "float64")
_DTYPE_WEIGHTS = (1, 1, 1, 2, 1)
_CAST_OF = {"uint8": "float16", "float16": "float32", "float32": "bfloat16"}
_ROUND_EXTENTS = (16, 24, 32, 48, 64, 80, 96, 128, 224, 256, 512, 768, 1024)
_ROW_ITEMS = (1, 1, 2, 3, 4, 8, 16, 20, 33, 64, 100, 128, 768)


def drawn_specs(seed: int, count: int, least_bytes: float = 130e6) -> Iterator[Spec]:
    draw = _Draw(seed)
    kinds = [*[draw.permute] * 4, draw.slice, draw.slice, draw.write, draw.tile]
    kinds += [draw.gather, draw.scatter]
    for number in range(count):
        (dtype,) = draw.choices(_DTYPES, _DTYPE_WEIGHTS)
        nbytes = least_bytes * draw.uniform(1, 2)
        spec = kinds[number % len(kinds)](dtype, nbytes / as_dtype(dtype).itemsize)
        yield {"id": f"{seed}-{number}", "dtype": dtype} | spec


def small_specs(seed: int, count: int) -> Iterator[Spec]:
    """Layout calls of the sizes that models have: 1 to 2 MB, and 8 to 16 MB."""
    for label, least_bytes in (("1MB", 1e6), ("8MB", 8e6)):
        for spec in drawn_specs(seed, count // 2, least_bytes):
            if "rows" not in spec:
                yield spec | {"id": f"{spec['id']}-{label}"}


class _Draw(random.Random):
    """Each kind of workload, from a dtype and about how many items it should move."""

    def permute(self, dtype: str, items: float) -> Spec:
        shape = self._shape(6, items)
        in_order = order = list(range(len(shape)))
        while order == in_order:
            order = self.sample(in_order, len(shape))
        casts = dtype in _CAST_OF and self.randrange(4) == 0
        spec = {"op": "contiguous", "shape": shape, "permute": order}
        return spec | {"cast": _CAST_OF[dtype]} if casts else spec

    def slice(self, _: str, items: float) -> Spec:
        return {"op": "strided_slice"} | self._window(items, (2, 2, 3, -1, -1, -2))

    def write(self, _: str, items: float) -> Spec:
        source = "scalar" if self.randrange(3) == 0 else "dense"
        return {"op": "copy", "src": source} | self._window(items, (2,))

    def tile(self, _: str, items: float) -> Spec:
        reps = self.choices((1, 2, 3, 4, 8), k=self.randint(1, 3))
        reps.insert(self.randint(0, len(reps)), self.choice((2, 5)))
        shape = self._shape(len(reps), 1.5 * items / math.prod(reps), len(reps))
        return {"op": "tile", "shape": shape, "reps": reps}

    def gather(self, dtype: str, items: float) -> Spec:
        return {"op": "gather_nd"} | self._lookup(dtype, items, hot=True)

    def scatter(self, dtype: str, items: float) -> Spec:
        if dtype == "uint8":
            dtype, items = "float32", items / 4
        # A 16-bit sum of many updates rounds too much to be checked.
        lookup = self._lookup(dtype, items, hot=as_dtype(dtype).itemsize > 2)
        return {"op": "scatter_nd_add", "dtype": dtype} | lookup

    def _lookup(self, dtype: str, items: float, hot: bool) -> Spec:
        width, itemsize = self.choice(_ROW_ITEMS), as_dtype(dtype).itemsize
        rows = math.ceil(items * itemsize / (width * itemsize + 8))
        picks_each = (10_000 if hot else 32) ** self.random()
        return {
            "shape": [max(round(rows / picks_each), 2), width],
            "rows": rows,
            "depth": 1,
            "index_dtype": "int64",
            "draw": self.choice(("uniform", "sorted", "zipf")[: 2 + hot]),
        }

    def _window(self, items: float, steps: tuple[int, ...]) -> Spec:
        """One or two axes are cropped by up to an eighth at each end, or stepped."""
        shape = self._shape(4, 1.5 * items)
        long_enough = [axis for axis, extent in enumerate(shape) if extent > 2]
        changed = self.sample(long_enough, min(self.randint(1, 2), len(long_enough)))
        parts = dict.fromkeys(range(len(shape)), ":")
        for axis in changed:
            most = max(shape[axis] // 8, 1)
            cropped = f"{self.randint(0, most)}:-{self.randint(1, most)}"
            parts[axis] = cropped if self.randrange(2) else f"::{self.choice(steps)}"
        return {"shape": shape, "index": ", ".join(parts.values())}

    def _shape(self, most_axes: int, items: float, fewest_axes: int = 2) -> list[int]:
        """One axis, most often the first, takes what the others leave of the items."""
        others = self.randint(fewest_axes, most_axes) - 1
        shape = [math.ceil(items)]
        while 3 * math.prod(shape) > max(items, 3 * 2**others):
            shape = [self._extent() for _ in range(others)]
        place = self.randint(0, others) if self.randrange(3) == 0 else 0
        shape.insert(place, max(round(items / math.prod(shape)), 3))
        return shape

    def _extent(self) -> int:
        """Short, round and arbitrary ones are equally likely."""
        arbitrary = round(10 ** self.uniform(1, 3))
        return self.choice((self.randint(2, 9), self.choice(_ROUND_EXTENTS), arbitrary))
