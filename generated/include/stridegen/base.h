// Types, words and memory access shared by every kernel.
// No toolkit header is included, so NVRTC, nvcc and a host compiler take the same text.
#pragma once

#ifdef __CUDACC__
#define STRIDEGEN_CHECK_GLOBAL(address, bytes, is_write)
#define STRIDEGEN_CHECK_SHARED(array, offset, bytes)
#define STRIDEGEN_CHECK_SHARED_READ(array, offset, bytes)
#define STRIDEGEN_CHECK_SHARED_ATOMIC(array, offset, bytes)
#define STRIDEGEN_CHECK_INTERLEAVED()
#else
#include "stridegen/shim.h"
#endif

#define STRIDEGEN_INLINE __device__ __forceinline__
// The body that a family's kernels share. It is static so that its shared memory is too.
#define STRIDEGEN_BODY static STRIDEGEN_INLINE
// For paths that few threads take: one copy keeps kernels short and quick to compile.
#define STRIDEGEN_RARE inline __device__ __noinline__

// The threads that a multiprocessor holds.
#if !defined(__CUDA_ARCH__) || __CUDA_ARCH__ == 800 || (__CUDA_ARCH__ >= 900 && __CUDA_ARCH__ < 1100)
#define STRIDEGEN_RESIDENT_THREADS 2048
#elif __CUDA_ARCH__ < 800
#define STRIDEGEN_RESIDENT_THREADS 1024
#else
#define STRIDEGEN_RESIDENT_THREADS 1536
#endif

// Launch bounds with a least number of blocks for each 2,048 threads. A multiprocessor that holds
// fewer has as many registers, so each of its threads may have more.
#define STRIDEGEN_BOUNDS(threads, blocks) \
  __launch_bounds__(threads, blocks == 1 ? 1 : blocks * STRIDEGEN_RESIDENT_THREADS / 2048)

