// Runs a grid on the CPU, a block at a time. A thread runs until it has to wait, so a
// missing barrier shows as a wrong result in at least one thread order.
#pragma once

#include <math.h>
#include <stdarg.h>
#include <stdio.h>

#include <initializer_list>

#include "stridegen/shim.h"
#include "stridegen/shim_fiber.h"
#include "stridegen/shim_races.h"
#include "stridegen/shim_regions.h"

namespace stridegen::shim {

enum class Order : int32_t { kForward, kReversed, kShuffled };

// Calls one kernel for the current thread, after setting `machine`.
using Entry = void (*)(Machine* running, char* const* pointers, const void* params);

struct Grid {
  Entry entry;
  char* const* pointers;
  const void* params;
  const Region* regions;
  uint32_t region_count, blocks, threads;
  Order order;
  int32_t pool_bytes;
};

// There is one, and its callers take turns.
class Simulator final : public Machine {
 public:
  static Simulator& instance() {
    static Simulator simulator;
    return simulator;
  }

  // Returns null, or the rule that the kernel broke.
  const char* run(const Grid& grid) {
    grid_ = grid;
    regions_ = {grid.regions, grid.region_count};
    fault_[0] = '\0';
    if (grid.threads == 0 || grid.threads > kMaxThreads) return "a block holds 1 to 1024 threads";
    block_dim = {grid.threads, 1, 1};
    grid_dim = {grid.blocks, 1, 1};
    random_state_ = 1;
    for (uint32_t i = 0; i < grid.blocks && !fault_[0]; ++i) {
      block = {grid.order == Order::kForward ? i : grid.blocks - 1 - i, 0, 0};
      run_block();
      poison_shared();
    }
    if (!fault_[0]) return nullptr;
    for (Fiber& fiber : fibers_) fiber.forget_frames();
    return fault_;
  }

  void check_global(const void* address, int bytes, bool is_write) override {
    const uint64_t at = reinterpret_cast<uint64_t>(address);
    const char* access = is_write ? "write" : "read";
    if (at & (bytes - 1)) trap("misaligned %d-byte %s, %d bytes past a boundary", bytes, access, int(at % bytes));
    if (regions_.allow(at, bytes, is_write)) return;
    const Region& nearest = regions_.nearest(at);
    trap("stray %d-byte %s at byte %lld of a%s array that spans %llu bytes", bytes, access,
         (long long)(at - nearest.begin), nearest.writable ? "n" : " read-only",
         (unsigned long long)(nearest.end - nearest.begin));
  }

  void check_shared(const void* array, int size, int offset, int bytes, Access access) override {
    if (size == kPoolSize) size = grid_.pool_bytes;
    if (offset < 0 || offset > size - bytes) {
      trap("stray %d-byte access at byte %d of a shared array of %d bytes", bytes, offset, size);
    }
    if ((reinterpret_cast<uint64_t>(array) + offset) & (bytes - 1)) {
      trap("misaligned %d-byte access at byte %d of a shared array", bytes, offset);
    }
    const uint32_t start = start_of_shared(array, size);
    if (start + size > RaceFinder::kMaxBytes) return;
    for (const Access earlier : {kLoad, kStore, kAtomic}) {
      const int rival = earlier == access ? RaceFinder::kNobody : races_.rival(thread.x, start + offset, bytes, earlier);
      if (rival == RaceFinder::kNobody) continue;
      trap("%s byte %d of a shared array, with no barrier since thread %d %s there", access == kLoad ? "reads" : "writes",
           offset, rival, earlier == kLoad ? "read" : "wrote");
    }
    races_.note(thread.x, start + offset, bytes, access);
  }

  void bad_subscript(const void* site) override {
    struct Site { const char* file; uint32_t line; };  // how UBSan's description of a check begins
    const Site& at = *static_cast<const Site*>(site);
    const char* slash = strrchr(at.file, '/');
    trap("an access outside its array, at %s:%u", slash ? slash + 1 : at.file, at.line);
  }

  bool is_global(const void* address) override { return regions_.allow(reinterpret_cast<uint64_t>(address), 1, false); }

  void stop_grid() override { trap("the kernel called __trap"); }
  void sync_block() override { pause(State::kAtBarrier); }
  void sync_warp(unsigned mask) override {
    warp_syncs_ = true;
    exchange(mask, 0);
  }
  void let_other_lanes_run() override { pause(State::kReady); }

  const uint64_t* exchange(unsigned mask, uint64_t offer) override {
    if (mask != ~0u) trap("warp mask %#x: only whole warps are simulated", mask);
    offers_[thread.x % 32] = offer;
    pause(State::kAtExchange);
    return exchanged_;
  }

  float widen_f16(uint16_t bits) override {
    const int exponent = bits >> 10 & 31, fraction = bits & 1023;
    const float size = exponent == 31  ? (fraction ? NAN : INFINITY)
                       : exponent == 0 ? ldexpf(fraction, -24)
                                       : ldexpf(fraction + 1024, exponent - 25);
    return bits >> 15 ? -size : size;
  }

