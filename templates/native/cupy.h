// CuPy's arrays, through their Python attributes.
#pragma once

#include "arrays.h"

namespace stridegen::native {

class CuPy final : public Library {
 public:
  explicit CuPy(nb::handle hooks)
      : Library(hooks), dtypes_(hooks.attr("dtypes")), dtype_numbers_(hooks.attr("dtype_numbers")),
        empty_(hooks.attr("empty")), current_stream_(hooks.attr("current_stream")) {}

  bool read(const Many<nb::handle>& given, Many<Array>& arrays) override {
    for (const nb::handle array : given) {
      const nb::object data = nb::getattr(array, data_);
      const Int dtype = integer(nb::object(dtype_numbers_[nb::getattr(array, dtype_)]));
      require(dtype >= 0);
      add_array(arrays, integer(nb::getattr(data, ptr_)), integer(nb::getattr(data, device_id_)),
                integers(nb::getattr(array, shape_)), integers(nb::getattr(array, strides_)), 1, DType(dtype));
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

}  // namespace stridegen::native
