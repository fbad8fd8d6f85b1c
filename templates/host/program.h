// The steps of one call. Planning only lists them, so a call that is refused launches nothing.
#pragma once

#include <memory_resource>

#include "rules/cuda_target.h"
#include "rules/ir_target.h"
#include "rules/ir_view.h"

namespace stridegen::host {

constexpr Int kMostPointers = 6;  // that a kernel takes

struct Step {
  enum class Kind { kLaunch, kAwaitBounds } kind = Kind::kLaunch;
  const void* kernel = nullptr;
  Int blocks = 0, threads = 0, pointer_count = 0, pool_bytes = 0;
  Pointer pointers[kMostPointers] = {};
  void* params = nullptr;
  Int addresses[kMostPointers] = {};  // with `arguments`, in the form that CUDA takes
  void* arguments[kMostPointers + 1] = {};
};

// As Program in codegen/ir/program.py. A subclass says where kernels come from.
class Program {
 public:
  Program(const char* name, const CudaTarget& device) : op(name), target(device) { steps.reserve(kUsualSteps); }
  Program(const Program&) = delete;

  virtual const void* find(const Key& key) = 0;  // null if there is no such kernel
  virtual bool serves(Primitive primitive, DType dtype) const = 0;
  template <typename Spec> bool has(const Spec& spec) { return find(spec.key()) != nullptr; }

  // Gives a caller's array its slot. Slot 0 is the result, and the inputs follow in order.
  View& bind(Int slot, Int address, View& view) {
    if (slot == bases.size()) bases.append(0);
    bases[slot] = address - address % kAlignment;
    return view.offset = address % kAlignment, view.slot = slot, view;
  }
  Int address(Pointer pointer) const { return pointer.slot < 0 ? fault_record : bases[pointer.slot] + pointer.offset; }

  // Whoever runs the steps adds the scratch memory's addresses to `bases` first.
  View scratch(const List<Int>& shape, DType dtype) {
    const View view = replace(View::dense(shape, dtype), &View::slot, bases.size() + scratch_bytes.size());
    scratch_bytes.append(view.nbytes());
    return view;
  }

  template <typename... ForPython> void await_bounds(const ForPython&...) { steps.push_back({Step::Kind::kAwaitBounds}); }
  Int mark() const { return Int(steps.size()); }
  void rewind(Int mark) { steps.resize(mark); }

  char* keep(const Packer& packer, const char* bytes) {
    char* kept = static_cast<char*>(std::memcpy(memory_.allocate(packer.size()), bytes, packer.size()));
    for (const auto& [at, slot, offset] : packer.relocations) relocations_.push_back({kept + at, {slot, offset}});
    return kept;
  }

  // Gives the steps their addresses, once every slot has its base.
  void link() {
    for (const auto& [place, pointer] : relocations_) *reinterpret_cast<Int*>(place) = address(pointer);
    for (Step& step : steps) {
      for (Int n = 0; n < step.pointer_count; ++n) step.arguments[n] = &(step.addresses[n] = address(step.pointers[n]));
      step.arguments[step.pointer_count] = step.params;
    }
  }

 protected:
  ~Program() = default;

 private:
  // Enough for any call on the standard ranks. More would come from the heap.
  static constexpr Int kUsualSteps = 16;
  char room_[24 << 10];
  std::pmr::monotonic_buffer_resource memory_{room_, sizeof(room_)};
  std::pmr::vector<std::pair<char*, Pointer>> relocations_{&memory_};

 public:
  const char* op;
  CudaTarget target;
  bool out_is_new = false, has_scratch = false;
  Int highest_rank = 0, fault_record = 0;
  Many<Int> bases{0}, scratch_bytes;
  std::pmr::vector<Step> steps{&memory_};
};

template <typename Spec, typename Params>
void enqueue(Program& program, const Spec& spec, Int blocks, const List<Pointer>& pointers, const Params& params) {
  char bytes[Packer::kMostBytes];
  Packer packer(bytes, spec.rank, spec.offset_bits);
  packer.record(params);
  Step step{Step::Kind::kLaunch, program.find(spec.key()), blocks, Spec::kThreads, pointers.size(), Spec::pool_bytes(params)};
  assert(pointers.size() <= kMostPointers);
  std::copy(pointers.begin(), pointers.end(), step.pointers);
  step.params = program.keep(packer, bytes);
  if (blocks) program.steps.push_back(step);
}

}  // namespace stridegen::host
