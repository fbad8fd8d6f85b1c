// A call on this folder's kernels: reading its C arguments, and launching it.
#pragma once

#include "program.h"
#include "rules/ir_indexing.h"
#include "rules/ir_slicing.h"

namespace stridegen::host {

class FolderProgram final : public Program {
 public:
  explicit FolderProgram(const char* name);

  // In kernels.cpp.
  const void* find(const Key& key) override;
  bool serves(Primitive primitive, DType dtype) const override;
  static const Int kHighestRank;

  // `name` is the argument's, for the message.
  Checked<View> read_view(Int slot, const char* name, const ConstView& view);
  Checked<Bounds> read_bounds(OnBadIndex on_bad_index, FaultRecord* fault);
  Status run(Stream stream);
};

Checked<List<Int>> read_numbers(const char* name, const std::int64_t* numbers, int count);
Checked<List<Int>> read_item(const char* name, const void* item, DType dtype);
Checked<Subscript> read_subscript(const Slice& slice);

template <typename Enum> Checked<Enum> read_choice(const char* name, Enum value, int choices) {
  if (unsigned(value) < unsigned(choices)) return value;
  return refuse(Code::kInvalidArgument, name, " is ", int(value), "; use a value of its enum");
}

}  // namespace stridegen::host
