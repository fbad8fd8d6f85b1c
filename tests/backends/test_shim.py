"""The CPU's stand-in for CUDA. What a GPU can run too is expected of both."""

import functools

import numpy as np
import pytest

from codegen.backends.base import KernelTrap
from codegen.backends.cpu import THREAD_ORDERS, CpuBackend
from codegen.backends.cxx import find_compiler
from tests.backends.probe import THREADS, Probe, run
from tests.proof.devices import Host, device_named

T = np.arange(THREADS)
LANE, WARP = T % 32, T // 32 * 32
VALUES = np.random.default_rng(0).integers(0, 2**64, THREADS, np.uint64)
LOW = (VALUES & 0xFFFFFFFF).tolist()
EXACT = VALUES.tolist()


def through_shared(barrier, source):
    return f"""
      alignas(16) __shared__ char shared[8 * {THREADS}];
      store_shared(shared, 8 * t, bit_cast<Word<8>>(get(t)));
      {barrier}
      put(n, item<u64>(load_shared<8>(shared, 8 * ({source})), 0));"""


def permuted(value, selector):
    picked = [value >> 8 * (selector >> 4 * k & 7) & 0xFF for k in range(4)]
    return int.from_bytes(bytes(picked), "little")


# A body, and what it leaves at the start of `out`.
RESULTS = {
    "block barrier": (through_shared("__syncthreads();", "95 - t"), VALUES[::-1]),
    "warp barrier": (through_shared("__syncwarp();", "t ^ 31"), VALUES[T ^ 31]),
    "barrier after a warp has left": (
        "if (t >= 64) return;" + through_shared("__syncthreads();", "63 - t"),
        VALUES[63::-1],
    ),
    "shuffle": (
        "put(t, __shfl_sync(~0u, get(t), 3 * t));",
        VALUES[WARP + 3 * T % 32],
    ),
    "shuffle up": (
        "put(t, __shfl_up_sync(~0u, get(t), 5));",
        VALUES[np.where(LANE >= 5, T - 5, T)],
    ),
    "shuffle down": (
        "put(t, __shfl_down_sync(~0u, get(t), 5));",
        VALUES[np.where(LANE < 27, T + 5, T)],
    ),
    "shuffles in a row": (
        "put(t, __shfl_xor_sync(~0u, __shfl_xor_sync(~0u, get(t), 9), 3));",
        VALUES[T ^ 9 ^ 3],
    ),
    "ballot": (
        "put(t, __ballot_sync(~0u, get(t) & 1));",
        [sum((EXACT[w + k] & 1) << k for k in range(32)) for w in WARP],
    ),
    "atomic add": ("atomicAdd((u64*)out, get(t));", [sum(EXACT) % 2**64]),
    "atomic min and max": (
        "atomicMax((u64*)out, get(t)); atomicMin((i64*)out + 1, i64(get(t)));",
        [max(EXACT), int(VALUES.view(np.int64).min()) % 2**64],
    ),
    "atomics return the old value": (
        "put(1 + atomicAdd((u64*)out, 1ull), 7);",
        [THREADS] + [7] * THREADS,
    ),
    "exchange": (
        "atomicAdd((u64*)out, get(t) - atomicExch((u64*)out + 200, get(t)));"
        "__syncthreads(); volatile u64* now = (u64*)out;"
        "if (t == 0) put(0, now[0] == now[200]);",
        [1],
    ),
    "compare and swap": (
        "u64 seen = 0, old;"
        "while ((old = atomicCAS((u64*)out, seen, seen + get(t))) != seen) seen = old;",
        [sum(EXACT) % 2**64],
    ),
    "float add flushes subnormals in global memory only": (
        "__shared__ f32 cell; if (t) return; cell = 0;"
        "const f32 tiny = bit_cast<f32>(u32(get(0) % 99 + 1));"
        "atomicAdd((f32*)out, tiny); atomicAdd(&cell, tiny);"
        "put(1, bit_cast<u32>(cell));",
        [0, EXACT[0] % 99 + 1],
    ),
    "high products": (
        "put(t, __umul64hi(get(t), get(0)) ^ __umulhi(u32(get(t)), u32(get(0))));",
        [(v * EXACT[0] >> 64) ^ (v % 2**32 * LOW[0] >> 32) for v in EXACT],
    ),
    "funnel shift right wraps": (
        "put(t, __funnelshift_r(u32(get(t)), u32(get(t) >> 32), t));",
        [(v >> t % 32) % 2**32 for t, v in enumerate(EXACT)],
    ),
    "funnel shift left clamps": (
        "put(t, __funnelshift_lc(u32(get(t)), u32(get(t) >> 32), t));",
        [(v << min(t, 32) >> 32) % 2**32 for t, v in enumerate(EXACT)],
    ),
    "byte permute": (
        "put(t, __byte_perm(u32(get(t)), u32(get(t) >> 32), get(95 - t) & 0x7777));",
        [permuted(v, s) for v, s in zip(EXACT, LOW[::-1], strict=True)],
    ),
}
_SHARED = "alignas(16) __shared__ char shared[32];"
TRAPS = {
    "misaligned 16-byte read, 8 bytes past": "load<16>(in + 8);",
    "misaligned 4-byte write, 2 bytes past": "store(out + 2, Word<4>{});",
    "stray 8-byte read at byte 768 of a read-only array": "get(t + 1);",
    "thread 0: stray 1-byte read at byte -1 ": "load<1>(in + int(t) - 1);",
    "thread 95: stray 8-byte write at byte 768 of an array": "put(t + 1, 0);",
    "stray 1-byte write at byte 0 of a read-only": "store((char*)in, Word<1>{});",
    "stray 4-byte access at byte 32 of a shared": _SHARED
    + "load_shared<4>(shared, 32);",
    "stray 4-byte access at byte -4 of a shared": _SHARED
    + "load_shared<4>(shared, -4);",
    "at byte 0 of a shared array of 0 bytes": "load_shared<4>(pool_of_block(), 0);",
    "misaligned 8-byte access at byte 4 of a shared": _SHARED
    + "load_shared<8>(shared, 4);",
    "misaligned 4-byte write, 1 bytes past": "atomicCAS((u32*)(out + 1), 0u, 1u);",
    "only whole warps": "__shfl_sync(0xffffu, t, 0);",
    "warp 1: only some lanes": "if (t != 40) __ballot_sync(~0u, true);",
    "warp 0: only some lanes": "if (t % 2) __syncwarp(); else __syncthreads();",
}
if not find_compiler().is_clang:
    TRAPS |= {
        "4: an access outside its array, at unit": "u64 own[4] = {}; put(t, own[t]);",
        "thread 2: an access outside": "Word<8> word = {}; put(t, word.lane[t]);",
        "thread 5: an access outside": "Word<8> own[5]; own[t] = load<8>(in);"
        "store(out, own[t]);",
        "thread 3: an access outside": "__shared__ u64 cells[3]; put(t, cells[t]);",
    }
