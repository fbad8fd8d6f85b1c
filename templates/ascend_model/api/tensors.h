// GlobalTensor and LocalTensor.
#pragma once

#include "calls.h"
#include "types.h"

namespace ascend_model {

// Lets the API, and not a kernel, see where a tensor points.
struct Handles {
  template <typename Tensor>
  ASCEND_MODEL_FN static auto of(const Tensor& tensor) {
    return tensor.at_;
  }

  template <typename Tensor, typename At>
  ASCEND_MODEL_FN static Tensor make(At at) {
    Tensor tensor;
    tensor.at_ = at;
    return tensor;
  }
};

// An integer on the device and a pointer in CANN's CPU mode, so only a cast is portable.
class PhysicalAddress {
 public:
  ASCEND_MODEL_FN explicit PhysicalAddress(uintptr_t address) : address_(address) {}

  template <typename T>
  ASCEND_MODEL_FN explicit operator T() const {
    return (T)address_;
  }

 private:
  uintptr_t address_;
};

}  // namespace ascend_model

namespace AscendC {

template <typename T>
class GlobalTensor {
  static_assert(ascend_model::kIsElement<T>, "GlobalTensor: unsupported element type");

 public:
  ASCEND_MODEL_FN void SetGlobalBuffer(T* data) {
    at_ = {reinterpret_cast<uintptr_t>(data)};
  }

  ASCEND_MODEL_FN void SetGlobalBuffer(T* data, uint64_t elements) {
    at_ = {reinterpret_cast<uintptr_t>(data), 0, elements * sizeof(T)};
  }

  ASCEND_MODEL_FN GlobalTensor operator[](uint64_t elements) const {
    GlobalTensor moved = *this;
    moved.at_.offset += elements * sizeof(T);
    return moved;
  }

  ASCEND_MODEL_FN T GetValue(uint64_t index,
                             ASCEND_MODEL_CALL("GlobalTensor::GetValue")) const {
    T value;
    on_core(call).read_global((*this)[index].at_, &value, sizeof value);
    return value;
  }

 private:
  friend ascend_model::Handles;
  ascend_model::Global at_;
};

template <typename T>
class LocalTensor {
  static_assert(ascend_model::kIsElement<T>, "LocalTensor: unsupported element type");

 public:
  ASCEND_MODEL_FN LocalTensor operator[](uint32_t elements) const {
    LocalTensor moved = *this;
    moved.at_.offset += uint64_t(elements) * sizeof(T);
    return moved;
  }

  ASCEND_MODEL_FN T GetValue(uint32_t index,
                             ASCEND_MODEL_CALL("LocalTensor::GetValue")) const {
    T value;
    on_core(call).read_local((*this)[index].at_, &value, sizeof value);
    return value;
  }

  ASCEND_MODEL_FN void SetValue(uint32_t index, T value,
                                ASCEND_MODEL_CALL("LocalTensor::SetValue")) const {
    on_core(call).write_local((*this)[index].at_, &value, sizeof value);
  }

  template <typename U>
  ASCEND_MODEL_FN LocalTensor<U> ReinterpretCast() const {
    return ascend_model::Handles::make<LocalTensor<U>>(at_);
  }

  ASCEND_MODEL_FN ascend_model::PhysicalAddress GetPhyAddr(
      ASCEND_MODEL_CALL("LocalTensor::GetPhyAddr")) const {
    return ascend_model::PhysicalAddress(on_core(call).local_address(at_));
  }

 private:
  friend ascend_model::Handles;
  ascend_model::Local at_;
};

}  // namespace AscendC
