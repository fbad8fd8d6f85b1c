"""Correct kernels pass, and move the bytes that NumPy says they should."""

import ml_dtypes
import numpy as np
import pytest

from codegen.backends.ascend_model import AscendModel
from tests.ascend_model.kernels import INCLUDES, WORDS, run, unit

X = np.arange(WORDS, dtype=np.uint32)


def picked(shape, strides, start=0):
    """Where a nest of loops over x reads, outermost first."""
    return (start + np.tensordot(strides, np.indices(shape), 1)).ravel()


def spread(values, places):
    y = np.zeros(WORDS, np.uint32)
    y[places] = values
    return y


FUNCTIONS = """
// Stores `words` words from the start of `a`.
__aicore__ inline void finish(Global y, Local a, u32 words) {
  sync_all();
  store(y, a, {1, 4 * words, 0, 0, 0});
}

__simt_callee__ inline u32 linear(const dim3& at, const dim3& size) {
  return (at.z * size.y + at.y) * size.x + at.x;
}

__simt_vf__ inline void number_threads(__gm__ u32* y) {
  const u32 i = blockIdx.x * 24 + linear(threadIdx, blockDim);
  y[i] = 1000 * gridDim.x + i;
}

constexpr u32 kPrimes[] = {2, 3, 5, 7};

__simt_vf__ inline void use_constants(__gm__ u32* y) {
  u32 squares[4];
  for (int i = 0; i < 4; ++i) squares[i] = kPrimes[i] * kPrimes[i];
  y[threadIdx.x] = squares[threadIdx.x] + kPrimes[threadIdx.x];
}

__simt_vf__ inline void take_ticket(__gm__ u32* y) {
  y[1 + asc_atomic_add(y, 1u)] = 7;
}
"""

