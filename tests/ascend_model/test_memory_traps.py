"""Traps on which bytes a kernel touches, and on how much UB it takes."""

import pytest

from codegen.backends.ascend_model import TrapKind
from tests.ascend_model.kernels import Mistake, Mistakes

MISTAKES = Mistakes(
    load_past_buffer=Mistake(
        TrapKind.BOUNDS,
        "auto a = local(64); local(); load(a, x, {1, `68|64`, 0, 0, 0});",
        r"covers bytes 0..95 of UB buffer 0 \(VECIN\), which has 64 bytes",
    ),
    filler_past_buffer=Mistake(
        TrapKind.BOUNDS,
        "load(local(64), x, {`3|2`, 4, 0, 0, 0});",
        "filler included, covers bytes 0..95",
    ),
    element_past_buffer=Mistake(
        TrapKind.BOUNDS,
        "local(33).SetValue(`16|15`, 1);",
        r"SetValue.* covers bytes 64..67",
    ),
    ub_pointer_past_buffer=Mistake(
        TrapKind.BOUNDS,
        "((__ubuf__ u32*)local(64).GetPhyAddr())[`16|15`] = 1;",
        r"pointer access.* covers bytes 64..67",
    ),
    gather_past_source=Mistake(
        TrapKind.BOUNDS,
        "Gather(local(), local(64), table_of(`32|28`), 32, 8);",
        r"Gather.* src covers bytes 0..67",
    ),
    gather_table_too_short=Mistake(
        TrapKind.BOUNDS,
        "Gather(local(), local(), table_of(0, `480|512`), 0, 8);",
        "512 bytes at a time, covers bytes 0..511",
    ),
    never_allocated=Mistake(
        TrapKind.BOUNDS,
        "Local a; `|a = local();` load(a, x);",
        "never allocated",
    ),
    already_freed=Mistake(
        TrapKind.BOUNDS,
        """InQueue q; pipe.InitBuffer(q, 1, 64);
        auto a = q.AllocTensor<u32>(); q.EnQue(a); a = q.DeQue<u32>();
        `q.FreeTensor(a);|` Duplicate(a, 0u, 8);""",
        "which is free",
    ),
    load_past_tensor=Mistake(
        TrapKind.BOUNDS,
        "load(local(), x[`1017|1016`]);",
        "reads bytes 4068..4099 of argument 1, which has 4096 bytes",
    ),
    load_before_tensor=Mistake(
        TrapKind.BOUNDS,
        "load(local(), global(x_gm - `1|0`));",
        "reads bytes -1..30 of argument 1",
    ),
    store_past_tensor=Mistake(
        TrapKind.BOUNDS,
        """auto a = local(); Duplicate(a, 1u, 16); sync_all();
        store(y, a, {2, 32, 0, `4033|4032`, 0});""",
        "writes bytes 0..4096 of argument 2",
    ),
    store_to_input=Mistake(
        TrapKind.BOUNDS,
        "auto a = local(); Duplicate(a, 1u, 8); sync_all(); store(`x|y`, a);",
        "argument 1, which is read-only",
    ),
    past_declared_length=Mistake(
        TrapKind.BOUNDS,
        "x.SetGlobalBuffer((__gm__ u32*)x_gm, `7|8`); load(local(), x);",
        "SetGlobalBuffer gave 28 bytes",
    ),
    no_global_buffer=Mistake(
        TrapKind.BOUNDS,
        "Global unset; `unset|x`.GetValue(0);",
        "call SetGlobalBuffer first",
    ),
    value_past_tensor=Mistake(
        TrapKind.BOUNDS,
        "x.GetValue(`1024|1023`);",
        r"GlobalTensor::GetValue.* reads bytes 4096..4099",
    ),
    local_array_overrun=Mistake(
        TrapKind.BOUNDS,
        "u32 a[4] = {}; a[x.GetValue(`4|3`)] = 1; Duplicate(local(), a[3], 1);",
        "index 4 lies outside the array",
    ),
    store_unwritten=Mistake(
        TrapKind.UNDEFINED_DATA,
        "auto a = local(); Duplicate(a, 1u, `7|8`); sync_all(); store(y, a);",
        r"uses byte 28 of UB buffer 0 .* never written",
    ),
    store_filler=Mistake(
        TrapKind.UNDEFINED_DATA,
        """auto a = local(); Duplicate(a, 1u, 8); sync_all();
        load(a, x, {1, 20, 0, 0, 0}); sync_all();
        store(y, a, {1, `24|20`, 0, 0, 0});""",
        r"uses byte 20 .* filler",
    ),
    undefined_through_ub_copy=Mistake(
        TrapKind.UNDEFINED_DATA,
        """auto a = local(), b = local();
        load(a, x, {1, 20, 0, 0, 0}); sync_all();
        DataCopy(b, a, {1, 2, 0, 0}); sync_all();
        store(y, b, {1, `24|20`, 0, 0, 0});""",
        "uses byte 20 of UB buffer 1",
    ),
    undefined_through_gather=Mistake(
        TrapKind.UNDEFINED_DATA,
        """auto a = local(), b = local(); load(a, x);
        Gather(b, a, table_of(`32|28`), 0, 8); sync_all(); store(y, b);""",
        "uses byte 0 of UB buffer 1",
    ),
    undefined_gather_offset=Mistake(
        TrapKind.UNDEFINED_DATA,
        "Gather(local(), local(), table_of(0), 0, `9|8`);",
        r"Gather.* uses byte 32",
    ),
    undefined_value=Mistake(
        TrapKind.UNDEFINED_DATA,
        "auto a = local(); a.SetValue(0, 1); a.GetValue(`1|0`);",
        r"LocalTensor::GetValue.* uses byte 4",
    ),
    left_by_another_block=Mistake(
        TrapKind.UNDEFINED_DATA,
        """auto a = local();
        if (`GetBlockIdx() == 0|true`) Duplicate(a, 1u, 8);
        sync_all(); store(y[8 * GetBlockIdx()], a);""",
        r"block 1.* never written",
        blocks=2,
    ),
    too_much_ub=Mistake(
        TrapKind.CAPACITY,
        "local(1); local(253920 + `1|0`);",
        "take 253984 bytes, but UB has 253952",
    ),
    too_many_buffers=Mistake(
        TrapKind.CAPACITY,
        "Scratch s[65]; for (int i = 0; i < `65|64`; ++i) pipe.InitBuffer(s[i], 32);",
        "this is buffer 65",
    ),
    too_many_per_position=Mistake(
        TrapKind.CAPACITY,
        """OutQueue p, q; local();
        pipe.InitBuffer(p, 4, 32); pipe.InitBuffer(q, `5|4`, 32);""",
        "VECOUT would have 9 queue buffers",
    ),
    empty_buffer=Mistake(
        TrapKind.CAPACITY,
        "local(`0|1`);",
        "the length is 0",
    ),
    queue_of_no_buffers=Mistake(
        TrapKind.CAPACITY,
        "InQueue q; pipe.InitBuffer(q, `0|1`, 32);",
        "num is 0",
    ),
    second_pipe=Mistake(
        TrapKind.CAPACITY,
        "`TPipe second;|`",
        "a second TPipe",
    ),
    store_from_scratch=Mistake(
        TrapKind.UNSUPPORTED,
        """Scratch s; pipe.InitBuffer(s, 32);
        auto a = `s.Get<u32>()|local()`; Duplicate(a, 1u, 8);
        sync_all(); store(y, a);""",
        "a copy to GM reads VECIN or VECOUT",
    ),
    nddma_to_scratch=Mistake(
        TrapKind.UNSUPPORTED,
        """Scratch s; pipe.InitBuffer(s, 32); NdDmaDci();
        DataCopy<u32, 1>(`s.Get<u32>()|local()`, x, {{{1}, {1}, {8}}, 0});""",
        "NDDMA writes only to VECIN",
    ),
    scalar_write_to_gm=Mistake(
        TrapKind.UNSUPPORTED,
        "auto p = (volatile __gm__ u32*)y_gm; `p[1] = 1|u32 value = p[1]`;",
        "scalar code writes byte 4 of argument 2",
    ),
    static_variable=Mistake(
        TrapKind.UNSUPPORTED,
        "`static|` volatile u32 count = 0; count = 1;",
        "writes a static variable",
    ),
)


@pytest.mark.parametrize("name", MISTAKES)
def test_memory_mistake_traps(name):
    MISTAKES.check(name)
