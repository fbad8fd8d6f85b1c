// Work inside UB, on pipe V.
#pragma once

#include "elements.h"
#include "unified_buffer.h"

namespace ascend_model {

class VectorUnit {
 public:
  VectorUnit(UnifiedBuffer& ub, RaceDetector& races) : ub_(ub), races_(races) {}

  void copy(Local dst, Local src, const Rows& rows) {
    check_range("blockCount", rows.count, 0, field_max(12));
    if (rows.count == 0 || rows.length == 0) return;
    const uint64_t length = kBlockBytes * rows.length;
    const uint64_t src_pitch = length + kBlockBytes * rows.src_gap;
    const uint64_t dst_pitch = length + kBlockBytes * rows.dst_gap;
    const Operand to = ub_.aligned_operand("dst", dst, (rows.count - 1) * dst_pitch + length);
    const Operand from =
        ub_.aligned_operand("src", src, (rows.count - 1) * src_pitch + length);
    races_.begin_operation(Pipe::kV);
    for (int64_t row = 0; row < rows.count; ++row)
      to.copy_from(row * dst_pitch, from, row * src_pitch, length);
  }

  void gather(Local dst, Local src, Local offsets, uint32_t base, uint32_t count,
              Type type) {
    const uint64_t size = size_of(type), table_bytes = uint64_t(count) * sizeof(uint32_t);
    if (count == 0) trap(Rule::kOverlap, "count is 0, which is not promised to do nothing");
    check_multiple(Rule::kAlignment, "srcBaseAddr", base, kBlockBytes);
    const Operand to = ub_.aligned_operand("dst", dst, count * size);
    const Operand table = ub_.aligned_operand("srcOffset, loaded 512 bytes at a time,",
                                              offsets, round_up(table_bytes, kTableLoad));
    ub_.aligned_operand("src", src, 0);

    races_.begin_operation(Pipe::kV);
    const uint8_t* entries = table.read(0, table_bytes);
    const uint64_t last = check_offsets(entries, count, size);
    const uint64_t src_bytes = base + last + size;
    const Operand from = ub_.operand("src", src, src_bytes);
    if (dst.buffer == src.buffer && dst.offset < src.offset + src_bytes &&
        src.offset < dst.offset + count * size)
      trap(Rule::kOverlap, "dst at byte %" PRIu64 " and src at byte %" PRIu64 " of %s share "
           "memory; Gather cannot work in place", dst.offset, src.offset, to.buffer().name);
    for (uint32_t i = 0; i < count; ++i)
      to.copy_from(i * size, from, uint64_t(base) + offset_at(entries, i), size);
  }

  void duplicate(Local dst, const void* value, int32_t count, Type type) {
    check_range("count", count, 1, INT32_MAX);
    const uint64_t size = size_of(type);
    const Operand to = ub_.aligned_operand("dst", dst, count * size);
    races_.begin_operation(Pipe::kV);
    to.fill(0, count * size, value, size);
  }

 private:
  static constexpr uint64_t kTableLoad = 512;

  static uint32_t offset_at(const uint8_t* entries, uint32_t i) {
    uint32_t offset;
    memcpy(&offset, entries + i * sizeof offset, sizeof offset);
    return offset;
  }

  // Returns the largest offset.
  static uint32_t check_offsets(const uint8_t* entries, uint32_t count, uint64_t size) {
    // Elements of one or two bytes are picked by a 16-bit index.
    const uint64_t limit = size <= 2 ? (size << 16) - 1 : UINT32_MAX;
    uint32_t largest = 0;
    for (uint32_t i = 0; i < count; ++i) {
      const uint32_t offset = offset_at(entries, i);
      if (offset > limit || (offset & (size - 1)) != 0) {
        const Text field = text("srcOffset[%u]", i);
        check_range(field.chars, offset, 0, limit);
        check_multiple(Rule::kRange, field.chars, offset, size);
      }
      if (offset > largest) largest = offset;
    }
    return largest;
  }

  UnifiedBuffer& ub_;
  RaceDetector& races_;
};

}  // namespace ascend_model
