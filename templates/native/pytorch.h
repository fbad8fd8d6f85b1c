// PyTorch's tensors, through DLPack and a few functions that its libraries export.
#pragma once

#include "arrays.h"

namespace stridegen::native {

// What is used of DLPack's C exchange interface, in major version 1.
struct DLTensor {
  char* data;
  std::int32_t device_type, device_id, rank;
  std::uint8_t code, bits;
  std::uint16_t lanes;
  const Int *shape, *strides;
  std::uint64_t byte_offset;
};

struct DLExchange {
  std::uint32_t major, minor;
  void *older, *allocate, *export_managed, *import_managed, *view_of;
  int (*current_stream)(std::int32_t device_type, std::int32_t device_id, void** stream);
};

class PyTorch final : public Library {
 public:
  explicit PyTorch(nb::handle hooks)
      : Library(hooks), hooks_(nb::borrow(hooks)), device_type_(integer(hook("device_type"))),
        exchange_(static_cast<const DLExchange*>(nb::cast<nb::capsule>(hook("exchange")).data())) {
    if (exchange_->major != 1) throw nb::value_error("an unknown DLPack exchange interface");
    Int dtype = 0;
    for (const nb::handle kind : hook("dlpack_types")) dtype_after_[integer(kind) >> 8][(integer(kind) & 255) / 8] = ++dtype;
  }

  bool read(const Many<nb::handle>& given, Many<Array>& arrays) override {
    // Any of these has to see the call.
    require(!dispatch_modes_() && !*tracing_state_() && integer(forward_ad_level_()) < 0);
    bool needs_gradient = false;
    arrays.reserve(given.size());
    // The records of many parts are out of the cache, and would come in one by one.
    for (const nb::handle tensor : given) {
      for (const Int line : {0, 64, 128, 192}) __builtin_prefetch(static_cast<const char*>(*held_by(tensor)) + line);
    }
    for (const nb::handle tensor : given) {
      if (!arrays.empty() && tensor.is(given[0])) arrays.append(arrays[0]);
      else read_plain(tensor, arrays);
      needs_gradient |= requires_grad_(arrays[-1].owner);
    }
    if (!needs_gradient || !grad_enabled_()) return false;
    require(transforms_active_().is(Py_False));
    return true;
  }

  nb::object allocate(const host::View& view, Int device, Int& address) override {
    const auto steps = view.strides.map([&](Int stride) { return stride / host::info(view.dtype).itemsize; });
    nb::object tensor = empty_(tuple_of(view.shape), tuple_of(steps), dtypes_[int(view.dtype)]);
    const DLTensor memory = view_of(tensor);
    require(host::max(memory.device_id, 0) == device);
    address = reinterpret_cast<std::intptr_t>(memory.data) + memory.byte_offset;
    return tensor;
  }

  void* stream(Int device) override {
    void* stream = nullptr;
    if (exchange_->current_stream(device_type_, device, &stream)) throw nb::python_error();
    return stream;
  }
  bool graphs_keep_scratch() const override { return true; }
  void note_write(const Array& array) override {
    if (!is_inference_(&array.owner)) bump_version_(&array.owner);
  }

  nb::object record(nb::handle op, const Many<nb::handle>& given, nb::handle options, nb::handle result) override {
    const nb::handle recipe = PyDict_GetItem(recipes_.ptr(), nb::int_(reinterpret_cast<std::uintptr_t>(op.ptr())).ptr());
    if (!recipe.is_valid() || function_modes_enabled_().is(Py_True)) return nb::none();
    const nb::object call = nb::make_tuple(recipe, nb::none(), options, result);
    List<PyObject*> arguments{call.ptr()};
    for (const nb::handle tensor : given) arguments.append(tensor.ptr());
    nb::object recorded = nb::steal(PyObject_Vectorcall(make_node_.ptr(), arguments.begin(), arguments.size(), nullptr));
    if (!recorded.is_valid()) throw nb::python_error();
    return requires_grad_(*held_by(recorded)) ? recorded : nb::none();
  }

 private:
  // A tensor is one pointer to its implementation, and is passed by reference.
  using Tensor = const void* const*;
  static Tensor held_by(nb::handle object) { return reinterpret_cast<Tensor>(object.ptr() + 1); }

  nb::object hook(const char* name) const { return hooks_.attr(name); }

  template <typename Function> Function* exported(const char* name) const {
    return reinterpret_cast<Function*>(integer(nb::object(hook("c_functions")[name])));
  }

  DLTensor view_of(nb::handle tensor) const try {
    DLTensor memory;
    describe_(held_by(tensor), &memory);
    return memory;
  } catch (const std::exception&) {
    throw Declined{};  // it is sparse, nested or quantized
  }

  void read_plain(nb::handle tensor, Many<Array>& arrays) const {
    const DLTensor memory = view_of(tensor);
    const Int dtype = dtype_after_[memory.code][memory.bits / 8] - 1;
    require(memory.device_type == device_type_ && memory.lanes == 1 && dtype >= 0);
    require(memory.rank <= host::kMaxRank);
    List<Int> shape, steps;
    for (int axis = 0; axis < memory.rank; ++axis) shape.append(memory.shape[axis]), steps.append(memory.strides[axis]);
    const Int address = reinterpret_cast<std::intptr_t>(memory.data) + memory.byte_offset;
    Array& array = add_array(arrays, address, host::max(memory.device_id, 0), shape, steps, memory.bits / 8, DType(dtype));

    array.owner = *held_by(tensor);
    require(!is_neg_(&array.owner) && !is_conj_(&array.owner));  // then its memory does not hold its values
    // A storage can be resized under its views.
    Int first_item = 0, held = 0;
    require(!storage_offset_(&array.owner, &first_item) && !storage_size_(&array.owner, &held));
    require(first_item * (memory.bits / 8) + array.view.span().end <= held);
  }

  const nb::object hooks_;
  const std::int32_t device_type_;
  const DLExchange* const exchange_;
  std::uint8_t dtype_after_[256][32] = {};  // by DLPack's code and bytes; 0 if we have no such DType
  const nb::tuple dtypes_ = nb::tuple(hook("dtypes"));
  const nb::object empty_ = hook("empty"), forward_ad_level_ = hook("forward_ad_level"),
                   transforms_active_ = hook("transforms_active"), function_modes_enabled_ = hook("function_modes_enabled"),
                   recipes_ = hook("recipes"), make_node_ = hook("make_node");

  // Through Python these take a quarter of a call, and a function mode would see them.
  using Test = bool(Tensor);
  using Figure = std::int32_t(Tensor, Int*);
  Test *const is_neg_ = exported<Test>("is_neg"), *const is_conj_ = exported<Test>("is_conj"),
       *const is_inference_ = exported<Test>("is_inference");
  Figure *const storage_offset_ = exported<Figure>("storage_offset"),
         *const storage_size_ = exported<Figure>("storage_size");
  void (*const describe_)(Tensor, DLTensor*) = exported<void(Tensor, DLTensor*)>("describe");
  void (*const bump_version_)(Tensor) = exported<void(Tensor)>("bump_version");
  bool (*const requires_grad_)(const void*) = exported<bool(const void*)>("requires_grad");
  bool (*const grad_enabled_)() = exported<bool()>("grad_enabled");
  Int (*const dispatch_modes_)() = exported<Int()>("dispatch_modes");
  void** (*const tracing_state_)() = exported<void**()>("tracing_state");
};

}  // namespace stridegen::native
