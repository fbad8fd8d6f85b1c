"""Writing between gaps, where DRAM must read the sectors that stay half written."""

from collections.abc import Sequence

from codegen.layout.arithmetic import alignment
from codegen.layout.axes import LINE_BYTES, SECTOR_BYTES, Axis, Pairing, dst_steps
from codegen.targets.cuda.target import CudaTarget

# A prefetch brings a whole line. It pays while the lines hold at most this share of
# the bytes in the sectors that are written.
MOST_PREFETCHED_PERCENT = 130
MOST_PREFETCHED_PERCENT_OF_WIDE_ITEMS = 105
# Asking for a sector alone is slow, so runs that have two ends to ask for must be long.
MIN_RAGGED_BYTES_TO_SPARE = 56


def leaves_cache(target: CudaTarget, pairing: Pairing) -> bool:
    """Whether the destination has gaps, and is too large to be in L2 already."""
    span = pairing.dst_span.nbytes
    return span != pairing.dst_bytes and span > target.kept_bytes


def prefetch_pays(target: CudaTarget, pairing: Pairing) -> bool:
    if not leaves_cache(target, pairing):
        return False
    piece, stretch = pairing.dst_size, pairing.dst_size
    for axis in pairing.axes:
        if axis.dst >= stretch + SECTOR_BYTES:
            lines = min(_in_granules(stretch, axis.dst, LINE_BYTES), axis.dst)
            sectors = _in_granules(stretch, axis.dst, SECTOR_BYTES)
            percent = MOST_PREFETCHED_PERCENT
            if pairing.dst_size >= 8:
                percent = MOST_PREFETCHED_PERCENT_OF_WIDE_ITEMS
            return piece > SECTOR_BYTES or lines <= sectors * percent // 100
        piece *= axis.extent if axis.dst == piece else 1
        stretch += (axis.extent - 1) * axis.dst
    return True


def _in_granules(stretch: int, pitch: int, granule: int) -> int:
    """Bytes in whole granules, on average over the places where a stretch starts."""
    aligned = alignment([pitch], granule)
    return stretch + (-stretch & (aligned - 1)) + granule - aligned


def spares_lines(pairing: Pairing, run_bytes: int, outer: Sequence[Axis]) -> bool:
    """Whether to prefetch only the sectors at the ends of runs."""
    aligned = alignment([run_bytes, pairing.dst.offset, *dst_steps(outer)])
    if aligned < 4:
        return run_bytes >= MIN_RAGGED_BYTES_TO_SPARE
    return run_bytes > SECTOR_BYTES


def wants_brief_blocks(target: CudaTarget, pairing: Pairing, has_time: bool) -> bool:
    """With fewer words a thread, the GPU is at work on a shorter stretch of memory.

    That is up to a tenth faster, in a kernel that has the time to start more blocks.
    """
    pays = has_time and leaves_cache(target, pairing)
    return pairing.dst_has_gaps and target.prefers("brief", pays)
