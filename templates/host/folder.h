// A call on this folder's kernels: reading its C arguments, and launching it.
#pragma once

#include "program.h"
#include "rules/ir_indexing.h"
#include "rules/ir_scaling.h"
#include "rules/ir_slicing.h"

namespace stridegen::host {

class FolderProgram final : public Program {
 public:
  // Without `workspace_bytes` the call has no scratch memory.
  FolderProgram(const char* name, void* workspace, std::size_t* workspace_bytes);

  // In kernels.cpp.
  const void* find(const Key& key) override;
  bool serves(Primitive primitive, DType dtype) const override;
  static const Int kHighestRank;

  // `name` is the argument's, for the message. Each array takes the next slot.
  Checked<View> read_view(const char* name, const ConstView& view, bool is_destination = false);
  template <typename Given> Checked<Many<View>> read_views(const char* name, const Given* views, int count) {
    if (count < 0 || (count && !views)) return refuse(Code::kInvalidArgument, name, " is null, or its count of ", count, " is negative; pass an array of views");
    Many<View> all;
    for (int at = 0; at < count; ++at) {
      STRIDEGEN_ASSIGN(const View& view, read_view(PartName(name, at).text, views[at]));
      all.append(view);
    }
    return all;
  }
  Checked<std::optional<View>> read_optional(const char* name, const ConstView* view);
  Checked<std::optional<Factor>> read_factor(const char* name, const ArrayOrNumber& given);
  Checked<Bounds> read_bounds(OnBadIndex on_bad_index, FaultRecord* fault);
  Status run(Stream stream);

 private:
  void* workspace_;
  std::size_t* workspace_bytes_;
};

Checked<List<Int>> read_numbers(const char* name, const std::int64_t* numbers, int count);
Checked<List<Int>> read_item(const char* name, const void* item, DType dtype);
Checked<Subscript> read_subscript(const Slice& slice);
inline std::optional<Int> read_axis(int axis) { return axis == stridegen::kNoAxis ? std::nullopt : std::optional<Int>(axis); }
inline constexpr char kZeroItem[kAlignment] = {};

inline Checked<> check_unset(const char* op, const char* name, bool is_unset) {
  return is_unset ? Checked<>() : refuse(Code::kInvalidArgument, name, " is set, but ", op, " has no such option; leave it as it was");
}

template <typename Enum> Checked<Enum> read_choice(const char* name, Enum value, int choices) {
  if (unsigned(value) < unsigned(choices)) return value;
  return refuse(Code::kInvalidArgument, name, " is ", int(value), "; use a value of its enum");
}

}  // namespace stridegen::host
