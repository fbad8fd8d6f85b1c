// UB: its division into buffers, its bytes, and which of them hold a defined value.
#pragma once

#include <cstdlib>
#include <new>
#include <vector>

#include "races.h"

namespace ascend_model {

constexpr const char* name_of(Position position) {
  constexpr const char* kNames[] = {"VECIN", "VECOUT", "VECCALC"};
  return kNames[int(position)];
}

struct Buffer {
  char name[32];
  Position position;
  uint64_t start, bytes;  // within UB
  bool in_use;            // false while a queue holds it free
  uint64_t touched;       // bytes, from its start, whose shadow may not be blank
};

// A range of one buffer that an operation has been cleared to use. Offsets given to its
// methods count from the start of the range.
class Operand {
 public:
  Operand(const Buffer& buffer, uint64_t offset, uint8_t* data, uint8_t* defined,
          Cell* cells, RaceDetector& races)
      : buffer_(buffer), offset_(offset), data_(data), defined_(defined), cells_(cells),
        races_(races) {}

  const Buffer& buffer() const { return buffer_; }

  // For bytes whose value matters: those bound for GM, or steering the kernel.
  const uint8_t* read(uint64_t at, uint64_t bytes) const {
    touch(at, bytes, Access::kRead);
    if (const void* hole = memchr(defined_ + at, 0, bytes))
      trap(Rule::kUndefinedData,
           "uses byte %" PRIu64 " of %s, which was never written or is filler",
           offset_ + (static_cast<const uint8_t*>(hole) - defined_), buffer_.name);
    return data_ + at;
  }

  // Returns the bytes, for the caller to fill.
  uint8_t* write(uint64_t at, uint64_t bytes) const {
    touch(at, bytes, Access::kWrite);
    memset(defined_ + at, 1, bytes);
    return data_ + at;
  }

  void fill(uint64_t at, uint64_t bytes, const void* element, uint64_t size) const {
    uint8_t* to = write(at, bytes);
    for (uint64_t i = 0; i < bytes; i += size) memcpy(to + i, element, size);
  }

  void write_filler(uint64_t at, uint64_t bytes) const {
    touch(at, bytes, Access::kWrite);
    memset(defined_ + at, 0, bytes);
  }

  // Undefined bytes may move within UB, and stay undefined.
  void copy_from(uint64_t at, const Operand& src, uint64_t from, uint64_t bytes) const {
    src.touch(from, bytes, Access::kRead);
    touch(at, bytes, Access::kWrite);
    memcpy(data_ + at, src.data_ + from, bytes);
    memcpy(defined_ + at, src.defined_ + from, bytes);
  }

 private:
  void touch(uint64_t at, uint64_t bytes, Access access) const {
    races_.touch(cells_ + at, bytes, access, {buffer_.name, offset_ + at});
  }

  const Buffer& buffer_;
  uint64_t offset_;
  uint8_t *data_, *defined_;
  Cell* cells_;
  RaceDetector& races_;
};

class UnifiedBuffer {
 public:
  UnifiedBuffer(uint64_t capacity, RaceDetector& races)
      : capacity_(capacity), races_(races) {}
  UnifiedBuffer(const UnifiedBuffer&) = delete;
  ~UnifiedBuffer() { free(cells_); }

  int32_t add_buffer(Position position, uint32_t length) {
    if (length == 0) trap(Rule::kCapacity, "the length is 0 but must be positive");
    if (buffers_.size() == kMaxBuffers)
      trap(Rule::kCapacity, "this is buffer %zu, but a kernel may have %zu",
           kMaxBuffers + 1, kMaxBuffers);
    Buffer buffer{{}, position, used_, round_up(length, kBlockBytes), true, 0};
    used_ += buffer.bytes;
    if (used_ > peak_) peak_ = used_;
    check_capacity();
    if (!cells_) map_storage();
    snprintf(buffer.name, sizeof buffer.name, "UB buffer %d (%s)", int(buffers_.size()),
             name_of(position));
    buffers_.push_back(buffer);
    return first_handle_ + buffers_.size() - 1;
  }

