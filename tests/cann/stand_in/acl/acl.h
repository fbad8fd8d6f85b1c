// A stand-in for the ACL runtime, whose device memory is the host's.
#pragma once

#include <cstdlib>
#include <cstring>

using aclrtStream = void*;
enum aclDataType { ACL_FLOAT, ACL_INT64 };
enum aclFormat { ACL_FORMAT_ND };
enum aclrtMemMallocPolicy { ACL_MEM_MALLOC_HUGE_FIRST };
enum aclrtMemcpyKind { ACL_MEMCPY_HOST_TO_DEVICE, ACL_MEMCPY_DEVICE_TO_HOST };

inline int aclrtSetDevice(int) { return 0; }
inline int aclrtResetDevice(int) { return 0; }
inline int aclrtCreateStream(aclrtStream*) { return 0; }
inline int aclrtDestroyStream(aclrtStream) { return 0; }
inline int aclrtSynchronizeStream(aclrtStream) { return 0; }
inline int aclrtMalloc(void** memory, size_t bytes, aclrtMemMallocPolicy) { return !(*memory = std::malloc(bytes)); }
inline int aclrtFree(void* memory) { return std::free(memory), 0; }
inline int aclrtMemcpy(void* to, size_t room, const void* from, size_t bytes, aclrtMemcpyKind) {
  return bytes > room || !std::memcpy(to, from, bytes);
}