# A body, the number of blocks, and the start of y; the rest of y stays zero.
KERNELS = {
    "double_buffered_copy": (
        """BoundQueue q; pipe.InitBuffer(q, 2, 128);
        for (int64_t at = 32 * GetBlockIdx(); at < 1024; at += 32 * GetBlockNum()) {
          auto a = q.AllocTensor<u32>(); load(a, x[at], {1, 128, 0, 0, 0}); q.EnQue(a);
          a = q.DeQue<u32>(); store(y[at], a, {1, 128, 0, 0, 0}); q.FreeTensor(a);
        }""",
        3,
        X,
    ),
    "three_stage_reversal": (
        """InQueue in; OutQueue out; Scratch scratch;
        pipe.InitBuffer(in, 2, 256); pipe.InitBuffer(out, 2, 256);
        pipe.InitBuffer(scratch, 512);
        auto table = scratch.Get<u32>();
        for (u32 i = 0; i < 64; ++i) table.SetValue(i, 4 * (63 - i));
        sync<E::S_V>();
        for (u32 at = 0; at < 1024; at += 64) {
          auto a = in.AllocTensor<u32>(); load(a, x[960 - at], {1, 256, 0, 0, 0});
          in.EnQue(a); a = in.DeQue<u32>();
          auto b = out.AllocTensor<u32>(); Gather(b, a, table, 0, 64);
          in.FreeTensor(a); out.EnQue(b); b = out.DeQue<u32>();
          store(y[at], b, {1, 256, 0, 0, 0}); out.FreeTensor(b);
        }""",
        1,
        X[::-1],
    ),
    "gaps_on_both_sides": (
        """auto a = local(); load(a, x[1], {4, 12, 8, 1, 0}); sync_all();
        store(y[2], a, {4, 12, 1, 16, 0});""",
        1,
        spread(picked((4, 3), (5, 1), 1), picked((4, 3), (7, 1), 2)),
    ),
    "compact_rows": (
        """auto a = local(64);
        DataCopyPad<u32, PaddingMode::Compact>(a, x, {5, 12, 8, 9, 0}, {true, 2, 2, 1});
        sync_all();
        DataCopyPad<u32, PaddingMode::Compact>(y, a, {3, 20, 9, 4, 0});""",
        1,
        spread(picked((5, 3), (5, 1)), picked((3, 5), (6, 1))),
    ),
    "one_row_reread": (
        "auto a = local(); load(a, x[5], {3, 32, -32, 0, 0}); finish(y, a, 24);",
        1,
        np.tile(X[5:13], 3),
    ),
    "padding": (
        """auto a = local(); DataCopyPad(a, x[4], {2, 20, 0, 0, 0}, {true, 1, 2, 99});
        finish(y, a, 16);""",
        1,
        [99, 4, 5, 6, 7, 8, 99, 99, 99, 9, 10, 11, 12, 13, 99, 99],
    ),
    "loop_mode": (
        """auto a = local();
        SetLoopModePara({3, 2, 100, 32, 800, 96}, kIn);
        DataCopyPad<u32, PaddingMode::Compact>(a, x, {2, 12, 8, 0, 0}, {});
        ResetLoopModePara(kIn); sync_all();
        SetLoopModePara({3, 2, 32, 48, 96, 24}, kOut);
        store(y, a, {1, 24, 0, 0, 0});
        ResetLoopModePara(kOut);""",
        1,
        picked((3, 2, 2, 3), (25, 200, 5, 1)),
    ),
    "nddma_in_five_dims": (
        """static constexpr NdDmaConfig config{false, 0, 0, false};
        auto a = local(); NdDmaDci();
        NdDmaLoopInfo<5> loops{{7, 0, 1, 300, 40}, {1, 3, 6, 12, 36}, {3, 2, 2, 3, 2}};
        DataCopy<u32, 5, config>(a, x[3], {loops, 0}); finish(y, a, 72);""",
        1,
        picked((2, 3, 2, 2, 3), (40, 300, 1, 0, 7), 3),
    ),
    "nddma_transposing_into_ub": (
        """auto a = local(); NdDmaDci();
        DataCopy<u32, 3>(a, x, {{{1, 2, 10}, {1, 6, 2}, {2, 5, 3}}, 0});
        finish(y, a, 30);""",
        1,
        picked((5, 3, 2), (2, 10, 1)),
    ),
    "ub_copy_with_gaps": (
        """auto a = local(), b = local(); load(a, x, {1, 512, 0, 0, 0});
        Duplicate(b, 0u, 64); sync_all();
        DataCopy(b, a, {2, 2, 3, 1}); finish(y, b, 64);""",
        1,
        spread(picked((2, 16), (40, 1)), picked((2, 16), (24, 1))),
    ),
    "gather_bytes_from_a_base": (
        """auto a = local(), b = local(); load(a, x, {1, 512, 0, 0, 0});
        Gather(b.ReinterpretCast<u8>(), a.ReinterpretCast<u8>(), table_of(4), 64, 8);
        finish(y, b, 2);""",
        1,
        [0x11111111] * 2,
    ),
    "scalar_values": (
        """auto a = local(); a.SetValue(0, x[5].GetValue(6));
        ((__ubuf__ u32*)a.GetPhyAddr())[1] = a.GetValue(0) + ((__gm__ u32*)x_gm)[9];
        finish(y, a, 2);""",
        1,
        [11, 20],
    ),
    "empty_copies": (
        """load(local(), x[5000], {0, 32, 0, 0, 0}); store(y, local(), {4, 0, 0, 0, 0});
        DataCopy(local(), local(), {0, 1, 0, 0});""",
        1,
        [],
    ),
    "thread_variables": (
        "asc_vf_call<number_threads>(dim3(4, 3, 2), (__gm__ u32*)y_gm);",
        3,
        3000 + X[:72],
    ),
    "constants_and_locals": (
        "asc_vf_call<use_constants>(dim3(4), (__gm__ u32*)y_gm);",
        1,
        [6, 12, 30, 56],
    ),
    "atomic_returns_previous": (
        "asc_vf_call<take_ticket>(dim3(5), (__gm__ u32*)y_gm);",
        2,
        [10] + [7] * 10,
    ),
}
SOURCE = unit({name: body for name, (body, _, _) in KERNELS.items()}, FUNCTIONS)


@pytest.mark.parametrize("name", KERNELS)
def test_kernel_result(name):
    _, blocks, start = KERNELS[name]
    expected = spread(start, slice(len(start)))
    np.testing.assert_array_equal(run(SOURCE, name, blocks), expected)


