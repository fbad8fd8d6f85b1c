// The runtime's one export, which Python calls. A launch owns all of its state, so
// launches may run on several threads and a trap leaves nothing behind.
#include "core.h"

namespace ascend_model {

// A positive status is the number of the Rule that was broken.
enum Status { kOk = 0, kWrongArgumentCount = -1, kOutOfMemory = -2 };

extern "C" __attribute__((visibility("default"))) int ascend_model_launch(
    const Launch* launch, char* message, size_t capacity) {
  try {
    Core core(*launch);
    try {
      core.run();
      return kOk;
    } catch (const Trap& raised) {
      snprintf(message, capacity, "%s: %s", core.origin().describe().chars,
               raised.detail.chars);
      return int(raised.rule);
    }
  } catch (const WrongArgumentCount& wrong) {
    snprintf(message, capacity, "%d", wrong.expected);
    return kWrongArgumentCount;
  } catch (const std::bad_alloc&) {
    return kOutOfMemory;
  }
}

}  // namespace ascend_model
