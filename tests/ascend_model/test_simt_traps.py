"""Traps in and around SIMT functions, whose plain pointers are checked too."""

import pytest

from codegen.backends.ascend_model import TrapKind
from tests.ascend_model.kernels import Mistake, Mistakes

FUNCTIONS = """
template <int Half> __simt_vf__ __launch_bounds__(2 * (Half)) inline void bounded() {}

__aicore__ inline void unmarked() {}

__simt_vf__ inline void put(GM_ADDR at, int step) {
  *(__gm__ u32*)(at + threadIdx.x * step) = 1;
}

__simt_vf__ inline void increment(GM_ADDR sums, GM_ADDR terms) {
  ((__gm__ u32*)sums)[threadIdx.x] += ((__gm__ u32*)terms)[threadIdx.x];
}

// An optimizer would move the load into the branch, and so hide the overrun.
__simt_vf__ inline void load_then_test(GM_ADDR dst, const __gm__ u32* src, u32 count) {
  const u32 value = src[threadIdx.x];
  if (threadIdx.x < count) ((__gm__ u32*)dst)[threadIdx.x] = value;
}

struct Record { u32 words[10]; };

__simt_vf__ inline void copy_record(GM_ADDR dst, GM_ADDR src) {
  *(__gm__ Record*)dst = *(__gm__ Record*)src;
}

__simt_vf__ inline void add(GM_ADDR at, int reader) {
  __gm__ u32* sum = (__gm__ u32*)at;
  asc_atomic_add(sum, 1u);
  if (int(threadIdx.x) == reader) sum[1] = sum[0];
}

__simt_vf__ inline void divide(u32 n, u32 magic, u32 shift) {
  Simt::UintDiv(n, magic, shift);
}

__simt_vf__ inline void barrier_if(bool wanted) {
  if (wanted) PipeBarrier<PIPE_V>();
}
"""

