// From CANN's contexts to the arguments of the rules, and from their results back.
#pragma once

#include "register/op_def_registry.h"
#include "status.h"

namespace stridegen::host {

// Shape inference may meet lengths that are not yet known, which are negative.
constexpr Int kUnknownRank = -2;
// A mask has a bit for each entry.
constexpr Int kMostEntries = 64;

inline const gert::Shape* input_shape(gert::InferShapeContext* context, size_t input) {
  return context->GetInputShape(input);
}

inline const gert::Shape* input_shape(gert::TilingContext* context, size_t input) {
  const auto* shapes = context->GetInputShape(input);
  return shapes == nullptr ? nullptr : &shapes->GetStorageShape();
}

template <typename Context> bool has_unknown_length(Context* context, size_t input) {
  const gert::Shape* shape = input_shape(context, input);
  for (size_t axis = 0; shape != nullptr && axis < shape->GetDimNum(); ++axis) {
    if (shape->GetDim(axis) < 0) return true;
  }
  return false;
}

template <typename Context> Checked<List<Int>> read_shape(Context* context, size_t input, const char* name) {
  const gert::Shape* shape = input_shape(context, input);
  if (shape == nullptr || has_unknown_length(context, input)) {
    return refuse(Code::kInvalidArgument, name, " has no known shape; pass a tensor that has one");
  }
  List<Int> lengths;
  for (size_t axis = 0; axis < shape->GetDimNum(); ++axis) lengths.append(shape->GetDim(axis));
  return lengths;
}

// Null if the values are known only on the device.
template <typename Context> const int64_t* constant_data(Context* context, size_t input) {
  const auto* tensor = context->GetInputTensor(input);
  return tensor == nullptr ? nullptr : tensor->template GetData<int64_t>();
}

template <typename Values, typename Context>
Checked<Values> read_values(Context* context, size_t input, const char* name) {
  STRIDEGEN_ASSIGN(const List<Int>& shape, read_shape(context, input, name));
  const Int count = product(shape);
  if (shape.size() > 1 || count > kMostEntries) {
    return refuse(Code::kInvalidArgument, name, " has shape ", shape, "; pass a list of at most ", kMostEntries);
  }
  const int64_t* data = constant_data(context, input);
  return Values{range(count).map([&](Int at) -> Int { return data ? data[at] : 0; }), data || count == 0};
}

// An attribute that is not given keeps its default.
template <typename Context> void read_attribute(Context* context, size_t attribute, Int& value) {
  const auto* attributes = context->GetAttrs();
  const int64_t* given = attributes ? attributes->template GetAttrPointer<int64_t>(attribute) : nullptr;
  if (given != nullptr) value = *given;
}

inline Checked<> write_shape(gert::InferShapeContext* context, const List<Int>& lengths) {
  gert::Shape* shape = context->GetOutputShape(0);
  if (shape == nullptr) return refuse(Code::kInvalidArgument, "the call has no output");
  shape->SetDimNum(0);
  for (const Int length : lengths) shape->AppendDim(length);
  if (Int(shape->GetDimNum()) == lengths.size()) return {};
  return refuse(Code::kInvalidArgument, "the result has shape ", lengths, "; CANN holds fewer axes");
}

// Sets a field of a tiling struct, unless its type would cut the value short.
template <typename Field> Checked<> put(const char* name, Field& field, Int value) {
  field = static_cast<Field>(value);
  if (static_cast<Int>(field) == value) return {};
  return refuse(Code::kInvalidArgument, "the tiling field ", name, " cannot hold ", value, "; split the call");
}

template <typename Field, size_t kRoom>
Checked<> put(const char* name, Field (&field)[kRoom], const List<Int>& values) {
  if (values.size() > Int(kRoom)) {
    return refuse(Code::kInvalidArgument, "the tiling field ", name, " cannot hold ", values, "; use fewer axes");
  }
  for (Int at = 0; at < values.size(); ++at) STRIDEGEN_TRY(put(name, field[at], values[at]));
  return {};
}

inline ge::graphStatus reported(const char* type_name, const Checked<>& outcome) {
  if (outcome.ok()) return ge::GRAPH_SUCCESS;
  std::fprintf(stderr, "%s: %s\n", type_name, outcome.refusal.text);
  return ge::GRAPH_FAILED;
}

}  // namespace stridegen::host
