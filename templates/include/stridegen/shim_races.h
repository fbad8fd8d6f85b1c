// Finds two of a load, a store and an atomic on one byte of shared memory, by two threads, with
// no barrier between them. A shuffle is no barrier: the simulator's lanes meet there, but on a GPU it
// orders no memory.
#pragma once

#include "stridegen/shim.h"

namespace stridegen::shim {

class RaceFinder {
 public:
  static constexpr uint32_t kMaxBytes = 228 << 10;
  static constexpr int kNobody = -1;

  // Also between two blocks, so that nothing needs clearing.
  void block_met() { block_met_ = now_ += kTick; }
  void warp_met(uint32_t warp) { warp_met_[warp] = now_ += kTick; }

  // Only a byte's last thread is kept: another order of the threads leaves another.
  void note(uint32_t thread, uint32_t first, uint32_t bytes, Access access) {
    for (uint32_t i = 0; i < bytes; ++i) stamps_[access][first + i] = now_ + thread;
    latest_[access] = now_;
  }

  // Another thread that has made such an access to `bytes` from `first` on, since they last met.
  int rival(uint32_t thread, uint32_t first, uint32_t bytes, Access access) const {
    if (latest_[access] < block_met_) return kNobody;
    for (uint32_t i = 0; i < bytes; ++i) {
      const uint64_t stamp = stamps_[access][first + i];
      if (stamp < block_met_) continue;
      const uint32_t other = stamp % kTick;
      if (other != thread && (other / 32 != thread / 32 || stamp >= warp_met_[other / 32])) return other;
    }
    return kNobody;
  }

 private:
  // A stamp is a time plus a thread's number.
  static constexpr uint64_t kTick = 1024;
  uint64_t now_ = 0, block_met_ = 0, warp_met_[kTick / 32] = {};
  uint64_t latest_[3] = {}, stamps_[3][kMaxBytes] = {};  // by Access
};

}  // namespace stridegen::shim
