// Reading and making the arrays of PyTorch and CuPy, without linking to either.
#pragma once

#include <nanobind/nanobind.h>

#include "rules/host_arguments.h"

namespace stridegen::native {

namespace nb = nanobind;
using host::Int;
using host::List;

// Thrown for anything unusual. The call then goes through Python, which serves or refuses it.
struct Declined {};

inline void require(bool holds) {
  if (!holds) throw Declined{};
}

inline Int integer(nb::handle value) {
  int overflow = 0;
  require(PyLong_CheckExact(value.ptr()));
  const Int number = PyLong_AsLongLongAndOverflow(value.ptr(), &overflow);
  require(!overflow);
  return number;
}

inline List<Int> integers(nb::handle values) {
  require(PyTuple_Check(values.ptr()) && PyTuple_GET_SIZE(values.ptr()) <= 2 * host::kMaxRank);
  List<Int> numbers;
  for (const nb::handle value : nb::borrow<nb::tuple>(values)) numbers.append(integer(value));
  return numbers;
}

inline nb::object tuple_of(const List<Int>& numbers) {
  nb::object tuple = nb::steal(PyTuple_New(numbers.size()));
  if (!tuple.is_valid()) throw nb::python_error();
  for (Int at = 0; at < numbers.size(); ++at) PyTuple_SET_ITEM(tuple.ptr(), at, nb::int_(numbers[at]).release().ptr());
  return tuple;
}

inline bool is_true(nb::handle value) { return !value.is(Py_False) && nb::bool_(value); }
inline nb::object interned(const char* name) { return nb::steal(PyUnicode_InternFromString(name)); }

struct Array {
  Int address, device;
  host::View view;
};

inline Array array_of(Int address, Int device, const List<Int>& shape, const List<Int>& steps, Int unit, DType dtype) {
  const auto checked = host::view_in_bytes("", shape, steps, unit, dtype);
  require(checked.ok() && (address || !checked.value.size()));
  return {address, device, checked.value};
}

// `hooks` holds the Python objects that codegen/runtime/native/libraries.py names.
class Library {
 public:
  explicit Library(nb::handle hooks) : scratch(hooks.attr("scratch")), types_(hooks.attr("types")) {}
  virtual ~Library() = default;

  bool owns(nb::handle array) const {
    for (const nb::handle type : types_) {
      if (array.type().is(type)) return true;
    }
    return false;
  }

  // Reads them all, and says whether any needs a gradient.
  virtual bool read(const List<nb::handle>& given, List<Array>& arrays) = 0;
  virtual nb::object allocate(const host::View& view, Int device, Int& address) = 0;
  virtual void* stream(Int device) = 0;
  virtual bool graphs_keep_scratch() const = 0;
  virtual void note_write(nb::handle) {}

  const nb::object scratch;  // from a device and a size to an owner and its address

 private:
  const nb::tuple types_;
};

class CuPy final : public Library {
 public:
  explicit CuPy(nb::handle hooks)
      : Library(hooks), dtypes_(hooks.attr("dtypes")), dtype_numbers_(hooks.attr("dtype_numbers")),
        empty_(hooks.attr("empty")), current_stream_(hooks.attr("current_stream")) {}

  bool read(const List<nb::handle>& given, List<Array>& arrays) override {
    for (const nb::handle array : given) {
      const nb::object data = nb::getattr(array, data_);
      const Int dtype = integer(nb::object(dtype_numbers_[nb::getattr(array, dtype_)]));
      require(dtype >= 0);
      arrays.append(array_of(integer(nb::getattr(data, ptr_)), integer(nb::getattr(data, device_id_)),
                             integers(nb::getattr(array, shape_)), integers(nb::getattr(array, strides_)), 1,
                             DType(dtype)));
    }
    return false;
  }

  nb::object allocate(const host::View& view, Int, Int& address) override {
    const bool is_c_order = view.strides == host::View::dense(view.shape, view.dtype).strides;
    nb::object array = empty_(tuple_of(view.shape), dtypes_[int(view.dtype)], is_c_order ? "C" : "F");
    address = integer(nb::getattr(nb::getattr(array, data_), ptr_));
    return array;
  }

  void* stream(Int device) override { return reinterpret_cast<void*>(integer(nb::getattr(current_stream_(device), ptr_))); }
  bool graphs_keep_scratch() const override { return false; }

 private:
  const nb::tuple dtypes_;
  const nb::object dtype_numbers_, empty_, current_stream_;
  const nb::object data_ = interned("data"), ptr_ = interned("ptr"), device_id_ = interned("device_id"),
                   shape_ = interned("shape"), strides_ = interned("strides"), dtype_ = interned("dtype");
};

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
  void *older, *allocate, *export_managed, *import_managed;
  int (*view_of)(void* object, DLTensor* tensor);
  int (*current_stream)(std::int32_t device_type, std::int32_t device_id, void** stream);
};