_SHUFFLE = "__shfl_sync(~0u, t, 0);"
RACES = {
    "no barrier": through_shared("", "t < 32 ? t : t - 32"),
    "a warp's barrier between warps": through_shared("__syncwarp();", "95 - t"),
    "a shuffle before a read": through_shared(_SHUFFLE, "t ^ 1"),
    "a shuffle before a write": through_shared("__syncwarp();", "t ^ 1")
    + _SHUFFLE
    + "store_shared(shared, 8 * t, Word<8>{});",
    "a store and an atomic": "alignas(8) __shared__ char cell[8];"
    "if (t == 40) store_shared(cell, 0, Word<8>{});"
    "STRIDEGEN_CHECK_SHARED_ATOMIC(cell, 0, 8); atomicAdd((u64*)cell, 1ull);",
}
EARLY_READ = "alignas(8) __shared__ char cell[8];" + (
    "put(n, item<u64>(load_shared<8>(cell, 0), 0)); __syncthreads();"
    "store_shared(cell, 0, Word<8>{});"
)
INTERLEAVED = (
    "const u64 old = *(volatile u64*)out;"
    "STRIDEGEN_CHECK_INTERLEAVED(); put(0, old + 1);"
)
TICKETS = "put(1 + n, atomicAdd((u64*)out, 1ull));"
ONE_SWAP = "put(1 + t, atomicCAS((u64*)out, *(volatile u64*)out, 1ull + t));"


