// asc_atomic_add for half.
#pragma once

#include "../api/atomics.h"

ASCEND_MODEL_ATOMIC_ADD(half)
