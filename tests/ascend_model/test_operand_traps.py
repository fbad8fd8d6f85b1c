"""Traps on the operands of one call: alignment, ranges and overlap."""

import pytest

from codegen.backends.ascend_model import TrapKind
from tests.ascend_model.kernels import Mistake, Mistakes

MISTAKES = Mistakes(
    load_misaligned=Mistake(
        TrapKind.ALIGNMENT,
        "load(local()[`4|8`], x[1]);",
        r"DataCopyPad \(GM to UB\) at kernel.cpp:\d+ .* byte 16 .* multiple of 32",
    ),
    store_misaligned=Mistake(
        TrapKind.ALIGNMENT,
        "auto a = local(); Duplicate(a, 1u, 16); sync_all(); store(y[1], a[`1|8`]);",
        r"UB to GM.* src starts at byte 4",
    ),
    nddma_misaligned=Mistake(
        TrapKind.ALIGNMENT,
        "NdDmaDci(); DataCopy<u32, 1>(local()[`2|8`], x, {{{1}, {1}, {8}}, 0});",
        r"NDDMA.* dst starts at byte 8",
    ),
    ub_copy_misaligned=Mistake(
        TrapKind.ALIGNMENT,
        "DataCopy(local(), local()[`1|8`], {1, 1, 0, 0});",
        r"UB to UB.* src starts at byte 4",
    ),
    duplicate_misaligned=Mistake(
        TrapKind.ALIGNMENT,
        "Duplicate(local()[`7|8`], 0u, 1);",
        r"Duplicate.* dst starts at byte 28",
    ),
    gather_base_misaligned=Mistake(
        TrapKind.ALIGNMENT,
        "Gather(local(), local(), table_of(0), `16|32`, 8);",
        "srcBaseAddr is 16",
    ),
    inward_loop_stride=Mistake(
        TrapKind.ALIGNMENT,
        "SetLoopModePara({2, 1, 4, `48|64`, 0, 0}, kIn); ResetLoopModePara(kIn);",
        "loop1DstStride is 48",
    ),
    outward_loop_stride=Mistake(
        TrapKind.ALIGNMENT,
        "SetLoopModePara({1, 2, 0, 0, `8|32`, 4}, kOut); ResetLoopModePara(kOut);",
        "loop2SrcStride is 8",
    ),
    too_many_rows=Mistake(
        TrapKind.RANGE,
        "load(local(4096 * 32), x, {`4096|4095`, 4, -4, 0, 0});",
        "blockCount is 4096 but must be in 0..4095",
    ),
    too_many_ub_rows=Mistake(
        TrapKind.RANGE,
        "DataCopy(local(), local(), {`4096|4095`, 0, 0, 0});",
        r"UB to UB.* blockCount is 4096",
    ),
    row_too_long=Mistake(
        TrapKind.RANGE,
        "load(local(), x, {0, (1 << 21) - `0|4`, 0, 0, 0});",
        "blockLen is 2097152 but must be in 0..2097151",
    ),
    partial_element=Mistake(
        TrapKind.RANGE,
        "load(local(), x, {1, `6|8`, 0, 0, 0});",
        "blockLen is 6 but must be a multiple of 4",
    ),
    load_steps_backwards=Mistake(
        TrapKind.RANGE,
        "load(local(), x[8], {2, 8, `-9|-8`, 0, 0});",
        r"srcStride .* is -9 but must be in -8",
    ),
    load_gap_too_wide=Mistake(
        TrapKind.RANGE,
        "load(local(), x, {1, 8, (1ll << 40) - `0|1`, 0, 0});",
        r"srcStride .* is 1099511627776",
    ),
    ub_gap_too_wide=Mistake(
        TrapKind.RANGE,
        "load(local(), x, {1, 8, 0, `65536|65535`, 0});",
        r"dstStride .* is 65536 but must be in 0..65535",
    ),
    store_gap_negative=Mistake(
        TrapKind.RANGE,
        "store(y, local(), {0, 8, 0, `-1|0`, 0});",
        r"UB to GM.* dstStride .* is -1",
    ),
    store_ub_gap_too_wide=Mistake(
        TrapKind.RANGE,
        "store(y, local(), {0, 8, `65536|65535`, 0, 0});",
        r"UB to GM.* srcStride .* is 65536",
    ),
    reserved_field=Mistake(
        TrapKind.RANGE,
        "load(local(), x, {1, 8, 0, 0, `1|0`});",
        "rsv is 1",
    ),
    padding_too_wide=Mistake(
        TrapKind.RANGE,
        "DataCopyPad(local(), x, {1, 8, 0, 0, 0}, {true, `9|8`, 0, 0});",
        "leftPadding is 9 but must be in 0..8",
    ),
    wide_padding_value=Mistake(
        TrapKind.RANGE,
        """auto wide = global<uint64_t>(x_gm);
        DataCopyPad(local<uint64_t>(), wide, {1, 8, 0, 0, 0}, {true, 1, 0, `1|0`});""",
        "paddingValue has the bits 0x1",
    ),
    empty_loop=Mistake(
        TrapKind.RANGE,
        "SetLoopModePara({1, `0|1`, 0, 0, 0, 0}, kIn); ResetLoopModePara(kIn);",
        "loop2Size is 0",
    ),
    loop_too_long=Mistake(
        TrapKind.RANGE,
        "SetLoopModePara({(1 << 21) - `0|1`, 1}, kIn); ResetLoopModePara(kIn);",
        "loop1Size is 2097152",
    ),
    loop_ub_stride_too_wide=Mistake(
        TrapKind.RANGE,
        "SetLoopModePara({1, 1, 0, (1 << 21) - `0|32`}, kIn); ResetLoopModePara(kIn);",
        "loop1DstStride is 2097152",
    ),
    nddma_empty_loop=Mistake(
        TrapKind.RANGE,
        "NdDmaDci(); DataCopy<u32, 2>(local(), x, {{{1, 8}, {1, 8}, {8, `0|1`}}, 0});",
        r"loopSize\[1\] is 0",
    ),
    nddma_negative_stride=Mistake(
        TrapKind.RANGE,
        """NdDmaDci();
        DataCopy<u32, 1>(local(), x[8], {{{uint64_t(`-1|0`)}, {1}, {8}}, 0});""",
        r"loopSrcStride\[0\] is -1",
    ),
    nddma_stride_past_20_bits=Mistake(
        TrapKind.RANGE,
        """NdDmaDci();
        DataCopy<u32, 1>(local(), x, {{{1}, {(1 << 20) - `0|1`}, {1}}, 0});""",
        r"loopDstStride\[0\] is 1048576",
    ),
    nddma_wide_type_halves_limit=Mistake(
        TrapKind.RANGE,
        """NdDmaDci();
        DataCopy<uint64_t, 1>(local<uint64_t>(), global<uint64_t>(x_gm),
                              {{{1}, {(1 << 19) - `0|1`}, {1}}, 0});""",
        r"loopDstStride\[0\] is 524288 but must be in 0..524287",
    ),
    nddma_span=Mistake(
        TrapKind.RANGE,
        "NdDmaDci(); DataCopy<u32, 1>(local(), x, {{{1ull << 38}, {1}, {`2|1`}}, 0});",
        "source span in elements is 274877906945",
    ),
    nddma_padding=Mistake(
        TrapKind.RANGE,
        """NdDmaDci();
        DataCopy<u32, 1>(local(), x, {{{1}, {1}, {8}, {0}, {`1|0`}}, 0});""",
        r"loopRpSize\[0\] is 1",
    ),
    gather_partial_element=Mistake(
        TrapKind.RANGE,
        "Gather(local(), local(), table_of(`6|8`), 0, 8);",
        r"srcOffset\[0\] is 6 but must be a multiple of 4",
    ),
    gather_byte_offset=Mistake(
        TrapKind.RANGE,
        "Gather(local<u8>(), local<u8>(70000), table_of(`65536|65535`), 0, 8);",
        r"srcOffset\[0\] is 65536 but must be in 0..65535",
    ),
    gather_half_offset=Mistake(
        TrapKind.RANGE,
        "Gather(local<half>(), local<half>(140000), table_of(`131072|131070`), 0, 8);",
        r"srcOffset\[0\] is 131072 but must be in 0..131071",
    ),
    duplicate_nothing=Mistake(
        TrapKind.RANGE,
        "Duplicate(local(), 0u, `0|1`);",
        "count is 0",
    ),
    division_by_zero=Mistake(
        TrapKind.RANGE,
        "Duplicate(local(), 8 / x.GetValue(`0|1`), 1);",
        r"division at kernel.cpp:\d+ .* the divisor is 0",
    ),
    signed_overflow=Mistake(
        TrapKind.RANGE,
        "Duplicate(local<int32_t>(), int32_t(x.GetValue(`2|1`)) * (1 << 30), 1);",
        r"multiplication .* overflows",
    ),
    shift_past_width=Mistake(
        TrapKind.RANGE,
        "Duplicate(local(), 1u << x.GetValue(`32|31`), 1);",
        r"shift .* not below the width",
    ),
    loop_destinations_overlap=Mistake(
        TrapKind.OVERLAP,
        """SetLoopModePara({2, 1, 0, `32|64`, 0, 0}, kIn);
        load(local(), x, {1, 36, 0, 0, 0});
        ResetLoopModePara(kIn);""",
        r"writes byte 32 of UB buffer 0 .* twice",
    ),
    gm_destinations_overlap=Mistake(
        TrapKind.OVERLAP,
        """auto a = local(); Duplicate(a, 1u, 8); sync_all();
        SetLoopModePara({2, 1, 0, `28|32`, 0, 0}, kOut);
        store(y, a);
        ResetLoopModePara(kOut);""",
        "writes byte 28 of argument 2 twice",
    ),
    nddma_destinations_overlap=Mistake(
        TrapKind.OVERLAP,
        "NdDmaDci(); DataCopy<u32, 2>(local(), x, {{{1, 8}, {4, 1}, {2, `5|4`}}, 0});",
        r"NDDMA.* writes byte 16 .* twice",
    ),
    nddma_loops_interleave=Mistake(
        TrapKind.OVERLAP,
        "NdDmaDci(); DataCopy<u32, 2>(local(), x, {{{1, 8}, {2, `3|5`}, {3, 2}}, 0});",
        r"loopDstStride\[1\] is 3 .* may not interleave",
    ),
    ub_copy_overlaps=Mistake(
        TrapKind.OVERLAP,
        "auto a = local(); DataCopy(a[`8|16`], a, {1, 2, 0, 0});",
        "source and destination may not overlap",
    ),
    gather_in_place=Mistake(
        TrapKind.OVERLAP,
        "auto a = local(); Gather(a[`8|24`], a, table_of(64), 0, 8);",
        "cannot work in place",
    ),
    gather_nothing=Mistake(
        TrapKind.OVERLAP,
        "Gather(local(), local(), table_of(0), 0, `0|1`);",
        "count is 0",
    ),
)


@pytest.mark.parametrize("name", MISTAKES)
def test_operand_mistake_traps(name):
    MISTAKES.check(name)
