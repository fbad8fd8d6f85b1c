// Flags between two pipes, and barriers within one.
#pragma once

#include "calls.h"

enum pipe_t { PIPE_S, PIPE_V, PIPE_MTE2, PIPE_MTE3, PIPE_ALL };  // ordered as Pipe is

namespace AscendC {

// The setting pipe in the high hex digit, the waiting pipe in the low one.
enum class HardEvent : uint8_t {
  S_V = 0x01, S_MTE2 = 0x02, S_MTE3 = 0x03,
  V_S = 0x10, V_MTE2 = 0x12, V_MTE3 = 0x13,
  MTE2_S = 0x20, MTE2_V = 0x21, MTE2_MTE3 = 0x23,
  MTE3_S = 0x30, MTE3_V = 0x31, MTE3_MTE2 = 0x32,
};

}  // namespace AscendC

namespace ascend_model {

ASCEND_MODEL_FN Event pipes_of(AscendC::HardEvent event) {
  return {Pipe(uint8_t(event) >> 4), Pipe(uint8_t(event) & 0xf)};
}

}  // namespace ascend_model

namespace AscendC {

template <HardEvent event>
ASCEND_MODEL_FN void SetFlag(int32_t id, ASCEND_MODEL_CALL("SetFlag")) {
  on_core(call).set_flag(ascend_model::pipes_of(event), id);
}

template <HardEvent event>
ASCEND_MODEL_FN void WaitFlag(int32_t id, ASCEND_MODEL_CALL("WaitFlag")) {
  on_core(call).wait_flag(ascend_model::pipes_of(event), id);
}

template <pipe_t pipe>
ASCEND_MODEL_FN void PipeBarrier(ASCEND_MODEL_CALL("PipeBarrier")) {
  static_assert(pipe != PIPE_S, "PipeBarrier: PIPE_S takes no barrier");
  if constexpr (pipe == PIPE_ALL) {
    on_core(call).barrier_all();
  } else {
    on_core(call).barrier(ascend_model::Pipe(pipe));
  }
}

}  // namespace AscendC
