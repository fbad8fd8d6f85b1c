// asc_atomic_add for the 32- and 64-bit types.
#pragma once

#include "../api/atomics.h"

ASCEND_MODEL_ATOMIC_ADD(int32_t)
ASCEND_MODEL_ATOMIC_ADD(uint32_t)
ASCEND_MODEL_ATOMIC_ADD(int64_t)
ASCEND_MODEL_ATOMIC_ADD(uint64_t)
ASCEND_MODEL_ATOMIC_ADD(float)