COUNT = 1 << 16
ARITHMETIC = f"{INCLUDES} constexpr uint32_t kCount = {COUNT};" + """
template <typename T>
__simt_vf__ inline void add_each(__gm__ T* sums, __gm__ T* terms) {
  for (uint32_t i = threadIdx.x; i < kCount; i += blockDim.x)
    asc_atomic_add(sums + i, terms[i]);
}

template <typename T> __aicore__ inline void simt_add(GM_ADDR sums, GM_ADDR terms) {
  asc_vf_call<add_each<T>>(dim3(32), (__gm__ T*)sums, (__gm__ T*)terms);
}

template <typename T> __aicore__ inline void dma_add(GM_ADDR sums, GM_ADDR terms) {
  constexpr uint32_t kBytes = kCount / 2 * sizeof(T);
  TPipe pipe;
  TQueBind<TPosition::VECIN, TPosition::VECOUT, 1> queue;
  pipe.InitBuffer(queue, 1, kBytes);
  GlobalTensor<T> dst, src;
  dst.SetGlobalBuffer((__gm__ T*)sums);
  src.SetGlobalBuffer((__gm__ T*)terms);
  SetAtomicAdd<T>();
  for (uint32_t at = 0; at < kCount; at += kCount / 2) {
    LocalTensor<T> tile = queue.AllocTensor<T>();
    DataCopyPad(tile, src[at], {1, kBytes, 0, 0, 0}, {false, 0, 0, 0});
    queue.EnQue(tile);
    tile = queue.DeQue<T>();
    DataCopyPad(dst[at], tile, {1, kBytes, 0, 0, 0});
    queue.FreeTensor(tile);
  }
  DisableDmaAtomic();
}

template <typename T>
__simt_vf__ inline void divide_one(__gm__ T* n, T magic, T shift) {
  *n = Simt::UintDiv(*n, magic, shift);
}

template <typename T>
__aicore__ inline void divide(GM_ADDR dividends, GM_ADDR divisors) {
  T magic, shift;
  GetUintDivMagicAndShift(magic, shift, ((__gm__ T*)divisors)[GetBlockIdx()]);
  __gm__ T* n = (__gm__ T*)dividends + GetBlockIdx();
  asc_vf_call<divide_one<T>>(dim3(1), n, magic, shift);
}
"""
FLOATS = {"half": np.float16, "bfloat16_t": ml_dtypes.bfloat16, "float": np.float32}
ADDS = [
    *(("simt_add", t) for t in (*FLOATS, "int32_t", "uint32_t", "int64_t", "uint64_t")),
    *(("dma_add", t) for t in (*FLOATS, "int8_t", "int16_t", "int32_t")),
]
ARITHMETIC += "".join(
    f"__global__ __aicore__ void {f}_{t}(GM_ADDR a, GM_ADDR b) {{ {f}<{t}>(a, b); }}\n"
    for f, t in (*ADDS, ("divide", "uint32_t"), ("divide", "uint64_t"))
)


@pytest.mark.parametrize(("function", "ctype"), ADDS)
def test_atomic_add_of_random_bits_equals_numpy(function, ctype):
    dtype = np.dtype(FLOATS.get(ctype, ctype.removesuffix("_t")))
    bits = np.random.default_rng(0).bytes(2 * COUNT * dtype.itemsize)
    sums, terms = np.frombuffer(bits, dtype).reshape(2, COUNT).copy()
    with np.errstate(all="ignore"):
        expected = sums + terms
        AscendModel().run(ARITHMETIC, sums, terms, entry=f"{function}_{ctype}")
        assert np.all((sums == expected) | (np.isnan(sums) & np.isnan(expected)))


@pytest.mark.parametrize("bits", [32, 64])
def test_fast_division_is_exact_around_powers_of_two(bits):
    edges = {2**k + d for k in range(bits) for d in (-1, 0, 1)} | {7, 1000003}
    edges = [value for value in edges if value < 2 ** (bits - 1)]
    pairs = [(n, d) for n in edges for d in edges if d]
    n, d = np.array(pairs, f"uint{bits}").T.copy()
    expected = n // d
    AscendModel().run(ARITHMETIC, n, d, entry=f"divide_uint{bits}_t", blocks=len(n))
    np.testing.assert_array_equal(n, expected)
