// Shared memory whose size the launch gives, for kernels that want more than 48 KiB.
#pragma once

#include "stridegen/base.h"

namespace stridegen {

// No GPU gives more. A launch has the bytes that its `pool_bytes` says.
using Pool = char[227 << 10];

STRIDEGEN_BODY Pool& pool_of_block() {
#ifdef __CUDACC__
  alignas(16) extern __shared__ char pool_memory[];
#else
  alignas(16) __shared__ Pool pool_memory;
#endif
  return reinterpret_cast<Pool&>(pool_memory);
}

}  // namespace stridegen
