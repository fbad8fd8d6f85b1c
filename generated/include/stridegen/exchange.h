// Writes out a warp's results as whole, aligned, coalesced 16-byte words.
#pragma once

#include "stridegen/unaligned.h"

namespace stridegen {

constexpr u32 kWholeWarp = 0xffffffffu;

// Up to Bytes that one thread has to write, at any address.
template <int Bytes, typename Offset> struct Output {
  static constexpr int kWords = Bytes / 16;
  Word<Bytes> data;
  Offset at;
  int bytes;
  bool skips_first_word = false;

  // Moves the start back to an aligned address. The bytes in front come from the previous
  // lane if its output ends here; where no lane adjoins, the odd ends are stored at once.
  STRIDEGEN_INLINE void align(char* dst) {
    const int skew = bytes > 0 ? misalignment<16>(dst + at) : 0;
    if (!__ballot_sync(kWholeWarp, skew != 0)) return;
    const u32 lane = threadIdx.x % 32;
    const Word<16> last = part<16>(data, kWords - 1);
    const Offset previous_end = __shfl_up_sync(kWholeWarp, at + Bytes, 1);
    const u32 full_lanes = __ballot_sync(kWholeWarp, bytes == Bytes);
    const bool joins = (full_lanes << 1 >> lane & 1) && previous_end == at && bytes > 0;
    const bool next_joins = __ballot_sync(kWholeWarp, joins) >> 1 >> lane & 1;
    u32 lanes[4 * kWords + 4];
#pragma unroll
    for (int i = 0; i < 4; ++i) lanes[i] = __shfl_up_sync(kWholeWarp, last.lane[i], 1);
    if (skew == 0) return;

    skips_first_word = !joins;
    if (!joins) store_fragment(dst + at, part<16>(data, 0), lesser(16 - skew, bytes));
    at -= skew;
    bytes += skew;
    if (!next_joins && bytes > Bytes) {
      store_fragment(dst + at + Bytes, straddle(last, last, 16 - skew), bytes - Bytes);
    }
#pragma unroll
    for (int i = 0; i < 4 * kWords; ++i) lanes[4 + i] = data.lane[i];
    data = drop_bytes<Bytes>(lanes, 16 - skew);
  }

  // For outputs of one word, which are coalesced as they are. The whole warp calls it.
  STRIDEGEN_INLINE void write(char* dst) {
    align(dst);
    if (!skips_first_word) store_some(dst + at, data, lesser(bytes, 16));
  }

  // For longer outputs: `buffer` deals their words out so that adjacent lanes store
  // adjacent words. It holds Bytes for each thread. The whole warp calls it.
  template <int Size> STRIDEGEN_INLINE void write(char* dst, char (&buffer)[Size]) {
    align(dst);
    const int lane = threadIdx.x % 32, warp_words = (threadIdx.x - lane) * kWords;
    // With an even word count, lanes would otherwise meet in the same banks.
    const auto slot = [=](int word) { return 16 * (warp_words + (kWords % 2 ? word : word ^ (word / 8 % 8))); };
#pragma unroll
    for (int k = 0; k < kWords; ++k) store_shared(buffer, slot(lane * kWords + k), part<16>(data, k));
    __syncwarp();
#pragma unroll
    for (int k = 0; k < kWords; ++k) {
      const int word = 32 * k + lane, owner = word / kWords, within = 16 * (word % kWords);
      const Offset owner_at = __shfl_sync(kWholeWarp, at, owner);
      const int owner_state = __shfl_sync(kWholeWarp, 2 * bytes + skips_first_word, owner);
      const int left = within == 0 && owner_state % 2 ? 0 : owner_state / 2 - within;
      store_some(dst + owner_at + within, load_shared<16>(buffer, slot(word)), lesser(left, 16));
    }
    __syncwarp();
  }
};

}  // namespace stridegen
