// A stand-in for aclnn. A call prints its arguments as JSON, and reads its result's bytes.
#pragma once

#include <cstdint>
#include <cstdio>
#include <vector>

#include "acl/acl.h"

struct aclOpExecutor;
struct aclIntArray {
  std::vector<int64_t> items;
};
struct aclTensor {
  std::vector<int64_t> shape, strides;
  aclDataType type;
  unsigned char* data;
  size_t bytes() const { return shape[0] * strides[0] * (type == ACL_FLOAT ? 4 : 8); }
};

inline int aclnnInit(const char*) { return 0; }
inline int aclnnFinalize() { return 0; }
inline aclIntArray* aclCreateIntArray(const int64_t* items, uint64_t count) { return new aclIntArray{{items, items + count}}; }
inline int aclDestroyIntArray(const aclIntArray* array) { return delete array, 0; }
inline aclTensor* aclCreateTensor(const int64_t* shape, uint64_t rank, aclDataType type, const int64_t* strides, int64_t,
                                  aclFormat, const int64_t*, uint64_t, void* data) {
  return new aclTensor{{shape, shape + rank}, {strides, strides + rank}, type, static_cast<unsigned char*>(data)};
}
inline int aclDestroyTensor(const aclTensor* tensor) { return delete tensor, 0; }

namespace stand_in {

inline void print(int64_t number) { std::printf("%lld", static_cast<long long>(number)); }
inline void print(const std::vector<int64_t>& items) {
  for (const int64_t& item : items) std::printf(&item == &items[0] ? "[" : ", "), print(item);
  std::printf("]");
}
inline void print(const aclIntArray* array) { print(array->items); }
inline void print(const aclTensor* tensor) {
  std::printf("{\"dtype\": \"%s\", \"shape\": ", tensor->type == ACL_FLOAT ? "float32" : "int64"), print(tensor->shape);
  std::printf(", \"data\": \"");
  for (size_t at = 0; at < tensor->bytes(); ++at) std::printf("%02x", tensor->data[at]);
  std::printf("\"}");
}

template <typename... Arguments> int call(aclTensor* output, Arguments... arguments) {
  ((print(arguments), std::printf("\n")), ...);
  std::fflush(stdout);
  return std::fread(output->data, 1, output->bytes(), stdin) != output->bytes();
}

}  // namespace stand_in
