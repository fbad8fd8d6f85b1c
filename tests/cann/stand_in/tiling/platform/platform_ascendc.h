#pragma once

#include "register/op_def_registry.h"

namespace platform_ascendc {

enum class CoreMemType { UB };

class PlatformAscendC {
 public:
  explicit PlatformAscendC(fe::PlatFormInfos* info) : info_(info) {}
  uint32_t GetCoreNumAiv() const { return info_->cores; }
  void GetCoreMemSize(const CoreMemType&, uint64_t& bytes) const { bytes = info_->ub_bytes; }

 private:
  fe::PlatFormInfos* info_;
};

}  // namespace platform_ascendc
