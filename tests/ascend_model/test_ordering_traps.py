"""Traps on queues, flags, modes and missing synchronisation."""

import pytest

from codegen.backends.ascend_model import TrapKind
from tests.ascend_model.kernels import Mistake, Mistakes

MISTAKES = Mistakes(
    queue_without_buffers=Mistake(
        TrapKind.QUEUE,
        "InQueue q; `|pipe.InitBuffer(q, 1, 32);` q.AllocTensor<u32>();",
        r"AllocTensor.* call InitBuffer",
    ),
    scratch_without_buffer=Mistake(
        TrapKind.QUEUE,
        "Scratch s; `|pipe.InitBuffer(s, 32);` s.Get<u32>();",
        r"TBuf::Get.* call InitBuffer",
    ),
    initialised_twice=Mistake(
        TrapKind.QUEUE,
        "InQueue p, q; pipe.InitBuffer(p, 1, 32); pipe.InitBuffer(`p|q`, 1, 32);",
        "already has its buffers",
    ),
    no_free_buffer=Mistake(
        TrapKind.QUEUE,
        """InQueue q; pipe.InitBuffer(q, `1|2`, 32);
        q.AllocTensor<u32>(); q.AllocTensor<u32>();""",
        "all 1 buffers of the VECIN queue are in use",
    ),
    enqueue_past_depth=Mistake(
        TrapKind.QUEUE,
        """TQue<TPosition::VECIN, `1|2`> q; pipe.InitBuffer(q, 2, 32);
        q.EnQue(q.AllocTensor<u32>()); q.EnQue(q.AllocTensor<u32>());
        q.DeQue<u32>(); q.DeQue<u32>();""",
        "full at its depth of 1",
    ),
    dequeue_when_empty=Mistake(
        TrapKind.QUEUE,
        """InQueue q; pipe.InitBuffer(q, 1, 32);
        auto a = q.AllocTensor<u32>(); `|q.EnQue(a);` q.DeQue<u32>();""",
        r"DeQue.* is empty",
    ),
    free_before_dequeue=Mistake(
        TrapKind.QUEUE,
        """InQueue q; pipe.InitBuffer(q, 1, 32);
        auto a = q.AllocTensor<u32>(); q.EnQue(a);
        `|q.DeQue<u32>();` q.FreeTensor(a);""",
        r"FreeTensor.* is due for DeQue",
    ),
    foreign_tensor=Mistake(
        TrapKind.QUEUE,
        """OutQueue q; pipe.InitBuffer(q, 1, 32);
        q.EnQue(`local()|q.AllocTensor<u32>()`); q.DeQue<u32>();""",
        "does not come from this VECOUT queue",
    ),
    left_in_queue=Mistake(
        TrapKind.QUEUE,
        """InQueue q; pipe.InitBuffer(q, 1, 32);
        q.EnQue(q.AllocTensor<u32>()); `|q.DeQue<u32>();`""",
        "1 EnQue but 0 DeQue",
    ),
    store_before_load_ends=Mistake(
        TrapKind.PIPE_RACE,
        "auto a = local(); load(a, x); `|sync<E::MTE2_MTE3>();` store(y, a);",
        r"UB to GM.* reads byte 0 .*GM to UB.* wrote.* flag MTE2_MTE3",
    ),
    flag_in_wrong_direction=Mistake(
        TrapKind.PIPE_RACE,
        "auto a = local(); load(a, x); sync<E::`MTE3_MTE2|MTE2_MTE3`>(); store(y, a);",
        "nothing makes MTE3 wait for MTE2",
    ),
    flag_set_too_early=Mistake(
        TrapKind.PIPE_RACE,
        """auto a = local();
        `|load(a, x);` SetFlag<E::MTE2_MTE3>(0); `load(a, x);|`
        WaitFlag<E::MTE2_MTE3>(0); store(y, a);""",
        "flag MTE2_MTE3",
    ),
    wait_too_late=Mistake(
        TrapKind.PIPE_RACE,
        """auto a = local(); load(a, x); SetFlag<E::MTE2_MTE3>(0);
        `store(y, a);|` WaitFlag<E::MTE2_MTE3>(0); `|store(y, a);`""",
        "flag MTE2_MTE3",
    ),
    broken_chain_of_flags=Mistake(
        TrapKind.PIPE_RACE,
        """auto a = local(); load(a, x);
        `|sync<E::MTE2_V>();` sync<E::V_MTE3>(); store(y, a);""",
        "nothing makes MTE3 wait for MTE2",
    ),
    reload_before_store_ends=Mistake(
        TrapKind.PIPE_RACE,
        """auto a = local(); load(a, x); sync_all();
        store(y, a); `|sync<E::MTE3_MTE2>();` load(a, x);""",
        r"writes byte 0 .* read; .* flag MTE3_MTE2",
    ),
    wrong_kind_of_queue=Mistake(
        TrapKind.PIPE_RACE,
        """`InQueue|BoundQueue` q; pipe.InitBuffer(q, 1, 32);
        auto a = q.AllocTensor<u32>(); load(a, x); q.EnQue(a);
        store(y, q.DeQue<u32>());""",
        "flag MTE2_MTE3",
    ),
    vector_work_in_bound_queue=Mistake(
        TrapKind.PIPE_RACE,
        """BoundQueue q; pipe.InitBuffer(q, 1, 32);
        auto a = q.AllocTensor<u32>(); Duplicate(a, 1u, 8); q.EnQue(a);
        `|sync<E::V_MTE3>();` store(y, q.DeQue<u32>());""",
        "flag V_MTE3",
    ),
    overlapping_loads=Mistake(
        TrapKind.PIPE_RACE,
        "auto a = local(); load(a, x); PipeBarrier<`PIPE_V|PIPE_MTE2`>(); load(a, x);",
        "PipeBarrier<PIPE_MTE2>",
    ),
    overlapping_stores=Mistake(
        TrapKind.PIPE_RACE,
        """auto a = local(); load(a, x); sync_all();
        store(y, a); `|PipeBarrier<PIPE_MTE3>();` store(y[7], a);""",
        r"byte 28 of argument 2.* PipeBarrier<PIPE_MTE3>",
    ),
    overlapping_atomic_stores=Mistake(
        TrapKind.PIPE_RACE,
        """auto a = local<float>(); Duplicate(a, 1.0f, 8); sync_all();
        SetAtomicAdd<float>();
        store(global<float>(y_gm), a); `|PipeBarrier<PIPE_MTE3>();`
        store(global<float>(y_gm), a);
        DisableDmaAtomic();""",
        r"adds to byte 0 .* PipeBarrier<PIPE_MTE3>",
    ),
    vector_after_vector=Mistake(
        TrapKind.PIPE_RACE,
        """auto a = local(); Duplicate(a, 1u, 8);
        `|PipeBarrier<PIPE_V>();` DataCopy(local(), a, {1, 1, 0, 0});""",
        "PipeBarrier<PIPE_V>",
    ),
    table_written_by_scalar=Mistake(
        TrapKind.PIPE_RACE,
        """auto table = local(); table.SetValue(0, 0);
        `|sync<E::S_V>();` Gather(local(), local(), table, 0, 1);""",
        "flag S_V",
    ),
    scalar_reads_loaded_value=Mistake(
        TrapKind.PIPE_RACE,
        "auto a = local(); load(a, x); sync<E::`MTE2_V|MTE2_S`>(); a.GetValue(0);",
        "flag MTE2_S",
    ),
    load_of_own_store=Mistake(
        TrapKind.PIPE_RACE,
        """auto a = local(); Duplicate(a, 1u, 8); sync_all();
        store(y, a); `|sync<E::MTE3_MTE2>();` load(local(), y);""",
        r"reads byte 0 of argument 2.* flag MTE3_MTE2",
    ),
    wait_without_set=Mistake(
        TrapKind.FLAG,
        "SetFlag<E::V_S>(0); WaitFlag<E::V_S>(`1|0`);",
        "flag V_S with id 1 is not set, so the wait would hang",
    ),
    set_twice=Mistake(
        TrapKind.FLAG,
        """const int32_t first = pipe.FetchEventID(E::S_V);
        const int32_t second = `pipe.FetchEventID(E::S_V)|first + 1`;
        SetFlag<E::S_V>(first); SetFlag<E::S_V>(second);
        WaitFlag<E::S_V>(first); WaitFlag<E::S_V>(second);""",
        "flag S_V with id 0 is already set",
    ),
    set_at_exit=Mistake(
        TrapKind.FLAG,
        "SetFlag<E::MTE3_S>(2); `|WaitFlag<E::MTE3_S>(2);`",
        r"kernel exit.* MTE3_S with id 2 is still set",
    ),
    event_id_too_high=Mistake(
        TrapKind.FLAG,
        "SetFlag<E::V_S>(`8|7`); WaitFlag<E::V_S>(7);",
        "id 8 does not exist",
    ),
    loop_mode_at_exit=Mistake(
        TrapKind.MODE,
        "SetLoopModePara({1, 1}, kIn); ResetLoopModePara(`kOut|kIn`);",
        r"kernel exit.* OUT_TO_UB loop mode is still on",
    ),
    atomics_at_exit=Mistake(
        TrapKind.MODE,
        "SetAtomicAdd<half>(); `|SetAtomicNone();`",
        "SetAtomicAdd<half> is still on",
    ),
    nddma_cache_stale=Mistake(
        TrapKind.MODE,
        """if (`GetBlockIdx() == 0|true`) NdDmaDci();
        DataCopy<u32, 1>(local(), x, {{{1}, {1}, {8}}, 0});""",
        r"block 1.* call NdDmaDci",
        blocks=2,
    ),
    nddma_in_loop_mode=Mistake(
        TrapKind.MODE,
        """NdDmaDci(); SetLoopModePara({1, 1}, `kIn|kOut`);
        DataCopy<u32, 1>(local(), x, {{{1}, {1}, {8}}, 0});
        ResetLoopModePara(kOut);""",
        "loop mode is on",
    ),
    atomic_type_differs=Mistake(
        TrapKind.MODE,
        """auto a = local<int32_t>(); Duplicate(a, 1, 8); sync_all();
        SetAtomicAdd<`float|int32_t`>(); store(global<int32_t>(y_gm), a);
        DisableDmaAtomic();""",
        "copies int32_t while SetAtomicAdd<float> is on",
    ),
    blocks_write_one_byte=Mistake(
        TrapKind.GM_RACE,
        """auto a = local(); load(a, x); sync_all();
        store(global(y_gm + `31|32` * GetBlockIdx()), a);""",
        r"\(block 1\): writes byte 31 of argument 2.*\(block 0\) wrote",
        blocks=2,
    ),
    block_reads_what_another_wrote=Mistake(
        TrapKind.GM_RACE,
        """auto a = local(); load(a, `y|x`); sync_all();
        store(y[8 * GetBlockIdx()], a);""",
        r"reads byte 0 .* wrote; blocks may share",
        blocks=2,
    ),
    block_writes_what_another_read=Mistake(
        TrapKind.GM_RACE,
        """auto a = local(); load(a, y); sync_all();
        if (GetBlockIdx() == 1) store(y[`0|8`], a);""",
        r"writes byte 0 .* read; blocks may share",
        blocks=2,
    ),
    store_beside_atomic_add=Mistake(
        TrapKind.GM_RACE,
        """auto a = local<float>(); Duplicate(a, 1.0f, 8); sync_all();
        if (GetBlockIdx() < `2|3`) SetAtomicAdd<float>();
        store(global<float>(y_gm), a); DisableDmaAtomic();""",
        r"block 2.* writes .* added to",
        blocks=3,
    ),
)


@pytest.mark.parametrize("name", MISTAKES)
def test_ordering_mistake_traps(name):
    MISTAKES.check(name)
