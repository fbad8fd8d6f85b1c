// The launches of one call. A planner returns false, having launched nothing, if the
// kernel that it needs was not built.
#pragma once

#include <cstring>

#include "kernels.h"
#include "status.h"

namespace stridegen::host {

// The built variant of a strategy that is nearest to the one Python would compile: that
// rank, or else the lowest that holds `axes`; that offset width, or else a wider one.
template <typename Strategy, typename... Fields>
Kernel nearest(Int usual_rank, Int axes, Int bits, Fields... fields) {
  for (; bits <= 64; bits *= 2) {
    if (const Kernel usual = Strategy::find(fields..., std::max(usual_rank, axes), bits)) return usual;
    for (Int rank = std::max<Int>(axes, 1); rank <= kHighestBuiltRank; ++rank) {
      if (const Kernel other = Strategy::find(fields..., rank, bits)) return other;
    }
  }
  return {};
}

class Program {
 public:
  explicit Program(Stream stream) : stream_(stream) {}

  // The first failure, after which nothing more is launched.
  const Status& status() const { return status_; }
  // Of the current device.
  Int multiprocessors();

  // `fill` sets the fields of whichever struct the kernel takes. Returns true.
  template <typename Strategy, typename Fill>
  bool launch(const Kernel& kernel, Int blocks, std::initializer_list<Int> addresses, Fill fill) {
    if (is_rehearsal_ || !status_.ok()) return true;
    Strategy::with_params(kernel, [&](auto params) {
      std::memset(&params, 0, sizeof(params));  // its padding too
      fill(params);
      enqueue(kernel, blocks, addresses, &params);
    });
    return true;
  }

  // Runs a plan of several launches only if all of its kernels were built.
  template <typename Plan> bool all_or_none(Plan plan) {
    if (is_rehearsal_) return plan();
    is_rehearsal_ = true;
    const bool is_complete = plan();
    is_rehearsal_ = false;
    return is_complete && plan();
  }

 private:
  void enqueue(const Kernel& kernel, Int blocks, std::initializer_list<Int> addresses, void* params);

  Stream stream_;
  Status status_;
  bool is_rehearsal_ = false;
};

}  // namespace stridegen::host