MISTAKES = Mistakes(
    FUNCTIONS,
    past_launch_bound=Mistake(
        TrapKind.SIMT,
        "asc_vf_call<bounded<32>>(dim3(`65|64`));",
        r"bounded at kernel.cpp.* starts 65 threads, but the launch bound is 64",
    ),
    past_default_bound=Mistake(
        TrapKind.SIMT,
        "asc_vf_call<put>(dim3(`1025|1024`), y_gm, 4);",
        "the launch bound is 1024",
    ),
    past_hardware_bound=Mistake(
        TrapKind.SIMT,
        "asc_vf_call<bounded<1024>>(dim3(`1025|1024`, 2));",
        r"asc_vf_call at kernel.cpp.* dim3\(1025, 2, 1\) is not 1..2048 threads",
    ),
    no_threads=Mistake(
        TrapKind.SIMT,
        "asc_vf_call<bounded<32>>(dim3(`0|1`));",
        "is not 1..2048 threads",
    ),
    dividend_too_large=Mistake(
        TrapKind.SIMT,
        """u32 magic, shift; GetUintDivMagicAndShift(magic, shift, 7u);
        asc_vf_call<divide>(dim3(1), (1u << 31) - `0|1`, magic, shift);""",
        r"UintDiv.* the dividend is 2147483648 but must be in 0..2147483647",
    ),
    divisor_zero=Mistake(
        TrapKind.SIMT,
        "u32 magic, shift; GetUintDivMagicAndShift(magic, shift, `0u|1u`);",
        "the divisor is 0",
    ),
    divisor_too_large=Mistake(
        TrapKind.SIMT,
        """uint64_t magic, shift;
        GetUintDivMagicAndShift(magic, shift, (uint64_t(1) << 63) - `0|1`);""",
        "the divisor is 9223372036854775808",
    ),
    pipe_call_inside=Mistake(
        TrapKind.SIMT,
        "asc_vf_call<barrier_if>(dim3(1), `true|false`);",
        r"PipeBarrier.* not allowed inside a SIMT function",
    ),
    atomic_outside=Mistake(
        TrapKind.SIMT,
        "`asc_atomic_add((__gm__ u32*)y_gm, 1u)|asc_vf_call<add>(dim3(1), y_gm, -1)`;",
        r"asc_atomic_add.* only inside a SIMT function",
    ),
    thread_variable_outside=Mistake(
        TrapKind.SIMT,
        "Duplicate(local(), `blockIdx.x|u32(GetBlockIdx())`, 1);",
        "only inside a SIMT function",
    ),
    called_directly=Mistake(
        TrapKind.SIMT,
        "`put(y_gm, 4)|asc_vf_call<put>(dim3(1), y_gm, 4)`;",
        "only by asc_vf_call",
    ),
    not_a_simt_function=Mistake(
        TrapKind.SIMT,
        "asc_vf_call<`unmarked|bounded<32>`>(dim3(1));",
        "not declared __simt_vf__",
    ),
    address_of_local=Mistake(
        TrapKind.SIMT,
        "u32 word; asc_vf_call<put>(dim3(1), `(u8*)&word|y_gm`, 4);",
        "argument 1 points to a local variable",
    ),
    address_in_ub=Mistake(
        TrapKind.SIMT,
        "asc_vf_call<put>(dim3(1), `(__ubuf__ u8*)local().GetPhyAddr()|y_gm`, 4);",
        "argument 1 points to UB",
    ),
    table_not_ready=Mistake(
        TrapKind.PIPE_RACE,
        """auto table = local(); table.SetValue(0, 1); `|sync<E::S_V>();`
        asc_vf_call<load_then_test>(
            dim3(1), y_gm, (const __ubuf__ u32*)table.GetPhyAddr(), 1);""",
        "flag S_V",
    ),
    table_too_short=Mistake(
        TrapKind.UNDEFINED_DATA,
        """auto table = local(); table.SetValue(0, 1); sync<E::S_V>();
        asc_vf_call<load_then_test>(
            dim3(`2|1`), y_gm, (const __ubuf__ u32*)table.GetPhyAddr(), 1);""",
        "load_then_test",
    ),
    cache_takes_ub=Mistake(
        TrapKind.CAPACITY,
        "local(221184 + `1|0`); asc_vf_call<bounded<32>>(dim3(1));",
        "take 221216 bytes, but UB has 221184 in a kernel that uses SIMT",
    ),
    cache_took_ub=Mistake(
        TrapKind.CAPACITY,
        "asc_vf_call<bounded<32>>(dim3(1)); local(221184 + `1|0`);",
        r"InitBuffer.* uses SIMT",
    ),
    write_past_tensor=Mistake(
        TrapKind.BOUNDS,
        "asc_vf_call<put>(dim3(`4|3`), y_gm + 4084, 4);",
        r"put at .* thread 3\): writes bytes 4096..4099 of argument 2",
    ),
    read_past_tensor=Mistake(
        TrapKind.BOUNDS,
        "asc_vf_call<increment>(dim3(`4|3`), y_gm, x_gm + 4084);",
        "reads bytes 4096..4099 of argument 1",
    ),
    unused_read_past_tensor=Mistake(
        TrapKind.BOUNDS,
        """auto last = (__gm__ u32*)x_gm + 1023;
        asc_vf_call<load_then_test>(dim3(`2|1`), y_gm, last, x.GetValue(1));""",
        "reads bytes 4096..4099 of argument 1",
    ),
    struct_past_tensor=Mistake(
        TrapKind.BOUNDS,
        "asc_vf_call<copy_record>(dim3(1), y_gm, x_gm + 4096 - `36|40`);",
        r"reads bytes .* of argument 1",
    ),
    null_pointer=Mistake(
        TrapKind.BOUNDS,
        "asc_vf_call<put>(dim3(1), `(GM_ADDR)nullptr|y_gm`, 4);",
        "must lie within one tensor",
    ),
    update_of_input=Mistake(
        TrapKind.BOUNDS,
        "asc_vf_call<increment>(dim3(1), `x_gm|y_gm`, x_gm);",
        "argument 1, which is read-only",
    ),
    atomic_past_tensor=Mistake(
        TrapKind.BOUNDS,
        "asc_vf_call<add>(dim3(1), y_gm + `4096|4092`, -1);",
        r"asc_atomic_add.* bytes 4096..4099",
    ),
    misaligned_pointer=Mistake(
        TrapKind.ALIGNMENT,
        "asc_vf_call<put>(dim3(1), y_gm + `2|4`, 4);",
        r"byte 2 of argument 2 .* multiple of 4",
    ),
    misaligned_atomic=Mistake(
        TrapKind.ALIGNMENT,
        "asc_vf_call<add>(dim3(1), y_gm + `1|4`, -1);",
        r"asc_atomic_add.* multiple of 4",
    ),
    threads_write_one_word=Mistake(
        TrapKind.GM_RACE,
        "asc_vf_call<put>(dim3(2), y_gm, `0|4`);",
        r"thread 1\): writes byte 0 .*thread 0\) wrote; threads may share",
    ),
    thread_reads_neighbour=Mistake(
        TrapKind.GM_RACE,
        "asc_vf_call<increment>(dim3(2), y_gm, y_gm + `4|0`);",
        r"thread 1\): writes byte 4 .*thread 0\) read",
    ),
    read_beside_atomic_adds=Mistake(
        TrapKind.GM_RACE,
        "asc_vf_call<add>(dim3(3), y_gm, `2|-1`);",
        r"thread 2\): reads byte 0 .* added to",
    ),
    blocks_write_one_word=Mistake(
        TrapKind.GM_RACE,
        "asc_vf_call<put>(dim3(2), y_gm + `4|8` * GetBlockIdx(), 4);",
        "blocks may share",
        blocks=2,
    ),
    two_calls_overlap=Mistake(
        TrapKind.PIPE_RACE,
        """asc_vf_call<put>(dim3(1), y_gm, 4);
        `|PipeBarrier<PIPE_V>();` asc_vf_call<put>(dim3(1), y_gm, 4);""",
        "PipeBarrier<PIPE_V>",
    ),
    threads_before_store_ends=Mistake(
        TrapKind.PIPE_RACE,
        """auto a = local(); load(a, x); sync_all(); store(y, a);
        `|sync<E::MTE3_V>();` asc_vf_call<add>(dim3(4), y_gm, -1);""",
        "flag MTE3_V",
    ),
)


@pytest.mark.parametrize("name", MISTAKES)
def test_simt_mistake_traps(name):
    MISTAKES.check(name)
