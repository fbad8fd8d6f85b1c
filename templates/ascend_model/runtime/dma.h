// The copy engines between GM and UB: pipe MTE2 inwards, MTE3 outwards.
#pragma once

#include "elements.h"
#include "global_memory.h"
#include "unified_buffer.h"

namespace ascend_model {

// Nested loops with strides in bytes, innermost first.
struct LoopNest {
  int depth = 0;
  Loop loops[kMaxNdDims] = {};

  // From the start of the first step to the start of the last.
  uint64_t reach(uint64_t Loop::*stride) const {
    uint64_t total = 0;
    for (int i = 0; i < depth; ++i) total += (loops[i].size - 1) * loops[i].*stride;
    return total;
  }

  // Calls step(src offset, dst offset) for every point.
  template <typename Step>
  void walk(Step step) const {
    uint64_t index[kMaxNdDims] = {}, src = 0, dst = 0;
    for (;;) {
      step(src, dst);
      int i = 0;
      for (; i < depth && ++index[i] == loops[i].size; ++i) {
        index[i] = 0;
        src -= (loops[i].size - 1) * loops[i].src_stride;
        dst -= (loops[i].size - 1) * loops[i].dst_stride;
      }
      if (i == depth) return;
      src += loops[i].src_stride;
      dst += loops[i].dst_stride;
    }
  }
};

class Dma {
 public:
  Dma(GlobalMemory& gm, UnifiedBuffer& ub, RaceDetector& races)
      : gm_(gm), ub_(ub), races_(races) {}

  void copy_in(Local dst, const Global& src, const PaddedCopy& copy, const Padding& pad) {
    const Rows& rows = copy.rows;
    const uint64_t size = size_of(copy.type), length = rows.length;
    check_rows(copy);
    check_range("srcStride (a gap in bytes)", rows.src_gap, -rows.length, kMaxGmStride);
    check_range("dstStride (a gap in 32-byte blocks)", rows.dst_gap, 0, kMaxUbGap);
    check_range("leftPadding", pad.left, 0, kBlockBytes / size);
    check_range("rightPadding", pad.right, 0, kBlockBytes / size);
    check_zero_if_wide("paddingValue", pad.value, size);
    if (rows.count == 0 || length == 0) return;

    // A group is what ends in filler: one row, or in Compact mode all rows of a step.
    const uint64_t left = copy.compact ? 0 : pad.left * size;
    const uint64_t right = copy.compact ? 0 : pad.right * size;
    const uint64_t group_rows = copy.compact ? rows.count : 1;
    const uint64_t filled = left + group_rows * length + right;
    const uint64_t group = round_up(filled, kBlockBytes);
    const uint64_t src_pitch = length + rows.src_gap;
    const LoopNest groups =
        looped(Direction::kIn, {rows.count / group_rows, src_pitch,
                                group + kBlockBytes * rows.dst_gap});

    const Operand to =
        ub_.aligned_operand("dst, filler included,", dst,
                            groups.reach(&Loop::dst_stride) + group);
    const Tensor& tensor = gm_.resolve(
        src, groups.reach(&Loop::src_stride) + (group_rows - 1) * src_pitch + length,
        Access::kRead);
    const auto write_padding = [&](uint64_t at, uint64_t bytes) {
      pad.has_value ? to.fill(at, bytes, pad.value, size) : to.write_filler(at, bytes);
    };
    races_.begin_operation(Pipe::kMte2);
    groups.walk([&](uint64_t from, uint64_t at) {
      if (left) write_padding(at, left);
      for (uint64_t row = 0; row < group_rows; ++row)
        load(to, at + left + row * length, tensor,
             src.base + src.offset + from + row * src_pitch, length);
      if (right) write_padding(at + filled - right, right);
      to.write_filler(at + filled, group - filled);
    });
  }

