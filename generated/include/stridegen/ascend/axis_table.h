// For kernels with more axes than fit the 336 bytes of a SIMT function's arguments.
#pragma once

#include "stridegen/ascend/dma.h"

namespace stridegen::ascend {

// Arrays of one length, end to end in UB. Make it a temporary among the arguments of
// asc_vf_call: its TPipe then waits for the threads before the table goes.
template <typename Count> class AxisTable {
 public:
  template <uint32_t kAxes, typename... Items>
  __aicore__ inline explicit AxisTable(const Items (&... columns)[kAxes]) {
    pipe_.InitBuffer(buffer_, sizeof...(columns) * kAxes * sizeof(Count));
    (Append(columns, kAxes), ...);
    Order<HardEvent::S_V>();
  }

  __aicore__ inline const __ubuf__ Count* Address() {
    return (const __ubuf__ Count*)buffer_.Get<Count>().GetPhyAddr();
  }

 private:
  template <typename Item> __aicore__ inline void Append(const Item* column, uint32_t axes) {
    LocalTensor<Count> table = buffer_.Get<Count>();
    for (uint32_t axis = 0; axis < axes; ++axis) {
      table.SetValue(filled_++, static_cast<Count>(column[axis]));
    }
  }

  TPipe pipe_;
  TBuf<TPosition::VECCALC> buffer_;
  uint32_t filled_ = 0;
};

}  // namespace stridegen::ascend
