// Finds a read and a write of one byte of shared memory, by two threads, with no barrier
// between them. A shuffle is no barrier: the simulator's lanes meet there, but on a GPU it
// orders no memory.
#pragma once

#include <stdint.h>

namespace stridegen::shim {

class RaceFinder {
 public:
  static constexpr uint32_t kMaxBytes = 64 << 10;
  static constexpr int kNobody = -1;

  // Also between two blocks, so that nothing needs clearing.
  void block_met() { block_met_ = now_ += kTick; }
  void warp_met(uint32_t warp) { warp_met_[warp] = now_ += kTick; }

  // Notes an access to `bytes` from `first` on, and returns a thread that it races with.
  // Only a byte's last reader is kept: another order of the threads leaves another.
  int rival(uint32_t thread, uint32_t first, uint32_t bytes, bool is_write) {
    uint64_t* own = (is_write ? written_ : read_) + first;
    const uint64_t* opposed = (is_write ? read_ : written_) + first;
    const uint64_t stamp = now_ + thread, settled = block_met_;
    for (uint32_t i = 0; i < bytes; ++i) {
      own[i] = stamp;
      if (opposed[i] < settled) continue;
      const uint32_t other = opposed[i] % kTick;
      if (other != thread && (other / 32 != thread / 32 || opposed[i] >= warp_met_[other / 32])) return other;
    }
    return kNobody;
  }

 private:
  // A stamp is a time plus a thread's number.
  static constexpr uint64_t kTick = 1024;
  uint64_t now_ = 0, block_met_ = 0, warp_met_[kTick / 32] = {};
  uint64_t read_[kMaxBytes] = {}, written_[kMaxBytes] = {};
};

}  // namespace stridegen::shim