  void reserve_simt_cache() {
    uses_simt_ = true;
    check_capacity();
  }

  // Ends the life of every buffer. Handles are never reused, so old ones stay dead.
  void clear() {
    for (const Buffer& buffer : buffers_) {
      memset(cells_ + buffer.start, 0, buffer.touched * sizeof(Cell));
      memset(defined_ + buffer.start, 0, buffer.touched);
    }
    first_handle_ += buffers_.size();
    buffers_.clear();
    used_ = 0;
  }

  Buffer* find(int32_t handle) {
    const size_t index = size_t(handle) - first_handle_;
    return index < buffers_.size() ? &buffers_[index] : nullptr;
  }

  // `role` names the operand in a message.
  Buffer& live_buffer(const char* role, Local at) {
    Buffer* buffer = find(at.buffer);
    if (!buffer)
      trap(Rule::kBounds, "%s has no buffer: it was never allocated, or its TPipe is gone",
           role);
    if (!buffer->in_use)
      trap(Rule::kBounds, "%s lies in %s, which is free; use it only between AllocTensor "
           "and FreeTensor", role, buffer->name);
    return *buffer;
  }

  Operand operand(const char* role, Local at, uint64_t bytes) {
    Buffer& buffer = live_buffer(role, at);
    if (at.offset + bytes > buffer.bytes)
      trap(Rule::kBounds,
           "%s covers bytes %" PRIu64 "..%" PRIu64 " of %s, which has %" PRIu64 " bytes",
           role, at.offset, at.offset + bytes - 1, buffer.name, buffer.bytes);
    if (at.offset + bytes > buffer.touched) buffer.touched = at.offset + bytes;
    const uint64_t start = buffer.start + at.offset;
    return {buffer, at.offset, data_ + start, defined_ + start, cells_ + start, races_};
  }

  Operand aligned_operand(const char* role, Local at, uint64_t bytes) {
    if (at.offset % kBlockBytes != 0)
      trap(Rule::kAlignment,
           "%s starts at byte %" PRIu64 " of %s but must start on a multiple of 32 bytes",
           role, at.offset, live_buffer(role, at).name);
    return operand(role, at, bytes);
  }

  uintptr_t address_of(Local at) {
    return uintptr_t(data_) + live_buffer("the tensor", at).start + at.offset;
  }

  bool holds(uintptr_t address) const {
    return data_ && address - uintptr_t(data_) < capacity_;
  }

  // Where an address that UB holds lies: in the last buffer that starts at or before it.
  Local locate(uintptr_t address) const {
    const uint64_t offset = address - uintptr_t(data_);
    for (size_t i = buffers_.size(); i-- > 0;)
      if (buffers_[i].start <= offset)
        return {int32_t(first_handle_ + i), offset - buffers_[i].start};
    return {};
  }

 private:
  static constexpr size_t kMaxBuffers = 64;
  static constexpr uint64_t kSimtCapacity = 216 << 10;

  void check_capacity() const {
    const bool shrunk = uses_simt_ && kSimtCapacity < capacity_;
    const uint64_t limit = shrunk ? kSimtCapacity : capacity_;
    if (peak_ > limit)
      trap(Rule::kCapacity, "the buffers take %" PRIu64 " bytes, but UB has %" PRIu64 "%s",
           peak_, limit, shrunk ? " in a kernel that uses SIMT" : "");
  }

  // On first use, and by calloc, so that a launch pays only for the pages it touches.
  void map_storage() {
    cells_ = static_cast<Cell*>(calloc(capacity_, sizeof(Cell) + 2));
    if (!cells_) throw std::bad_alloc();
    defined_ = reinterpret_cast<uint8_t*>(cells_ + capacity_);
    data_ = defined_ + capacity_;
  }

  const uint64_t capacity_;
  RaceDetector& races_;
  Cell* cells_ = nullptr;
  uint8_t *defined_ = nullptr, *data_ = nullptr;
  std::vector<Buffer> buffers_;
  size_t first_handle_ = 0;
  uint64_t used_ = 0, peak_ = 0;
  bool uses_simt_ = false;
};

}  // namespace ascend_model
