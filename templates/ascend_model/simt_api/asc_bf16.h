// asc_atomic_add for bfloat16_t.
#pragma once

#include "../api/atomics.h"

ASCEND_MODEL_ATOMIC_ADD(bfloat16_t)