class PyTorch final : public Library {
 public:
  explicit PyTorch(nb::handle hooks)
      : Library(hooks), hooks_(nb::borrow(hooks)), device_type_(integer(hook("device_type"))),
        exchange_(static_cast<const DLExchange*>(nb::cast<nb::capsule>(hook("exchange")).data())) {
    if (exchange_->major != 1 || !exchange_->view_of) throw nb::value_error("an unknown DLPack exchange interface");
    for (const nb::handle kind : hook("dlpack_types")) dlpack_types_.append(integer(kind));
  }

  bool read(const List<nb::handle>& given, List<Array>& arrays) override {
    for (const nb::handle is_watched : watchers_) require(!is_true(is_watched()));
    require(integer(forward_ad_level_()) < 0);
    const FunctionModesOff modes_off(*this);
    bool needs_gradient = false;
    for (const nb::handle tensor : given) {
      if (!arrays.empty() && tensor.is(given[0])) {  // in place
        arrays.append(arrays[0]);
        continue;
      }
      const Array array = read_memory(tensor);
      const host::Kind kind = host::info(array.view.dtype).kind;
      // The memory of a lazy view does not hold its values.
      require(!is_true(is_neg_(tensor)) && !(kind == host::Kind::kComplex && is_true(is_conj_(tensor))));
      // A storage can be resized under its views.
      const Int start = integer(storage_offset_(tensor)) * host::info(array.view.dtype).itemsize;
      require(!array.view.size() || start + array.view.span().end <= integer(nbytes_(untyped_storage_(tensor))));
      needs_gradient |= !host::info(array.view.dtype).is_integer && is_true(nb::getattr(tensor, requires_grad_));
      arrays.append(array);
    }
    return needs_gradient && is_true(grad_enabled_());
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
  void note_write(nb::handle tensor) override { increment_versions_(nb::make_tuple(tensor)); }

 private:
  // Such a mode, as torch.set_default_device starts, would see every read above.
  class FunctionModesOff {
   public:
    explicit FunctionModesOff(const PyTorch& torch) {
      if (!is_true(torch.function_modes_enabled_())) return;
      context_ = torch.without_function_modes_();
      context_.attr("__enter__")();
    }
    ~FunctionModesOff() {
      if (context_.is_valid()) context_.attr("__exit__")(nb::none(), nb::none(), nb::none());
    }

   private:
    nb::object context_;
  };

  nb::object hook(const char* name) const { return hooks_.attr(name); }

  DLTensor view_of(nb::handle tensor) const {
    DLTensor memory;
    if (!exchange_->view_of(tensor.ptr(), &memory)) return memory;
    PyErr_Clear();  // it is sparse, nested or quantized
    throw Declined{};
  }

  Array read_memory(nb::handle tensor) const {
    const DLTensor memory = view_of(tensor);
    const Int dtype = dlpack_types_.index(memory.code << 8 | memory.bits);
    require(memory.device_type == device_type_ && memory.lanes == 1 && dtype < dlpack_types_.size());
    require(memory.rank <= host::kMaxRank);
    List<Int> shape, steps;
    for (int axis = 0; axis < memory.rank; ++axis) shape.append(memory.shape[axis]), steps.append(memory.strides[axis]);
    const Int address = reinterpret_cast<std::intptr_t>(memory.data) + memory.byte_offset;
    return array_of(address, host::max(memory.device_id, 0), shape, steps, memory.bits / 8, DType(dtype));
  }

  const nb::object hooks_;
  const std::int32_t device_type_;
  const DLExchange* const exchange_;
  List<Int> dlpack_types_;  // by DType
  const nb::tuple watchers_ = nb::tuple(hook("watchers")), dtypes_ = nb::tuple(hook("dtypes"));
  const nb::object empty_ = hook("empty"), grad_enabled_ = hook("grad_enabled"),
                   forward_ad_level_ = hook("forward_ad_level"),
                   increment_versions_ = hook("increment_versions"),
                   function_modes_enabled_ = hook("function_modes_enabled"),
                   without_function_modes_ = hook("without_function_modes"), is_neg_ = hook("is_neg"),
                   is_conj_ = hook("is_conj"), storage_offset_ = hook("storage_offset"),
                   untyped_storage_ = hook("untyped_storage"), nbytes_ = hook("nbytes"),
                   requires_grad_ = interned("requires_grad");
};

}  // namespace stridegen::native
