// Memory that a kernel touches only because it runs on a host: its stack, its constants
// and the thread variables. Instrumentation reports these accesses along with GM's.
#pragma once

#include <dlfcn.h>

#include "../machine.h"

namespace ascend_model {

class HostMemory {
 public:
  explicit HostMemory(BlockEntry entry) : image_(image_of(uintptr_t(entry))) {}

  // The kernel's frames lie below `top`; returns the previous top.
  uintptr_t set_stack_top(uintptr_t top) {
    const uintptr_t previous = stack_top_;
    stack_top_ = top;
    return previous;
  }

  bool is_local(uintptr_t address) const {
    return address < stack_top_ && address >= uintptr_t(__builtin_frame_address(0));
  }

  // Whether the address lies in the kernel's shared library.
  bool is_constant(uintptr_t address) {
    // A library is one mapping, so what lies between two of its addresses is its own.
    if (address >= image_ && address <= highest_constant_) return true;
    if (image_of(address) != image_) return false;
    highest_constant_ = address;
    return true;
  }

  ThreadVariables variables{};

  bool is_thread_variable(uintptr_t address) const {
    const auto within = [address](const dim3* variable) {
      return address - uintptr_t(variable) < sizeof(dim3);
    };
    return within(variables.thread_idx) || within(variables.block_dim) ||
           within(variables.block_idx) || within(variables.grid_dim);
  }

 private:
  static uintptr_t image_of(uintptr_t address) {
    Dl_info found;
    return dladdr(reinterpret_cast<void*>(address), &found) ? uintptr_t(found.dli_fbase) : 0;
  }

  const uintptr_t image_;
  uintptr_t highest_constant_ = 0;
  uintptr_t stack_top_ = 0;
};

}  // namespace ascend_model