  uint16_t round_to_f16(double value) override {
    if (value != value) return 0x7fff;
    const int sign = signbit(value) ? 0x8000 : 0;
    const double size = fabs(value);
    if (size >= 65520) return sign | 0x7c00;
    const int exponent = size < 0x1p-14 ? -14 : ilogb(size);
    // A fraction that rounds up to 2048 carries into the exponent, as it should.
    return sign | (((exponent + 14) << 10) + int(nearbyint(ldexp(size, 10 - exponent))));
  }

 private:
  static constexpr uint32_t kMaxThreads = 1024, kMaxSharedArrays = 16;
  enum class State { kReady, kAtExchange, kAtBarrier, kDone };

  static void thread_body() {
    Simulator& self = instance();
    self.grid_.entry(&self, self.grid_.pointers, self.grid_.params);
    self.pause(State::kDone);
  }

  void pause(State state) {
    states_[thread.x] = state;
    fibers_[thread.x].switch_to(scheduler_);
  }

  __attribute__((format(printf, 2, 3))) void trap(const char* format, ...) {
    const int used = snprintf(fault_, sizeof(fault_), "block %u, thread %u: ", block.x, thread.x);
    va_list values;
    va_start(values, format);
    vsnprintf(fault_ + used, sizeof(fault_) - used, format, values);
    va_end(values);
    pause(State::kDone);
  }

  // Fills `turns` with 0 to count - 1, in the grid's order.
  void deal(uint32_t* turns, uint32_t count) {
    for (uint32_t i = 0; i < count; ++i) {
      turns[i] = grid_.order == Order::kForward ? i : count - 1 - i;
      if (grid_.order != Order::kShuffled) continue;
      random_state_ = random_state_ * 6364136223846793005u + 1442695040888963407u;
      turns[i] = replace(&turns[(random_state_ >> 33) % (i + 1)], turns[i]);
    }
  }

  // Moves the threads of [first, first + count) that are in `state` on, and counts them.
  uint32_t release(uint32_t first, uint32_t count, State state) {
    uint32_t released = 0;
    for (uint32_t t = first; t < first + count; ++t) {
      if (states_[t] == state) states_[t] = State::kReady, ++released;
    }
    return released;
  }

  void run_block() {
    for (uint32_t t = 0; t < grid_.threads; ++t) {
      fibers_[t].start(thread_body, t);
      states_[t] = State::kReady;
    }
    const uint32_t warps = (grid_.threads + 31) / 32;
    do {
      races_.block_met();
      uint32_t turns[kMaxThreads / 32];
      deal(turns, warps);
      for (uint32_t i = 0; i < warps && !fault_[0]; ++i) run_warp(32 * turns[i]);
    } while (!fault_[0] && release(0, grid_.threads, State::kAtBarrier));
  }

  // Where an array would start if those that this block has used lay end to end.
  uint32_t start_of_shared(const void* array, int size) {
    uint32_t start = 0;
    for (uint32_t i = 0; i < shared_count_; start += shared_[i++].size) {
      if (shared_[i].array == array) return start;
    }
    if (shared_count_ == kMaxSharedArrays) return RaceFinder::kMaxBytes;
    shared_[shared_count_++] = {const_cast<void*>(array), size};
    return start;
  }

  // Otherwise a read that comes too early could find the right value, left by an earlier run.
  void poison_shared() {
    for (; shared_count_; --shared_count_) memset(shared_[shared_count_ - 1].array, 0xCD, shared_[shared_count_ - 1].size);
  }

  // Until each of its threads is done or at the block's barrier.
  void run_warp(uint32_t first) {
    const uint32_t lanes = grid_.threads - first < 32 ? grid_.threads - first : 32;
    for (;;) {
      uint32_t turns[32], in_state[4] = {};
      deal(turns, lanes);
      warp_syncs_ = false;
      for (uint32_t i = 0; i < lanes; ++i) {
        thread = {first + turns[i], 0, 0};
        if (states_[thread.x] == State::kReady) scheduler_.switch_to(fibers_[thread.x]);
        if (fault_[0]) return;
        ++in_state[int(states_[thread.x])];
      }
      if (in_state[int(State::kReady)]) continue;
      if (!in_state[int(State::kAtExchange)]) return;
      if (release(first, lanes, State::kAtExchange) != lanes) {
        snprintf(fault_, sizeof(fault_), "block %u, warp %u: only some lanes reached a warp-wide call", block.x, first / 32);
        return;
      }
      if (warp_syncs_) races_.warp_met(first / 32);
      memcpy(exchanged_, offers_, sizeof(offers_));
      memset(offers_, 0, sizeof(offers_));
    }
  }

  Grid grid_{};
  Regions regions_;
  Context scheduler_;
  Fiber fibers_[kMaxThreads];
  State states_[kMaxThreads];
  uint64_t offers_[32] = {}, exchanged_[32] = {};
  struct { void* array; int size; } shared_[kMaxSharedArrays];  // that this block has used
  uint32_t shared_count_ = 0;
  RaceFinder races_;
  bool warp_syncs_ = false;  // whether the running warp waits at __syncwarp
  uint64_t random_state_ = 1;
  char fault_[256] = {};
};

}  // namespace stridegen::shim
