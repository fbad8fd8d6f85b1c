// TPipe and the queues and scratch buffers that it hands UB to.
#pragma once

#include "ordering.h"
#include "tensors.h"

namespace AscendC {

enum class TPosition : uint8_t { VECIN, VECOUT, VECCALC };  // ordered as Position is

class TPipe;

}  // namespace AscendC

namespace ascend_model {

// A queue's buffers are filled by the first pipe of `handover` and drained by the second.
template <Position position, AscendC::HardEvent handover, int32_t depth>
class Queue {
  static_assert(depth > 0, "a queue's depth must be positive");

 public:
  template <typename T>
  ASCEND_MODEL_FN AscendC::LocalTensor<T> AllocTensor(ASCEND_MODEL_CALL("AllocTensor")) {
    return Handles::make<AscendC::LocalTensor<T>>(on_core(call).allocate(handle_));
  }

  template <typename T>
  ASCEND_MODEL_FN void EnQue(const AscendC::LocalTensor<T>& tensor,
                             ASCEND_MODEL_CALL("EnQue")) {
    on_core(call).enqueue(handle_, Handles::of(tensor));
  }

  template <typename T>
  ASCEND_MODEL_FN AscendC::LocalTensor<T> DeQue(ASCEND_MODEL_CALL("DeQue")) {
    return Handles::make<AscendC::LocalTensor<T>>(on_core(call).dequeue(handle_));
  }

  // CANN takes a mutable reference too, so a const tensor must not compile here either.
  template <typename T>
  ASCEND_MODEL_FN void FreeTensor(AscendC::LocalTensor<T>& tensor,
                                  ASCEND_MODEL_CALL("FreeTensor")) {
    on_core(call).release(handle_, Handles::of(tensor));
  }

 private:
  friend AscendC::TPipe;
  int32_t handle_ = kNoHandle;
};

}  // namespace ascend_model

namespace AscendC {

template <TPosition position, int32_t depth>
class TQue : public ascend_model::Queue<
                 ascend_model::Position(position),
                 position == TPosition::VECIN ? HardEvent::MTE2_V : HardEvent::V_MTE3,
                 depth> {
  static_assert(position != TPosition::VECCALC, "TQue: use VECIN or VECOUT");
};

template <TPosition src, TPosition dst, int32_t depth>
class TQueBind : public ascend_model::Queue<ascend_model::Position::kVecIn,
                                            HardEvent::MTE2_MTE3, depth> {
  static_assert(src == TPosition::VECIN && dst == TPosition::VECOUT,
                "TQueBind: only VECIN to VECOUT is supported");
};

template <TPosition position>
class TBuf {
  static_assert(position == TPosition::VECCALC, "TBuf: use VECCALC");

 public:
  template <typename T>
  ASCEND_MODEL_FN LocalTensor<T> Get(ASCEND_MODEL_CALL("TBuf::Get")) {
    return ascend_model::Handles::make<LocalTensor<T>>(
        on_core(call).get_scratch(handle_));
  }

 private:
  friend TPipe;
  int32_t handle_ = ascend_model::kNoHandle;
};

class TPipe {
 public:
  ASCEND_MODEL_FN TPipe(ASCEND_MODEL_CALL("TPipe")) : open_(!is_before_launch(call)) {
    if (open_) on_core(call).open_pipe(this);
  }

  ASCEND_MODEL_FN ~TPipe() {
    if (open_) ascend_model::on_core({"~TPipe", nullptr, 0}).close_pipe();
  }

  TPipe(const TPipe&) = delete;
  TPipe& operator=(const TPipe&) = delete;

  template <ascend_model::Position position, HardEvent handover, int32_t depth>
  ASCEND_MODEL_FN void InitBuffer(ascend_model::Queue<position, handover, depth>& queue,
                                  uint8_t num, uint32_t bytes,
                                  ASCEND_MODEL_CALL("InitBuffer")) {
    queue.handle_ = on_core(call).init_queue(
        queue.handle_, position, ascend_model::pipes_of(handover), depth, num, bytes);
  }

  template <TPosition position>
  ASCEND_MODEL_FN void InitBuffer(TBuf<position>& buffer, uint32_t bytes,
                                  ASCEND_MODEL_CALL("InitBuffer")) {
    buffer.handle_ = on_core(call).init_scratch(buffer.handle_, bytes);
  }

  // Nothing is reserved, so the first id is always the one on offer.
  ASCEND_MODEL_FN int32_t FetchEventID(HardEvent, ASCEND_MODEL_CALL("FetchEventID")) {
    on_core(call);
    return 0;
  }

 private:
  bool open_;
};

ASCEND_MODEL_FN TPipe* GetTPipePtr(ASCEND_MODEL_CALL("GetTPipePtr")) {
  return static_cast<TPipe*>(on_core(call).current_pipe());
}

}  // namespace AscendC
