// A function with a stack of its own, which can pause and be resumed.
#pragma once

#include <stdint.h>
#include <sys/mman.h>

#include <new>

#if !defined(__x86_64__) || !defined(__ELF__)
#include <ucontext.h>
#endif
#ifdef __SANITIZE_ADDRESS__
#include <sanitizer/asan_interface.h>
#endif

namespace stridegen::shim {

#if defined(__x86_64__) && defined(__ELF__)

// swapcontext makes a system call, which would cost more than most kernel threads do.
__attribute__((naked, noinline)) static void switch_stacks(void** /*save*/, void* /*load*/) {
  asm("push %rbp; push %rbx; push %r12; push %r13; push %r14; push %r15\n"
      "mov %rsp, (%rdi); mov %rsi, %rsp\n"
      "pop %r15; pop %r14; pop %r13; pop %r12; pop %rbx; pop %rbp; ret");
}

struct Context {
  void* stack_pointer = nullptr;

  void prepare(char* stack, size_t bytes, void (*body)()) {
    // What switch_stacks pops: six registers, then `body`, aligned as after a call.
    void** frame = reinterpret_cast<void**>(stack + bytes) - 8;
    frame[6] = reinterpret_cast<void*>(body);
    frame[7] = nullptr;
    stack_pointer = frame;
  }
  void switch_to(Context& other) {
    // Called indirectly, so that the compiler assumes nothing about the registers.
    static void (*volatile const call)(void**, void*) = switch_stacks;
    call(&stack_pointer, other.stack_pointer);
  }
};

#else

struct Context {
  ucontext_t context;

  void prepare(char* stack, size_t bytes, void (*body)()) {
    getcontext(&context);
    context.uc_stack.ss_sp = stack;
    context.uc_stack.ss_size = bytes;
    context.uc_link = nullptr;
    makecontext(&context, body, 0);
  }
  void switch_to(Context& other) { swapcontext(&context, &other.context); }
};

#endif

// `body` must never return: it ends by switching away for good.
struct Fiber : Context {
  static constexpr size_t kStackBytes = 256 << 10;
  char* stack = nullptr;

  // `number` staggers the stacks, which would otherwise share a few cache sets.
  void start(void (*body)(), unsigned number) {
    if (!stack) {
      void* memory = mmap(nullptr, kStackBytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
      if (memory == MAP_FAILED) throw std::bad_alloc();
      stack = static_cast<char*>(memory);
    }
    prepare(stack, kStackBytes - number % 64 * 320, body);
  }

  // After a fiber was abandoned in the middle of a function.
  void forget_frames() {
#ifdef __SANITIZE_ADDRESS__
    if (stack) __asan_unpoison_memory_region(stack, kStackBytes);
#endif
  }
};

}  // namespace stridegen::shim
