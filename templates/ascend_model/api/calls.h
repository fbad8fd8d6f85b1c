// How an API function reaches the core that is running it.
#pragma once

#include <stddef.h>

#include "../machine.h"

// A last parameter whose default records where the caller stands.
#define ASCEND_MODEL_CALL(name) \
  ::ascend_model::Call call = {name, __builtin_FILE(), __builtin_LINE()}

namespace ascend_model {

// Per host thread, so that launches may run side by side. Null outside a launch.
static thread_local Machine* machine = nullptr;

// A call made while the library was loading, when there was no launch to trap in.
static Call call_before_launch = {};

ASCEND_MODEL_FN bool is_before_launch(const Call& call) {
  if (!machine) call_before_launch = call;
  return !machine;
}

ASCEND_MODEL_FN Machine& on_core(const Call& call) {
  machine->begin_core_call(call);
  return *machine;
}

ASCEND_MODEL_FN Machine& on_thread(const Call& call) {
  machine->begin_thread_call(call);
  return *machine;
}

}  // namespace ascend_model