namespace stridegen {

using i8 = signed char;
using i16 = short;
using i32 = int;
using i64 = long long;
using u8 = unsigned char;
using u16 = unsigned short;
using u32 = unsigned int;
using u64 = unsigned long long;
using f32 = float;
using f64 = double;
struct boolean { u8 byte; };
struct f16 { u16 bits; };
struct bf16 { u16 bits; };
struct c64 { f32 re, im; };
struct c128 { f64 re, im; };

template <typename A, typename B> constexpr bool kSame = false;
template <typename A> constexpr bool kSame<A, A> = true;
template <bool First, typename A, typename B> struct Choose { using Type = A; };
template <typename A, typename B> struct Choose<false, A, B> { using Type = B; };

template <typename T> STRIDEGEN_INLINE T lesser(T a, T b) { return b < a ? b : a; }
template <typename T> STRIDEGEN_INLINE T greater(T a, T b) { return a < b ? b : a; }

template <typename To, typename From> STRIDEGEN_INLINE To bit_cast(From from) {
  static_assert(sizeof(To) == sizeof(From), "bit_cast keeps the size");
  To to;
  memcpy(&to, &from, sizeof(To));
  return to;
}

// Bytes held in registers. Up to 16 move in one access, which must be aligned to them.
template <int Bytes> struct alignas(Bytes < 16 ? Bytes : 16) Word { u32 lane[Bytes / 4]; };
template <> struct Word<1> { u8 lane[1]; };
template <> struct Word<2> { u16 lane[1]; };

// Advice to the caches about a load. It never changes what is read.
enum class Hint {
  kNone,
  kNeighboursFollow,  // of 16 bytes: another block will soon want the rest of these 256 bytes
  kReadOnce,          // evict it first, and keep what is still needed
};

#define STRIDEGEN_LOAD_X4(kind)                                                        \
  asm volatile("ld.global" kind ".v4.u32 {%0,%1,%2,%3}, [%4];"                         \
               : "=r"(word.lane[0]), "=r"(word.lane[1]), "=r"(word.lane[2]), "=r"(word.lane[3]) \
               : "l"(at))

template <int Bytes, Hint H = Hint::kNone> STRIDEGEN_INLINE Word<Bytes> load(const char* at) {
  STRIDEGEN_CHECK_GLOBAL(at, Bytes, false);
#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ >= 800
  if constexpr (Bytes == 16 && H != Hint::kNone) {
    Word<16> word;
    if constexpr (H == Hint::kReadOnce) STRIDEGEN_LOAD_X4(".cs");
    else STRIDEGEN_LOAD_X4(".nc.L2::256B");
    return word;
  } else if constexpr (Bytes >= 2 && Bytes <= 8 && H == Hint::kReadOnce) {
    Word<Bytes> word;
    if constexpr (Bytes == 8) asm volatile("ld.global.cs.v2.u32 {%0,%1}, [%2];" : "=r"(word.lane[0]), "=r"(word.lane[1]) : "l"(at));
    else if constexpr (Bytes == 4) asm volatile("ld.global.cs.u32 %0, [%1];" : "=r"(word.lane[0]) : "l"(at));
    else asm volatile("ld.global.cs.u16 %0, [%1];" : "=h"(word.lane[0]) : "l"(at));
    return word;
  } else
#endif
  return *reinterpret_cast<const Word<Bytes>*>(at);
}

#undef STRIDEGEN_LOAD_X4

STRIDEGEN_INLINE void fetch_into_l2([[maybe_unused]] const char* at) {
#ifdef __CUDA_ARCH__
  asm volatile("prefetch.global.L2 [%0];" ::"l"(at));
#endif
}

// For a 32-byte sector that is about to be written only in part. DRAM takes whole sectors,
// and fetching the rest now is much cheaper than when L2 evicts it.
STRIDEGEN_INLINE void prepare_partial_write(const char* at) { fetch_into_l2(at); }

// The same, without the rest of its line. A multiprocessor can ask this only every 6 cycles.
STRIDEGEN_INLINE void prepare_only_sector(const char* at) {
#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ >= 900
  asm volatile("cp.async.bulk.prefetch.L2.global [%0], 16;" ::"l"(reinterpret_cast<u64>(at) & ~15ull));
#else
  prepare_partial_write(at);
#endif
}

template <int Bytes> STRIDEGEN_INLINE void store(char* at, Word<Bytes> word) {
  STRIDEGEN_CHECK_GLOBAL(at, Bytes, true);
  *reinterpret_cast<Word<Bytes>*>(at) = word;
}

// As `store`, and L2 evicts a word of 16 bytes first.
template <int Bytes> STRIDEGEN_INLINE void store_streaming(char* at, Word<Bytes> word) {
#ifdef __CUDA_ARCH__
  if constexpr (Bytes == 16) {
    asm volatile("st.global.cs.v4.u32 [%0], {%1,%2,%3,%4};" ::"l"(at), "r"(word.lane[0]), "r"(word.lane[1]),
                 "r"(word.lane[2]), "r"(word.lane[3]));
  } else
#endif
  store(at, word);
}

template <int Bytes, int Size>
STRIDEGEN_INLINE Word<Bytes> load_shared(const char (&array)[Size], int offset) {
  STRIDEGEN_CHECK_SHARED_READ(array, offset, Bytes);
  return *reinterpret_cast<const Word<Bytes>*>(array + offset);
}

template <int Bytes, int Size>
STRIDEGEN_INLINE void store_shared(char (&array)[Size], int offset, Word<Bytes> word) {
  STRIDEGEN_CHECK_SHARED(array, offset, Bytes);
  *reinterpret_cast<Word<Bytes>*>(array + offset) = word;
}

// How far an address lies past a multiple of Bytes.
template <int Bytes> STRIDEGEN_INLINE int misalignment(const char* at) {
  return int(u32(reinterpret_cast<u64>(at)) % Bytes);
}

// Part k of a word. Once loops are unrolled k is a constant, so words stay in registers.
template <int Size, int Bytes>
STRIDEGEN_INLINE Word<Size> part(const Word<Bytes>& word, int k) {
  Word<Size> result;
  if constexpr (Size < 4) {
    result.lane[0] = word.lane[k * Size / 4] >> (k * Size % 4 * 8);
  } else {
#pragma unroll
    for (int i = 0; i < Size / 4; ++i) result.lane[i] = word.lane[k * Size / 4 + i];
  }
  return result;
}

// Copies part j of `from` over part k of `to`. A small part takes one byte permute.
template <int Size, int ToBytes, int FromBytes>
STRIDEGEN_INLINE void copy_part(Word<ToBytes>& to, int k, const Word<FromBytes>& from, int j) {
  if constexpr (Size < 4) {
    const u32 first = 4 + j * Size % 4;
    const u32 taken = Size == 1 ? first : first * 0x11 + 0x10;
    const u32 place = k * Size % 4 * 4;
    const u32 kept = 0x3210u & ~((Size == 1 ? 0xfu : 0xffu) << place);
    auto& lane = to.lane[k * Size / 4];
    lane = __byte_perm(lane, from.lane[j * Size / 4], kept | taken << place);
  } else {
#pragma unroll
    for (int i = 0; i < Size / 4; ++i) to.lane[k * Size / 4 + i] = from.lane[j * Size / 4 + i];
  }
}

template <typename T, int Bytes> STRIDEGEN_INLINE T item(const Word<Bytes>& word, int k) {
  return bit_cast<T>(part<sizeof(T)>(word, k));
}

template <typename T, int Bytes> STRIDEGEN_INLINE void set_item(Word<Bytes>& word, int k, T value) {
  copy_part<sizeof(T)>(word, k, bit_cast<Word<sizeof(T)>>(value), 0);
}

// One item in every place of a 16-byte word.
template <int Size> STRIDEGEN_INLINE Word<16> splat(Word<Size> one) {
  Word<16> word;
#pragma unroll
  for (int i = 0; i < 4; ++i) {
    if constexpr (Size < 4) word.lane[i] = one.lane[0] * (Size == 1 ? 0x01010101u : 0x00010001u);
    else word.lane[i] = one.lane[i % (Size / 4)];
  }
  return word;
}

// What a copy takes in place of a ScaledCopy when it has no scale or bias.
struct Unscaled {};

// Defined in convert.h, which only kernels that cast include.
template <typename Dst, typename Src> STRIDEGEN_INLINE Dst convert(Src value);
// The same for two items, which become 2 bytes each.
template <typename Dst, typename Src> STRIDEGEN_INLINE Word<4> convert_pair(Word<2 * sizeof(Src)> from);

// Item j of `from` becomes item k of `to`.
template <typename Dst, typename Src, int ToBytes, int FromBytes>
STRIDEGEN_INLINE void transfer(Word<ToBytes>& to, int k, const Word<FromBytes>& from, int j) {
  if constexpr (kSame<Dst, Src>) {
    copy_part<sizeof(Dst)>(to, k, from, j);
  } else {
    set_item(to, k, convert<Dst>(item<Src>(from, j)));
  }
}

template <typename Dst, typename Src, int Bytes>
STRIDEGEN_INLINE auto convert_word(const Word<Bytes>& from) {
  constexpr int kItems = Bytes / sizeof(Src);
  Word<kItems * sizeof(Dst)> to = {};
  if constexpr (sizeof(Dst) == 2 && kItems % 2 == 0 && !kSame<Dst, Src>) {
#pragma unroll
    for (int k = 0; k < kItems / 2; ++k) to.lane[k] = convert_pair<Dst, Src>(part<2 * sizeof(Src)>(from, k)).lane[0];
  } else {
#pragma unroll
    for (int k = 0; k < kItems; ++k) transfer<Dst, Src>(to, k, from, k);
  }
  return to;
}

}  // namespace stridegen