  void copy_out(const Global& dst, Local src, const PaddedCopy& copy) {
    const Rows& rows = copy.rows;
    const uint64_t length = rows.length;
    check_rows(copy);
    check_range("srcStride (a gap in 32-byte blocks)", rows.src_gap, 0, kMaxUbGap);
    check_range("dstStride (a gap in bytes)", rows.dst_gap, 0, kMaxGmStride);
    if (adding_ && copy.type != atomic_type_)
      trap(Rule::kMode, "copies %s while SetAtomicAdd<%s> is on; the types must agree",
           name_of(copy.type), name_of(atomic_type_));
    if (rows.count == 0 || length == 0) return;

    const uint64_t src_pitch =
        copy.compact ? length : round_up(length, kBlockBytes) + kBlockBytes * rows.src_gap;
    const LoopNest nest = looped(
        Direction::kOut, {uint64_t(rows.count), src_pitch, length + rows.dst_gap});
    const Operand from =
        ub_.aligned_operand("src", src, nest.reach(&Loop::src_stride) + length);
    if (from.buffer().position == Position::kVecCalc)
      trap(Rule::kUnsupported, "src lies in %s, but a copy to GM reads VECIN or VECOUT",
           from.buffer().name);
    const Access access = adding_ ? Access::kAdd : Access::kWrite;
    const Tensor& tensor = gm_.resolve(dst, nest.reach(&Loop::dst_stride) + length, access);
    races_.begin_operation(Pipe::kMte3);
    nest.walk([&](uint64_t at, uint64_t to) {
      const uint8_t* row = from.read(at, length);
      uint8_t* out = gm_.touch(tensor, dst.base + dst.offset + to, length, access);
      if (adding_) {
        add_elements(copy.type, out, row, length);
      } else {
        memcpy(out, row, length);
      }
    });
  }

  void copy_nd(Local dst, const Global& src, const NdCopy& copy) {
    if (!nd_cache_fresh_)
      trap(Rule::kMode, "the NDDMA cache may be stale; call NdDmaDci() first");
    if (loop_modes_[int(Direction::kIn)].on)
      trap(Rule::kMode, "OUT_TO_UB loop mode is on, and its effect on NDDMA is unknown; "
           "call ResetLoopModePara first");
    check_nd_fields(copy);
    check_nd_interleaving(copy);

    // Dense inner loops become one run of bytes.
    const uint64_t size = size_of(copy.type);
    uint64_t run = size;
    LoopNest nest;
    for (int i = 0; i < copy.dims; ++i) {
      const Loop loop{copy.loops[i].size, copy.loops[i].src_stride * size,
                      copy.loops[i].dst_stride * size};
      if (loop.size == 1) continue;
      if (nest.depth == 0 && loop.src_stride == run && loop.dst_stride == run) {
        run *= loop.size;
      } else {
        nest.loops[nest.depth++] = loop;
      }
    }
    const Operand to = ub_.aligned_operand("dst", dst, nest.reach(&Loop::dst_stride) + run);
    if (to.buffer().position != Position::kVecIn)
      trap(Rule::kUnsupported, "dst lies in %s, but NDDMA writes only to VECIN",
           to.buffer().name);
    const Tensor& tensor =
        gm_.resolve(src, nest.reach(&Loop::src_stride) + run, Access::kRead);
    races_.begin_operation(Pipe::kMte2);
    nest.walk([&](uint64_t from, uint64_t at) {
      load(to, at, tensor, src.base + src.offset + from, run);
    });
  }

  void refresh_nd_cache() { nd_cache_fresh_ = true; }

  void set_loop_mode(Direction direction, const Loop& inner, const Loop& outer) {
    check_loop(direction, inner, {"loop1Size", "loop1SrcStride", "loop1DstStride"});
    check_loop(direction, outer, {"loop2Size", "loop2SrcStride", "loop2DstStride"});
    loop_mode(direction) = {true, inner, outer};
  }

  void reset_loop_mode(Direction direction) { loop_mode(direction).on = false; }

  void set_atomic_add(Type type) {
    adding_ = true;
    atomic_type_ = type;
  }

  void disable_atomic() { adding_ = false; }

  // Modes outlive a kernel on the hardware, and would corrupt the next one.
  void end_block() {
    for (Direction direction : {Direction::kOut, Direction::kIn})
      if (loop_mode(direction).on)
        trap(Rule::kMode, "%s loop mode is still on; call ResetLoopModePara",
             direction == Direction::kIn ? "OUT_TO_UB" : "UB_TO_OUT");
    if (adding_)
      trap(Rule::kMode, "SetAtomicAdd<%s> is still on; call DisableDmaAtomic",
           name_of(atomic_type_));
    nd_cache_fresh_ = false;
  }

 private:
  static constexpr int64_t kMaxGmStride = field_max(40), kMaxUbGap = field_max(16);

  struct LoopMode {
    bool on = false;
    Loop inner, outer;
  };

  struct LoopFields {
    const char *size, *src_stride, *dst_stride;
  };

