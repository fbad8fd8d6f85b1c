// A stand-in for CANN's host API. It has only the calls that the vendor documents for a
// custom operator, so that any other does not compile. Members in lower case are its own.
#pragma once

#include <cstdint>
#include <cstring>
#include <deque>
#include <string>
#include <vector>

#define STAND_IN_TYPES(X)                                                                     \
  X(BOOL) X(INT8) X(INT16) X(INT32) X(INT64) X(UINT8) X(UINT16) X(UINT32) X(UINT64) X(FLOAT16) \
  X(BF16) X(FLOAT) X(DOUBLE) X(COMPLEX64) X(COMPLEX128)

namespace ge {
using graphStatus = uint32_t;
constexpr graphStatus GRAPH_SUCCESS = 0, GRAPH_FAILED = 0xffffffff;
#define X(name) DT_##name,
enum DataType { STAND_IN_TYPES(X) };
#undef X
enum Format { FORMAT_ND };
}  // namespace ge

namespace fe {
struct PlatFormInfos {
  uint32_t cores;
  uint64_t ub_bytes;
};
}  // namespace fe

namespace gert {

struct Shape {
  size_t GetDimNum() const { return dims.size(); }
  int64_t GetDim(size_t axis) const { return dims.at(axis); }
  void SetDimNum(size_t rank) { dims.resize(rank); }
  // As in CANN, an axis too many is dropped without a word.
  Shape& AppendDim(int64_t length) {
    if (dims.size() < 25) dims.push_back(length);
    return *this;
  }
  std::vector<int64_t> dims;
};

struct StorageShape {
  const Shape& GetStorageShape() const { return shape; }
  Shape shape;
};

struct CompileTimeTensorDesc {
  ge::DataType GetDataType() const { return type; }
  ge::DataType type;
};

struct Tensor {
  template <typename T> const T* GetData() const { return values.empty() ? nullptr : values.data(); }
  std::vector<int64_t> values;  // none unless they are constant
};

struct RuntimeAttrs {
  template <typename T> const T* GetAttrPointer(size_t at) const { return at < values.size() ? &values[at] : nullptr; }
  std::vector<int64_t> values;
};

struct Input {
  StorageShape storage;
  CompileTimeTensorDesc description;
  Tensor tensor;
};

struct Call {
  const Tensor* GetInputTensor(size_t at) const { return &inputs.at(at).tensor; }
  const RuntimeAttrs* GetAttrs() const { return &attributes; }
  std::vector<Input> inputs;
  RuntimeAttrs attributes;
};

struct InferShapeContext : Call {
  const Shape* GetInputShape(size_t at) const { return &inputs.at(at).storage.shape; }
  Shape* GetOutputShape(size_t at) { return at == 0 ? &output : nullptr; }
  Shape output{{7, 7, 7}};
};

struct InferDataTypeContext {
  ge::DataType GetInputDataType(size_t at) const { return inputs.at(at).description.type; }
  ge::graphStatus SetOutputDataType(size_t, ge::DataType type) { return output = type, ge::GRAPH_SUCCESS; }
  std::vector<Input> inputs;
  ge::DataType output = ge::DT_COMPLEX128;
};

struct TilingContext : Call {
  const StorageShape* GetInputShape(size_t at) const { return &inputs.at(at).storage; }
  const CompileTimeTensorDesc* GetInputDesc(size_t at) const { return &inputs.at(at).description; }
  fe::PlatFormInfos* GetPlatformInfo() { return &platform; }
  template <typename T> T* GetTilingData() {
    data.assign(sizeof(T), 0xA5);  // it is not cleared
    return reinterpret_cast<T*>(data.data());
  }
  size_t* GetWorkspaceSizes(size_t count) { return count == 1 ? &workspace : nullptr; }
  ge::graphStatus SetTilingKey(uint64_t value) { return key = value, ge::GRAPH_SUCCESS; }
  ge::graphStatus SetBlockDim(uint32_t value) { return blocks = value, ge::GRAPH_SUCCESS; }
  ge::graphStatus SetLocalMemorySize(uint32_t value) { return simt_ub_bytes = value, ge::GRAPH_SUCCESS; }

  fe::PlatFormInfos platform{};
  std::vector<unsigned char> data;
  size_t workspace = 777;
  uint64_t key = 0;
  uint32_t blocks = 0, simt_ub_bytes = 0;
};

}  // namespace gert

namespace ops {

enum Option { IGNORE, OPTIONAL, REQUIRED };

struct OpParamDef {
  OpParamDef& ParamType(Option) { return *this; }
  OpParamDef& DataType(std::vector<ge::DataType> all) { return types = all, *this; }
  OpParamDef& Format(std::vector<ge::Format> all) { return formats = all, *this; }
  OpParamDef& ValueDepend(Option) { return has_values = true, *this; }
  OpParamDef& AutoContiguous() { return *this; }
  std::string name;
  std::vector<ge::DataType> types{};
  std::vector<ge::Format> formats{};
  bool has_values = false;
};

struct OpAttrDef {
  OpAttrDef& AttrType(Option) { return *this; }
  OpAttrDef& Int(int64_t value) { return preset = value, *this; }
  std::string name;
  int64_t preset = 0;
};

struct OpAICoreDef {
  OpAICoreDef& SetTiling(ge::graphStatus (*function)(gert::TilingContext*)) { return tiling = function, *this; }
  void AddConfig(const char* name) { chip = name; }
  ge::graphStatus (*tiling)(gert::TilingContext*) = nullptr;
  std::string chip;
};

struct OpDef {
  explicit OpDef(const char* name) : type_name(name) {}
  OpParamDef& Input(const char* name) { return inputs.emplace_back(OpParamDef{name}); }
  OpParamDef& Output(const char* name) { return outputs.emplace_back(OpParamDef{name}); }
  OpAttrDef& Attr(const char* name) { return attributes.emplace_back(OpAttrDef{name}); }
  OpDef& SetInferShape(ge::graphStatus (*function)(gert::InferShapeContext*)) { return infer_shape = function, *this; }
  OpDef& SetInferDataType(ge::graphStatus (*function)(gert::InferDataTypeContext*)) { return infer_type = function, *this; }
  OpAICoreDef& AICore() { return core; }

  std::string type_name;
  std::deque<OpParamDef> inputs, outputs;
  std::deque<OpAttrDef> attributes;
  ge::graphStatus (*infer_shape)(gert::InferShapeContext*) = nullptr;
  ge::graphStatus (*infer_type)(gert::InferDataTypeContext*) = nullptr;
  OpAICoreDef core;
};

OpDef registered();

}  // namespace ops

#define OP_ADD(Type) OpDef registered() { return Type(#Type); } static_assert(true)

inline int64_t stand_in_cache_line = 0;
