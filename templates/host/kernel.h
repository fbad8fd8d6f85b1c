// A kernel as the host sees it: the key that finds it, and the bytes of its parameters.
#pragma once

#include <array>
#include <cstring>

#include "status.h"

namespace stridegen::host {

// The address of a spec's kName, then its fields as numbers.
using Key = std::array<Int, 12>;

template <typename T> Int key_part(T field) { return Int(field); }
template <typename T> Int key_part(std::optional<T> field) { return field ? Int(*field) : -1; }
template <typename... Fields> Key key_of(const char* name, Fields... fields) {
  return {Int(reinterpret_cast<std::intptr_t>(name)), key_part(fields)...};
}

// Writes a record as the struct that a kernel of this rank and offset width declares.
class Packer {
 public:
  static constexpr Int kMostBytes = 32764;  // that a launch takes

  Packer(char* bytes, Int rank, Int offset_bits) : bytes_(bytes), rank_(rank), wide_(offset_bits / 8) {}

  Int size() const { return size_; }

  // The choice of offset width has made sure that each value fits.
  void u32(Int value) { put(value, 4); }
  void i32(Int value) { put(value, 4); }
  void count(Int value) { put(value, wide_); }
  void offset(Int value) { put(value, wide_); }
  void divisor32(Int value) { put_divisor(value, 4); }
  void divisor(Int value) { put_divisor(value, wide_); }

  template <typename Record> void record(const Record& fields) {
    align(Record::kIsWide ? wide_ : 4);
    fields.pack(*this);
    align(Record::kIsWide ? wide_ : 4);
  }

  // With room for the kernel's rank, and at least `least` items.
  template <typename Record> void records(const List<Record>& items, Int least) {
    align(Record::kIsWide ? wide_ : 4);
    const Int start = size_, written = max(items.size(), 1);
    if (items.empty()) record(Record{});
    for (const Record& item : items) record(item);
    skip((max(rank_, least) - written) * (size_ - start) / written);
  }

 private:
  void skip(Int bytes) {
    std::memset(bytes_ + size_, 0, bytes);
    size_ += bytes;
  }
  void align(Int bytes) {
    std::memset(bytes_ + size_, 0, 8);
    size_ += -size_ & (bytes - 1);
  }
  void put(Int value, Int bytes) {
    align(bytes);
    std::memcpy(bytes_ + size_, &value, sizeof(value));  // little-endian; what follows overwrites the rest
    size_ += bytes;
  }

  // For the round-up method of Granlund and Montgomery: 2^(bits + shift) / value + 1 - 2^bits.
  void put_divisor(Int value, Int bytes) {
    const Int shift = bit_length(value - 1);
    const std::uint64_t divisor = value;
    std::uint64_t rest = (std::uint64_t(1) << shift) - divisor, quotient = 0;
    if (bytes == 4) quotient = (rest << 32) / divisor;
    for (Int bit = 0; bytes == 8 && bit < 64; ++bit) {  // long division, as C++ has no 128-bit integer
      rest *= 2;
      quotient = 2 * quotient + (rest >= divisor);
      if (rest >= divisor) rest -= divisor;
    }
    put(value, bytes);
    put(Int(quotient + 1), bytes);
    put(shift, 4);
    align(bytes);
  }

  char* bytes_;
  Int rank_, wide_, size_ = 0;
};

}  // namespace stridegen::host
