// GM: the tensors given to a launch, and a sparse shadow of the bytes it touches.
#pragma once

#include <unordered_map>
#include <vector>

#include "races.h"

namespace ascend_model {

// Mirrored by a ctypes structure in Python.
struct Region {
  const char* name;
  uintptr_t begin, end;
  bool writable;
};

struct Tensor : Region {
  bool tracked;  // bytes that nobody may write cannot race, and need no shadow

  bool holds(uintptr_t address, uint64_t bytes) const {
    return address >= begin && address <= end && bytes <= end - address;
  }
};

class GlobalMemory {
 public:
  GlobalMemory(const Region* regions, int count, RaceDetector& races) : races_(races) {
    for (const Region* mine = regions; mine != regions + count; ++mine) {
      bool tracked = false;
      for (const Region* other = regions; other != regions + count; ++other)
        tracked |= other->writable && other->begin < mine->end && mine->begin < other->end;
      tensors_.push_back({*mine, tracked});
    }
  }

  const Tensor* find(uintptr_t address, uint64_t bytes, Access access) const {
    for (const Tensor& tensor : tensors_)
      if (tensor.holds(address, bytes) && (access == Access::kRead || tensor.writable))
        return &tensor;
    return nullptr;
  }

  // The one tensor that holds the whole range.
  const Tensor& resolve(uintptr_t address, uint64_t bytes, Access access) const {
    if (const Tensor* tensor = find(address, bytes, access)) return *tensor;
    report_stray(address, bytes, access);
  }

  const Tensor& resolve(const Global& at, uint64_t bytes, Access access) const {
    if (at.base == 0)
      trap(Rule::kBounds, "the GlobalTensor points nowhere; call SetGlobalBuffer first");
    if (at.declared != UINT64_MAX &&
        (at.offset > at.declared || bytes > at.declared - at.offset))
      trap(Rule::kBounds,
           "touches bytes %" PRId64 "..%" PRId64 " of a GlobalTensor to which "
           "SetGlobalBuffer gave %" PRIu64 " bytes",
           int64_t(at.offset), int64_t(at.offset + bytes - 1), at.declared);
    return resolve(at.base + at.offset, bytes, access);
  }

  // Records an access to a range within a resolved tensor, and returns its bytes.
  uint8_t* touch(const Tensor& tensor, uintptr_t address, uint64_t bytes, Access access) {
    if (tensor.tracked) shadow(tensor, address, address + bytes, access);
    return reinterpret_cast<uint8_t*>(address);
  }

  [[noreturn]] __attribute__((cold)) void report_stray(uintptr_t address, uint64_t bytes,
                                                       Access access) const {
    const char* verb = access == Access::kRead ? "reads" : "writes";
    if (tensors_.empty()) trap(Rule::kBounds, "%s GM, but the launch has no tensors", verb);
    const Tensor* nearest = find(address, bytes, Access::kRead);
    const bool read_only = nearest != nullptr;
    if (!read_only) nearest = &nearest_to(address);
    const Text act = text("%s bytes %" PRId64 "..%" PRId64 " of %s", verb,
                          int64_t(address - nearest->begin),
                          int64_t(address - nearest->begin + bytes - 1), nearest->name);
    if (read_only) trap(Rule::kBounds, "%s, which is read-only", act.chars);
    trap(Rule::kBounds,
         "%s, which has %" PRIu64 " bytes; a GM access must lie within one tensor of "
         "the launch",
         act.chars, uint64_t(nearest->end - nearest->begin));
  }

 private:
  // Small, so that a widely strided access pays for little more than it touches.
  static constexpr uint64_t kPageBytes = 256;

  struct Page {
    Cell cells[kPageBytes];
  };

  void shadow(const Tensor& tensor, uintptr_t at, uintptr_t end, Access access) {
    while (at < end) {
      if (!page_ || at / kPageBytes != page_number_) {
        page_number_ = at / kPageBytes;
        page_ = &pages_[page_number_];
      }
      const uint64_t room = kPageBytes - at % kPageBytes;
      const uint64_t count = end - at < room ? end - at : room;
      races_.touch(page_->cells + at % kPageBytes, count, access,
                   {tensor.name, at - tensor.begin});
      at += count;
    }
  }

  const Tensor& nearest_to(uintptr_t address) const {
    const auto distance = [address](const Tensor& tensor) -> uint64_t {
      if (address < tensor.begin) return tensor.begin - address;
      return address < tensor.end ? 0 : address - tensor.end + 1;
    };
    const Tensor* nearest = &tensors_.front();
    for (const Tensor& tensor : tensors_)
      if (distance(tensor) < distance(*nearest)) nearest = &tensor;
    return *nearest;
  }

  RaceDetector& races_;
  std::vector<Tensor> tensors_;
  std::unordered_map<uintptr_t, Page> pages_;  // by address, so that aliases share them
  Page* page_ = nullptr;                       // the one used last
  uintptr_t page_number_ = 0;
};

}  // namespace ascend_model
