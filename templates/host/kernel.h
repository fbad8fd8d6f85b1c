// A kernel as the host sees it: the key that finds it, and the bytes of its parameters.
#pragma once

#include <array>
#include <vector>

#include "status.h"

namespace stridegen::host {

// A thread keeps the blocks that it frees. malloc would give them back to the system on every call.
struct Block {
  Block(Int least = 0) : bytes(least ? Int(1) << bit_length(least - 1) : 0) {
    if (least && spares().empty()) data.reset(new char[bytes]);
    else if (least) data = std::move(spares().back()), spares().pop_back();
  }
  Block(Block&&) = default;
  Block& operator=(Block&&) = default;
  ~Block() { data && bytes <= 32 << 20 ? spares().push_back(std::move(data)) : void(); }
  std::vector<std::unique_ptr<char[]>>& spares() const {
    thread_local std::vector<std::unique_ptr<char[]>> by_size[64];
    return by_size[bit_length(bytes)];
  }

  Int bytes;
  std::unique_ptr<char[]> data;
};

// The address of a spec's kName, then its fields as numbers.
using Key = std::array<Int, 16>;

template <typename T> Int key_part(T field) { return Int(field); }
template <typename T> Int key_part(std::optional<T> field) { return field ? Int(*field) : -1; }
template <typename... Fields> Key key_of(const char* name, Fields... fields) {
  return {Int(reinterpret_cast<std::intptr_t>(name)), key_part(fields)...};
}

// Writes a record as the struct that a kernel of this rank and offset width declares.
class Packer {
 public:
  static constexpr Int kMostBytes = 32764;  // that a launch takes
  static constexpr Int kAsOffsets = 0;      // for a record's kAlignedTo

  Packer(char* bytes, Int rank, Int offset_bits) : bytes_(bytes), rank_(rank), wide_(offset_bits / 8) {}

  Int size() const { return size_; }
  Int rank() const { return rank_; }

  // The choice of offset width has made sure that each value fits.
  void u32(Int value) { put(value, 4); }
  void i32(Int value) { put(value, 4); }
  void count(Int value) { put(value, wide_); }
  void offset(Int value) { put(value, wide_); }
  void divisor32(Int value) { put_divisor(max(value, 1), 4); }
  void divisor(Int value) { put_divisor(max(value, 1), wide_); }
  void f64(double value) { put(0, 8), std::memcpy(bytes_ + size_ - 8, &value, 8); }
  void pattern(const List<Int>& item) {
    for (Int lane = 0; lane < 4; ++lane) put(0, 4);
    for (Int at = 0; at < 16 && !item.empty(); ++at) bytes_[size_ - 16 + at] = char(item[at & (item.size() - 1)]);
  }
  template <typename Pointer> void address(const Pointer& pointer) {
    put(pointer.offset, 8);
    relocations.append({size_ - 8, pointer.slot, pointer.offset});
  }

  template <typename Record> void record(const Record& fields) {
    align(Record::kAlignedTo == kAsOffsets ? wide_ : Record::kAlignedTo);
    fields.pack(*this);
    align(Record::kAlignedTo == kAsOffsets ? wide_ : Record::kAlignedTo);
  }

  // The room that is left over is zeros. Writing a blank item finds how much that is.
  template <typename T, bool kGrows, typename Write> void array(const List<T, kGrows>& items, Int room, Write write) {
    assert(items.size() <= room);
    for (const T& item : items) write(item);
    const Int filled = size_, kept = relocations.size();
    Int blanks = room - items.size();
    if (items.empty()) write(T{}), --blanks;
    const Int aligned = size_;
    if (blanks) write(T{}), size_ += (blanks - 1) * (size_ - aligned);
    std::memset(bytes_ + filled, 0, size_ - filled + 4);
    while (relocations.size() > kept) relocations.pop(-1);
  }

  struct Relocation { Int at, slot, offset; };  // a place that takes an address at the launch
  Many<Relocation> relocations;

 private:
  void align(Int bytes) { size_ += -size_ & (bytes - 1); }
  // Little-endian. A narrow value is followed by zeros, which any padding keeps.
  void put(std::uint64_t value, Int bytes) {
    const Int at = size_ + (-size_ & (bytes - 1));
    value = bytes == 4 ? std::uint32_t(value) : value;
    std::memcpy(bytes_ + at, &value, sizeof(value));
    size_ = at + bytes;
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
