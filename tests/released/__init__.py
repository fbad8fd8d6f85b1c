"""Programs written against the first release keep working.

The data here was recorded from commit 8a45003. Change the product to fit it, never the
other way round.
"""

from pathlib import Path

FROZEN = Path(__file__).parent
