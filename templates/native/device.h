// One GPU: its kernels, and running a program on it through the driver.
#pragma once

#include <unordered_map>

#include "arrays.h"
#include "program.h"
#include "stridegen/fault.h"

namespace stridegen::native {

// `hooks` holds the Python objects that codegen/runtime/native/devices.py names.
// All state is guarded by the GIL.
class Device {
 public:
  explicit Device(nb::handle hooks) : hooks_(nb::borrow(hooks)) {
    const nb::object figures = hooks.attr("target");
    target.arch = integer(figures.attr("arch"));
    target.multiprocessors = integer(figures.attr("multiprocessors"));
    target.l2_bytes = integer(figures.attr("l2_bytes"));
    target.shared_bytes = integer(figures.attr("shared_bytes"));
  }

  // Whether the calling thread's context is on this device.
  bool is_current() const {
    int current = -1;
    return !context_device_(&current) && current == index;
  }

  // Python renders and compiles a kernel the first time that it is wanted.
  const void* kernel(const host::Key& key) {
    if (const auto found = kernels_.find(key); found != kernels_.end()) return found->second;
    const char* name = reinterpret_cast<const char*>(key[0]);
    const List<Int> fields = host::range(1, key.size()).map([&](Int at) { return key[at]; });
    const Int handle = integer(hooks_.attr("kernel")(name, tuple_of(fields)));
    return kernels_[key] = reinterpret_cast<const void*>(handle);
  }

  bool is_capturing(void* stream) const {
    int status = 0;
    return stream && (stream_is_capturing_(stream, &status) || status);
  }

  // A bad index that was waited for declines the call. By then nothing of the caller's has
  // been written, so Python can make the call again and raise its error.
  void run(host::Program& program, void* stream, bool waits) {
    Fault* record = waits ? take_host_record() : nullptr;
    program.fault_record = waits ? reinterpret_cast<std::intptr_t>(record) : deferred_record_;
    program.link();
    int error = 0;
    {
      const nb::gil_scoped_release unlocked;  // a launch waits while the queue is full
      for (host::Step& step : program.steps) {
        error = step.kind == host::Step::Kind::kAwaitBounds
                    ? stream_synchronize_(stream)
                    : launch_kernel_(step.kernel, step.blocks, 1, 1, step.threads, 1, 1, step.pool_bytes, stream,
                                     step.arguments, nullptr);
        if (error || (step.kind == host::Step::Kind::kAwaitBounds && record->seen)) break;
      }
    }
    if (error) hooks_.attr("check")(error);
    if (!waits) return;
    const bool is_bad = record->seen;
    *record = {};
    host_records_.push_back(record);
    require(!is_bad);
  }

  host::CudaTarget target;

 private:
  // Kernels write it directly, which spares a copy after the wait.
  Fault* take_host_record() {
    if (host_records_.empty()) return new (reinterpret_cast<void*>(integer(hooks_.attr("host_record")()))) Fault{};
    Fault* record = host_records_.back();
    host_records_.pop_back();
    return record;
  }

  template <typename Function> Function* driver(const char* name) const {
    return reinterpret_cast<Function*>(integer(hooks_.attr("address_of")(name)));
  }

  struct KeyHash {
    std::size_t operator()(const host::Key& key) const {
      return std::accumulate(key.begin(), key.end(), std::size_t(0), [](std::size_t hash, Int part) { return 67 * hash + part; });
    }
  };
  using Launch = int(const void*, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, void*, void**, void**);

  const nb::object hooks_;
  const Int deferred_record_ = integer(hooks_.attr("deferred_record"));
  Launch* const launch_kernel_ = driver<Launch>("cuLaunchKernel");
  int (*const context_device_)(int*) = driver<int(int*)>("cuCtxGetDevice");
  int (*const stream_synchronize_)(void*) = driver<int(void*)>("cuStreamSynchronize");
  int (*const stream_is_capturing_)(void*, int*) = driver<int(void*, int*)>("cuStreamIsCapturing");
  std::unordered_map<host::Key, const void*, KeyHash> kernels_;
  std::vector<Fault*> host_records_;

 public:
  const Int index = integer(hooks_.attr("index"));
};

// A program for which every kernel can be had, and scratch memory too.
class DeviceProgram final : public host::Program {
 public:
  explicit DeviceProgram(Device& device) : Program("", device.target), device_(device) { has_scratch = true; }

  // A launch asks again for the kernel that was just found.
  const void* find(const host::Key& key) override { return last_kernel_ && key == last_key_ ? last_kernel_ : last_kernel_ = device_.kernel(last_key_ = key); }
  bool serves(host::Primitive, DType) const override { return true; }

 private:
  Device& device_;
  host::Key last_key_;
  const void* last_kernel_ = nullptr;
};

}  // namespace stridegen::native
