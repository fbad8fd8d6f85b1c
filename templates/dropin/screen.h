// What can be said of a call from its arguments alone, with no GIL and in a few nanoseconds.
#pragma once

#include <ATen/EmptyTensor.h>
#include <ATen/MemoryOverlap.h>
#include <ATen/core/ivalue.h>

#include <algorithm>
#include <cstdint>

namespace stridegen::dropin {

using Arguments = c10::ArrayRef<c10::IValue>;

// Where an op's signature says how many bytes it moves. As Measure in overrides.py.
enum class Measure {
  kFirst,      // (tensor or list of tensors, ...)
  kCopy,       // (self, src, ...)
  kSlices,     // (self, dim, index, ...), with a slice for each index
  kItems,      // (self, dim, index, ...), with an item for each index
  kSubscript,  // (self, indices, ...)
};

// Whether `holds` is true of each tensor among the values, and in their lists.
template <typename Test> bool all_tensors(Arguments values, const Test& holds) {
  return std::all_of(values.begin(), values.end(), [&](const c10::IValue& value) {
    if (value.isList()) return all_tensors(value.toListRef(), holds);
    return !value.isTensor() || !value.toTensor().defined() || holds(value.toTensor());
  });
}

// Its memory holds its values: it is no lazy conjugate, wrapper or subclass, and has no names.
inline bool is_plain(const at::Tensor& tensor, c10::DispatchKey key) {
  const c10::DispatchKeySet harmless = c10::autograd_dispatch_keyset_with_ADInplaceOrView | c10::autocast_dispatch_keyset;
  return tensor.key_set() - harmless == c10::DispatchKeySet(key);
}

inline double items_of_subscript(const at::Tensor& self, Arguments indices) {
  double items = 1;
  c10::DimVector broadcast;  // the last axis first
  for (std::int64_t axis = 0; axis < self.dim(); ++axis) {
    if (axis >= std::int64_t(indices.size()) || !indices[axis].isTensor() || !indices[axis].toTensor().defined()) {
      items *= self.size(axis);
      continue;
    }
    const c10::IntArrayRef shape = indices[axis].toTensor().sizes();
    broadcast.resize(std::max(broadcast.size(), shape.size()), 1);
    for (std::size_t n = 0; n < shape.size(); ++n) {
      if (broadcast[n] == 1) broadcast[n] = shape[shape.size() - 1 - n];
    }
  }
  for (const std::int64_t extent : broadcast) items *= extent;
  return items;
}

// The arguments are not yet checked, so these count in a type that cannot overflow.
inline double bytes_of(const at::Tensor& tensor) { return double(tensor.numel()) * tensor.itemsize(); }
inline double bytes_of(const at::ITensorListRef& tensors) {
  double bytes = 0;
  for (const at::Tensor& tensor : tensors) bytes += bytes_of(tensor);
  return bytes;
}

inline double bytes_moved(Measure measure, Arguments arguments) {
  if (measure == Measure::kFirst || measure == Measure::kCopy) {
    double bytes = 0;
    all_tensors(arguments.slice(0, 1), [&](const at::Tensor& tensor) {
      bytes += bytes_of(tensor);
      return true;
    });
    return bytes;
  }
  const at::Tensor& self = arguments[0].toTensor();
  if (measure == Measure::kSubscript) return items_of_subscript(self, arguments[1].toListRef()) * self.itemsize();
  double items = arguments[2].toTensor().numel();
  const std::int64_t dim = arguments[1].toInt();
  for (std::int64_t axis = 0; measure == Measure::kSlices && axis < self.dim(); ++axis) {
    if (axis != dim && axis - self.dim() != dim) items *= self.size(axis);
  }
  return items * self.itemsize();
}

// From the start of its storage to the end of its last item.
inline std::size_t bytes_reached(const at::Tensor& tensor) {
  return at::detail::computeStorageNbytes(tensor.sizes(), tensor.strides(), tensor.itemsize(), tensor.storage_offset());
}

// A storage can be resized under its views.
inline bool has_its_memory(const at::Tensor& tensor) { return bytes_reached(tensor) <= tensor.storage().nbytes(); }

// PyTorch refuses some overlaps and races on the others, so all of them are left to it.
inline bool first_may_overlap(Arguments arguments) {
  const auto span_of = [](const at::Tensor& tensor) {
    const auto start = reinterpret_cast<std::uintptr_t>(tensor.storage().data());
    return std::pair(start + tensor.storage_offset() * tensor.itemsize(), start + bytes_reached(tensor));
  };
  const at::Tensor& written = arguments[0].toTensor();
  const auto own = span_of(written);
  return at::has_internal_overlap(written) == at::MemOverlap::Yes ||
         !all_tensors(arguments.slice(1), [&](const at::Tensor& tensor) {
           const auto other = span_of(tensor);
           return other.second <= own.first || own.second <= other.first;
         });
}

// PyTorch makes it one memcpy.
inline bool is_dense_copy(const at::Tensor& dst, const at::Tensor& src) {
  return dst.dtype() == src.dtype() && dst.sizes() == src.sizes() &&
         ((dst.is_contiguous() && src.is_contiguous()) || (dst.strides() == src.strides() && dst.is_non_overlapping_and_dense()));
}

}  // namespace stridegen::dropin
