// Addresses in global memory, held as numbers.
#pragma once

#include "stridegen/base.h"

namespace stridegen {

// The compiler cannot tell where a number points, and would use generic accesses.
STRIDEGEN_INLINE char* global_at(u64 address) {
#ifdef __CUDA_ARCH__
  return static_cast<char*>(__cvta_global_to_generic(address));
#else
  return reinterpret_cast<char*>(address);
#endif
}

// An address that stays in registers, where the compiler would sum it again at every use.
STRIDEGEN_INLINE u64 kept_address(const char* at) {
  u64 address = reinterpret_cast<u64>(at);
#ifdef __CUDA_ARCH__
  asm("" : "+l"(address));
#endif
  return address;
}

}  // namespace stridegen
