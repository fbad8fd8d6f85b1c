"""A list of any length. In the C++ planner, the others hold 66 items at most."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    Many = list
else:

    class Many(list):
        """For annotations. Its slices, and comprehensions over it, are Many too."""
