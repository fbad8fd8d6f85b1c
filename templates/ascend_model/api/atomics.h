// What the overloads of asc_atomic_add share. Each type has its own header in simt_api/.
#pragma once

#include "calls.h"
#include "types.h"

#define ASCEND_MODEL_ATOMIC_ADD(T)                                                   \
  ASCEND_MODEL_FN T asc_atomic_add(T* address, T value,                              \
                                   ASCEND_MODEL_CALL("asc_atomic_add")) {            \
    on_thread(call).atomic_add(reinterpret_cast<uintptr_t>(address), &value,         \
                               ascend_model::kTypeOf<T>);                            \
    return value;                                                                    \
  }
