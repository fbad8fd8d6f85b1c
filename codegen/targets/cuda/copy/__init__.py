"""The copy family. Slices, permutations, tiles and broadcasts feed it as views."""

from codegen.targets.cuda.copy.fill import plan_fill
from codegen.targets.cuda.copy.select import plan_copy, specs

__all__ = ["plan_copy", "plan_fill", "specs"]
