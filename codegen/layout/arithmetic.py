"""Index arithmetic: how wide it must be, and division by multiplying."""

from collections.abc import Iterable

from codegen.ir.target import Target
from codegen.ir.view import View

# Threads past the end of the work, and windows around its ends, reach a little further
# than the data does.
LIMIT_32 = 2**31 - 2**24


def ceil_div(count: int, size: int) -> int:
    return -(-count // size)


def divisor(value: int, bits: int) -> dict[str, int]:
    """Constants for `(multiply_high(n, magic) + n) >> shift`, which is `n // value`.

    This is the round-up method of Granlund and Montgomery. With m = 2^bits + magic,
    m * value exceeds 2^(bits + shift) by at most value <= 2^shift, so the estimate is
    less than 1 / value too high for any n < 2^bits, and its floor is exact. The sum
    fits in `bits` while n < 2^(bits - 1), which `offset_bits` ensures.
    """
    if not 1 <= value <= 2 ** (bits - 1):
        raise ValueError(f"cannot divide by {value} in {bits} bits")
    shift = (value - 1).bit_length()
    magic = (2 ** (bits + shift)) // value + 1 - 2**bits
    return {"value": value, "magic": magic, "shift": shift}


def offset_bits(target: Target, views: Iterable[View], *counts: int) -> tuple[int, str]:
    """32 or 64, and the reason: from the bytes that views span, and what is counted."""
    span = max((view.span[1] - view.span[0] for view in views), default=0)
    count = max(counts, default=0)
    if span > LIMIT_32:
        return 64, f"64-bit offsets: an array spans {span} bytes, over {LIMIT_32}"
    if count > LIMIT_32:
        return 64, f"64-bit offsets: the kernel counts to {count}, over {LIMIT_32}"
    return target.min_offset_bits, f"{target.min_offset_bits}-bit offsets suffice"
