// What the dispatcher knows of a kernel, and the keys that it switches on.
#pragma once

#include "constants.h"

namespace stridegen::host {

// The ops that share kernels, and so are built or left out together.
enum class Family { kCopy, kFill, kGather, kScatter };
// From interleaved channels to the same, to planes, or back from planes.
enum class Form { kPick, kSplit, kMerge };
// Which sides of a transpose have rows that start at 16-byte boundaries.
enum class Aligned { kBoth, kDst, kNeither };

struct Kernel {
  const void* function = nullptr;  // null if it was not built
  Int threads = 0, per_thread = 0;
  Int rank = 0, offset_bits = 0;

  explicit operator bool() const { return function != nullptr; }
  Int per_block() const { return threads * per_thread; }
};

// Small values, packed in equal shares of 64 bits. If one is too large, no case matches.
template <typename... Fields> constexpr std::uint64_t key(Fields... fields) {
  constexpr int kBits = 64 / sizeof...(Fields);
  constexpr Int kBias = Int(1) << (kBits - 1);
  const Int values[] = {Int(fields)...};
  std::uint64_t packed = 0;
  for (const Int value : values) {
    if (value <= -kBias || value >= kBias) return 0;
    packed = packed << kBits | std::uint64_t(value + kBias);
  }
  return packed;
}

}  // namespace stridegen::host
