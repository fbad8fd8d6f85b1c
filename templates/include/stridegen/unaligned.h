// Bytes at any address, moved in aligned 16-byte words.
#pragma once

#include "stridegen/base.h"

namespace stridegen {

// Drops the first `shift` bytes, 0 to 15, of `lanes`. Registers cannot be indexed, so
// whole lanes move by selects and the rest by a funnel shift.
template <int Bytes, int Lanes>
STRIDEGEN_INLINE Word<Bytes> drop_bytes(u32 (&lanes)[Lanes], int shift) {
  constexpr int kKept = Bytes / 4;
  static_assert(Lanes >= kKept + 4, "a shift reaches four lanes further");
#pragma unroll
  for (int i = 0; i < kKept + 2; ++i) lanes[i] = shift & 8 ? lanes[i + 2] : lanes[i];
#pragma unroll
  for (int i = 0; i < kKept + 1; ++i) lanes[i] = shift & 4 ? lanes[i + 1] : lanes[i];
  Word<Bytes> result;
#pragma unroll
  for (int i = 0; i < kKept; ++i) result.lane[i] = __funnelshift_r(lanes[i], lanes[i + 1], shift * 8);
  return result;
}

// The 16 bytes that start `shift` bytes into `low` and run on into `high`.
STRIDEGEN_INLINE Word<16> straddle(Word<16> low, Word<16> high, int shift) {
  u32 lanes[] = {low.lane[0],  low.lane[1],  low.lane[2],  low.lane[3],
                 high.lane[0], high.lane[1], high.lane[2], high.lane[3]};
  return drop_bytes<16>(lanes, shift);
}

// The first `split` bytes of `head`, then the rest of `tail`.
STRIDEGEN_INLINE Word<16> splice(Word<16> head, Word<16> tail, int split) {
#pragma unroll
  for (int i = 0; i < 4; ++i) {
    const u32 from_tail = __funnelshift_lc(0u, ~0u, greater(8 * split - 32 * i, 0));
    head.lane[i] = (head.lane[i] & ~from_tail) | (tail.lane[i] & from_tail);
  }
  return head;
}

// Bytes [from, to) of the word at `at`, read one by one; the others are zero.
STRIDEGEN_RARE Word<16> load_bytes(const char* at, int from, int to) {
  u64 low = 0, high = 0;
#pragma unroll 1
  for (int i = greater(from, 0); i < lesser(to, 16); ++i) {
    const u64 byte = u64(load<1>(at + i).lane[0]) << (i % 8 * 8);
    low |= i < 8 ? byte : 0;
    high |= i < 8 ? 0 : byte;
  }
  return {{u32(low), u32(low >> 32), u32(high), u32(high >> 32)}};
}

// One word, or several of 16 bytes, from an aligned address.
template <int Bytes, Hint H> STRIDEGEN_INLINE Word<Bytes> load_words(const char* at) {
  if constexpr (Bytes <= 16) {
    return load<Bytes, H>(at);
  } else {
    Word<Bytes> words;
#pragma unroll
    for (int k = 0; k < Bytes / 16; ++k) copy_part<16>(words, k, load<16, H>(at + 16 * k), 0);
    return words;
  }
}

// Bytes, a multiple of 16, from any address. Call `fetch` on several windows before
// `bytes` on any, so that their loads are in flight together.
template <int Bytes, Hint H = Hint::kNone> struct Window {
  static constexpr int kWords = Bytes / 16 + 1;
  Word<16> words[kWords] = {};
  int shift = 0;

  // Only bytes [from, to) of the window matter. Nothing outside `span` is read.
  template <typename Offset, typename Span>
  STRIDEGEN_INLINE void fetch(const char* src, const Span& span, Offset at, int from, int to) {
    const int skew = misalignment<16>(src + at);
    if (at - skew >= span.begin && at - skew + 16 * kWords <= span.end) {
      shift = skew;
#pragma unroll
      for (int k = 0; k < kWords; ++k) {
        if (16 * k < to + skew && from + skew < 16 * k + 16) words[k] = load<16, H>(src + (at - skew) + 16 * k);
      }
    } else {
      shift = 0;
#pragma unroll
      for (int k = 0; k < kWords - 1; ++k) words[k] = load_bytes(src + at + 16 * k, from - 16 * k, to - 16 * k);
    }
  }

  STRIDEGEN_INLINE Word<Bytes> bytes() const {
    u32 lanes[4 * kWords];
#pragma unroll
    for (int i = 0; i < 4 * kWords; ++i) lanes[i] = words[i / 4].lane[i % 4];
    return drop_bytes<Bytes>(lanes, shift);
  }
};

// Completes a word whose bytes from `split` to `bytes` come from the row at `next_row`.
// Another lane has just loaded the start of that row, so there is little to wait for.
template <typename Offset, typename Span>
STRIDEGEN_INLINE Word<16> continue_word(Word<16> head, int split, int bytes, const char* src,
                                        const Span& span, Offset next_row) {
  Window<16> tail;
  tail.fetch(src, span, next_row - split, split, bytes);
  return splice(head, tail.bytes(), split);
}

// Fewer than 16 bytes, at any address: up to a 4-byte boundary, whole lanes, then the rest.
STRIDEGEN_INLINE void store_fragment_inline(char* at, Word<16> word, int bytes) {
  int done = misalignment<2>(at);
  if (done) store(at, part<1>(word, 0));
  if (misalignment<4>(at + done) && bytes >= done + 2) {
    store(at + done, Word<2>{{u16(word.lane[0] >> 8 * done)}});
    done += 2;
  }
  at += done;
  bytes -= done;
  u32 last = __funnelshift_r(word.lane[0], word.lane[1], 8 * done);
#pragma unroll
  for (int i = 0; i < 3; ++i) {
    if (bytes < 4 * i + 4) continue;
    store(at + 4 * i, Word<4>{{last}});
    last = __funnelshift_r(word.lane[i + 1], i < 2 ? word.lane[(i + 2) % 4] : 0, 8 * done);
  }
  if (bytes & 2) store(at + (bytes & 12), Word<2>{{u16(last)}});
  if (bytes & 1) store(at + (bytes & 14), Word<1>{{u8(last >> 8 * (bytes & 2))}});
}

// A call keeps kernels short, but waits for every load that the thread has in flight.
STRIDEGEN_RARE void store_fragment(char* at, Word<16> word, int bytes) { store_fragment_inline(at, word, bytes); }

// Stores the first `bytes` of a word, if any. They lie within one aligned word.
template <int Bytes> STRIDEGEN_INLINE void store_some(char* at, Word<Bytes> word, int bytes) {
  if (bytes == Bytes) {
    store(at, word);
  } else if (bytes > 0) {
    Word<16> wide = {};
    copy_part<Bytes>(wide, 0, word, 0);
    store_fragment(at, wide, bytes);
  }
}

// The part of a run of `run_bytes` that falls in the Bytes starting at `begin`.
template <typename Offset> struct Piece {
  Offset first;  // in bytes from the start of the run
  int bytes;     // 0 if there is none
};

template <int Bytes, typename Offset>
STRIDEGEN_INLINE Piece<Offset> clip_to_run(Offset begin, Offset run_bytes) {
  const Offset first = greater(begin, Offset(0));
  const Offset last = lesser(Offset(begin + Bytes), run_bytes);
  return first < last ? Piece<Offset>{first, int(last - first)} : Piece<Offset>{0, 0};
}

// The part of the run at `run` that falls in the `slot`th aligned word that it touches.
template <int Bytes, typename Count, typename Offset>
STRIDEGEN_INLINE Piece<Offset> piece_of_run(const char* run, Count slot, Offset run_bytes) {
  return clip_to_run<Bytes>(Offset(Offset(slot) * Bytes - misalignment<Bytes>(run)), run_bytes);
}

// Prepares the sector of a piece if its run starts or ends inside that sector.
template <typename Offset>
STRIDEGEN_INLINE void prepare_run_edge(const char* run, Piece<Offset> piece, Offset run_bytes, bool spares_line = false) {
  const bool opens = piece.first == 0 && misalignment<32>(run);
  const bool closes = piece.first + piece.bytes == run_bytes && misalignment<32>(run + run_bytes);
  if (piece.bytes == 0 || !(opens || closes)) return;
  if (spares_line) prepare_only_sector(run + piece.first);
  else prepare_partial_write(run + piece.first);
}

}  // namespace stridegen