@functools.cache
def compile_together():
    bodies = [body for body, _ in RESULTS.values()] + [
        *TRAPS.values(),
        TICKETS,
        ONE_SWAP,
        EARLY_READ,
        INTERLEAVED,
    ]
    bodies += RACES.values()
    CpuBackend().load([Probe(body=body) for body in bodies])


def on_cpu(order):
    compile_together()
    return Host(CpuBackend(order))


@pytest.mark.parametrize("name", RESULTS)
@pytest.mark.parametrize(
    "where", [*THREAD_ORDERS, pytest.param("cuda", marks=pytest.mark.gpu)]
)
def test_result(name, where):
    device = device_named(where) if where == "cuda" else on_cpu(where)
    body, expected = RESULTS[name]
    got = run(device, body, VALUES, out_items=256)
    assert got[: len(expected)].tolist() == list(map(int, expected))


@pytest.mark.parametrize("message", TRAPS)
def test_trap_names_the_rule_and_the_next_launch_works(message):
    with pytest.raises(KernelTrap, match=f"probe_.*block 0.*{message}"):
        run(on_cpu("forward"), TRAPS[message], VALUES)
    body, expected = RESULTS["block barrier"]
    assert run(on_cpu("forward"), body, VALUES).tolist() == expected.tolist()


def test_word_that_only_starts_inside_an_array_is_stray():
    with pytest.raises(KernelTrap, match="stray 16-byte read at byte 16 "):
        run(on_cpu("forward"), "load<16>(in + 16);", [1, 2, 3])


@pytest.mark.parametrize("name", RACES)
@pytest.mark.parametrize("order", THREAD_ORDERS)
def test_race_traps_whichever_thread_comes_first(name, order):
    with pytest.raises(KernelTrap, match="shared array, with no barrier since thread"):
        run(on_cpu(order), RACES[name], VALUES)


def test_block_finds_nothing_that_the_last_one_left():
    got = run(on_cpu("forward"), EARLY_READ, blocks=2)
    assert set(got[THREADS:].tolist()) == {0xCDCDCDCDCDCDCDCD}


def test_lanes_get_into_a_section_that_no_lock_protects():
    assert run(on_cpu("forward"), INTERLEAVED)[0] == THREADS // 32


def test_each_order_runs_every_thread_once():
    count = 3 * THREADS
    turns = {
        order: run(on_cpu(order), TICKETS, blocks=3, out_items=1 + count)[1:].tolist()
        for order in THREAD_ORDERS
    }
    assert turns["forward"] == turns["reversed"][::-1] == list(range(count))
    assert sorted(turns["shuffled"]) == turns["forward"]
    assert turns["shuffled"] not in (turns["forward"], turns["reversed"])


def test_lanes_get_between_a_read_and_its_swap():
    """So a compare-and-swap with no retry loses updates, as it would on a GPU."""
    seen = run(on_cpu("forward"), ONE_SWAP, out_items=1 + THREADS)[1:33]
    assert seen.tolist() == [0] + [1] * 31


def test_unknown_thread_order_is_refused():
    with pytest.raises(ValueError, match="did you mean 'reversed'"):
        CpuBackend("reverse")
