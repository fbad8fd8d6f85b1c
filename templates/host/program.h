// The steps of one call. Planning only lists them, so a call that is refused launches nothing.
#pragma once

#include <memory_resource>
#include <vector>

#include "rules/cuda_target.h"
#include "rules/ir_target.h"
#include "rules/ir_view.h"

namespace stridegen::host {

constexpr Int kMostPointers = 6;  // that a kernel takes

struct Step {
  enum class Kind { kLaunch, kAwaitBounds } kind = Kind::kLaunch;
  const void* kernel = nullptr;
  Int blocks = 0, threads = 0, pointer_count = 0;
  Pointer pointers[kMostPointers] = {};
  char* params = nullptr;
  const Relocation* relocations = nullptr;
  Int relocation_count = 0;
};

// A step's pointers and parameters, in the form that CUDA takes.
struct Arguments {
  Int addresses[kMostPointers];
  void* list[kMostPointers + 1];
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
  View bind(Int slot, Int address, const View& view) {
    if (slot == bases.size()) bases.append(0);
    bases[slot] = address - address % kAlignment;
    return {view.shape, view.strides, view.dtype, address % kAlignment, slot};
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

  template <typename T> T* keep(const T* items, Int count) {
    return static_cast<T*>(std::memcpy(memory_.allocate(count * sizeof(T) + 1), items, count * sizeof(T)));
  }

  void** list_arguments(const Step& step, Arguments& arguments) const {
    for (Int n = 0; n < step.pointer_count; ++n) {
      arguments.addresses[n] = address(step.pointers[n]);
      arguments.list[n] = &arguments.addresses[n];
    }
    for (Int n = 0; n < step.relocation_count; ++n) {
      const Int placed = address({step.relocations[n].slot, step.relocations[n].offset});
      std::memcpy(step.params + step.relocations[n].at, &placed, sizeof(placed));
    }
    arguments.list[step.pointer_count] = step.params;
    return arguments.list;
  }

 protected:
  ~Program() = default;

 private:
  // Enough for any call on the standard ranks. More would come from the heap.
  static constexpr Int kUsualSteps = 16;
  char room_[24 << 10];
  std::pmr::monotonic_buffer_resource memory_{room_, sizeof(room_)};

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
  Step step{Step::Kind::kLaunch, program.find(spec.key()), blocks, Spec::kThreads, pointers.size()};
  assert(pointers.size() <= kMostPointers);
  std::copy(pointers.begin(), pointers.end(), step.pointers);
  step.params = program.keep(bytes, packer.size());
  step.relocations = program.keep(packer.relocations.begin(), step.relocation_count = packer.relocations.size());
  if (blocks) program.steps.push_back(step);
}

}  // namespace stridegen::host