  LoopMode& loop_mode(Direction direction) {
    check_range("DataCopyMVType", int(direction), 0, 1);
    return loop_modes_[int(direction)];
  }

  LoopNest looped(Direction direction, const Loop& rows) {
    const LoopMode& mode = loop_mode(direction);
    return mode.on ? LoopNest{3, {rows, mode.inner, mode.outer}} : LoopNest{1, {rows}};
  }

  void load(const Operand& to, uint64_t at, const Tensor& tensor, uintptr_t address,
            uint64_t bytes) {
    const uint8_t* from = gm_.touch(tensor, address, bytes, Access::kRead);
    memcpy(to.write(at, bytes), from, bytes);
  }

  static void check_rows(const PaddedCopy& copy) {
    check_range("blockCount", copy.rows.count, 0, field_max(12));
    check_range("blockLen", copy.rows.length, 0, field_max(21));
    check_multiple(Rule::kRange, "blockLen", copy.rows.length, size_of(copy.type));
    check_range("rsv", copy.reserved, 0, 0);
  }

  static void check_zero_if_wide(const char* field, const void* value, uint64_t size) {
    if (size != 8) return;
    uint64_t bits;
    memcpy(&bits, value, size);
    if (bits != 0)
      trap(Rule::kRange, "%s has the bits 0x%" PRIx64 " but must be 0 for an 8-byte type",
           field, bits);
  }

  static void check_loop(Direction direction, const Loop& loop, LoopFields fields) {
    const bool inward = direction == Direction::kIn;
    const char* ub_field = inward ? fields.dst_stride : fields.src_stride;
    const uint64_t ub_stride = inward ? loop.dst_stride : loop.src_stride;
    check_range(fields.size, loop.size, 1, field_max(21));
    check_range(inward ? fields.src_stride : fields.dst_stride,
                inward ? loop.src_stride : loop.dst_stride, 0, kMaxGmStride);
    check_range(ub_field, ub_stride, 0, field_max(21));
    check_multiple(Rule::kAlignment, ub_field, ub_stride, kBlockBytes);
  }

  static void check_entry(const char* array, int i, int64_t value, int64_t low,
                          int64_t high) {
    if (value < low || value > high)
      check_range(text("%s[%d]", array, i).chars, value, low, high);
  }

  static void check_nd_fields(const NdCopy& copy) {
    const uint64_t size = size_of(copy.type);
    const int paired = size == 8;  // moved as two words, which doubles the strides
    uint64_t span = 1;
    for (int i = 0; i < copy.dims; ++i) {
      const Loop& loop = copy.loops[i];
      check_entry("loopSrcStride", i, loop.src_stride, 0, field_max(40 - paired));
      check_entry("loopDstStride", i, loop.dst_stride, 0, field_max(20 - paired));
      check_entry("loopSize", i, loop.size, 1, field_max(20));
      check_entry("loopLpSize", i, copy.left_padding[i], 0, 0);
      check_entry("loopRpSize", i, copy.right_padding[i], 0, 0);
      span += (loop.size - 1) * loop.src_stride;
    }
    check_zero_if_wide("constantValue", copy.constant, size);
    check_range("the source span in elements", span, 1, (int64_t(1) << 40) / size);
  }

  // With rising destination strides, each loop must clear all those inside it.
  static void check_nd_interleaving(const NdCopy& copy) {
    uint64_t previous = 0;
    for (int i = 0; i < copy.dims; ++i) {
      if (copy.loops[i].size == 1) continue;
      if (copy.loops[i].dst_stride < previous) return;
      previous = copy.loops[i].dst_stride;
    }
    uint64_t covered = 1;
    for (int i = 0; i < copy.dims; ++i) {
      const Loop& loop = copy.loops[i];
      if (loop.size > 1 && loop.dst_stride < covered)
        trap(Rule::kOverlap, "loopDstStride[%d] is %" PRIu64 " but the loops inside it "
             "span %" PRIu64 " elements; loops may not interleave",
             i, loop.dst_stride, covered);
      covered += (loop.size - 1) * loop.dst_stride;
    }
  }

  GlobalMemory& gm_;
  UnifiedBuffer& ub_;
  RaceDetector& races_;
  LoopMode loop_modes_[2];
  bool nd_cache_fresh_ = false;
  bool adding_ = false;
  Type atomic_type_ = Type::kUnsupported;
};

}  // namespace ascend_model
