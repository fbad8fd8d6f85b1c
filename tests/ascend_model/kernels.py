"""Small test kernels. Those of one test module are compiled as one unit."""

import re
from dataclasses import dataclass

import numpy as np
import pytest

from codegen.backends.ascend_model import AscendModel, AscendTrap, TrapKind

INCLUDES = """
#include "kernel_operator.h"
#include "simt_api/asc_simt.h"
#include "simt_api/asc_bf16.h"
#include "simt_api/asc_fp16.h"
#include "simt_api/device_atomic_functions.h"
using namespace AscendC;
"""

HELPERS = """
using u8 = uint8_t;
using u32 = uint32_t;
using Local = LocalTensor<u32>;
using Global = GlobalTensor<u32>;
using InQueue = TQue<TPosition::VECIN, 1>;
using OutQueue = TQue<TPosition::VECOUT, 1>;
using BoundQueue = TQueBind<TPosition::VECIN, TPosition::VECOUT, 1>;
using Scratch = TBuf<TPosition::VECCALC>;
using Rows = DataCopyExtParams;
using E = HardEvent;
constexpr auto kIn = DataCopyMVType::OUT_TO_UB, kOut = DataCopyMVType::UB_TO_OUT;

template <typename T = u32> __aicore__ inline GlobalTensor<T> global(GM_ADDR at) {
  GlobalTensor<T> tensor;
  tensor.SetGlobalBuffer((__gm__ T*)at);
  return tensor;
}

template <typename T = u32> __aicore__ inline LocalTensor<T> local(u32 bytes = 1024) {
  InQueue queue;
  GetTPipePtr()->InitBuffer(queue, 1, bytes);
  return queue.AllocTensor<T>();
}

template <typename T> __aicore__ inline void load(
    LocalTensor<T> dst, GlobalTensor<T> src, Rows rows = {1, 32, 0, 0, 0}) {
  DataCopyPad(dst, src, rows, {false, 0, 0, 0});
}

template <typename T> __aicore__ inline void store(
    GlobalTensor<T> dst, LocalTensor<T> src, Rows rows = {1, 32, 0, 0, 0}) {
  DataCopyPad(dst, src, rows);
}

template <HardEvent event> __aicore__ inline void sync() {
  const int32_t id = GetTPipePtr()->FetchEventID(event);
  SetFlag<event>(id);
  WaitFlag<event>(id);
}

__aicore__ inline void sync_all() { PipeBarrier<PIPE_ALL>(); }

// A Gather table whose eight offsets are all the same.
__aicore__ inline Local table_of(u32 offset, u32 bytes = 512) {
  Local table = local(bytes);
  Duplicate(table, offset, 8);
  sync_all();
  return table;
}
"""

WORDS = 1024  # in each of x and y
_CHOICE = re.compile(r"`([^`|]*)\|([^`]*)`")


def unit(bodies, functions=""):
    """An entry for each body, with `pipe`, and `x` and `y` over `x_gm` and `y_gm`."""
    entries = (
        f'extern "C" __global__ __aicore__ void {name}(GM_ADDR x_gm, GM_ADDR y_gm) {{\n'
        f"  TPipe pipe;\n  Global x = global(x_gm), y = global(y_gm);\n{body}\n}}\n"
        for name, body in bodies.items()
    )
    return INCLUDES + HELPERS + functions + "".join(entries)


def run(source, entry, blocks=1, model=None):
    """y, after a run on a read-only x of 0, 1, 2, ... and a y of zeros."""
    # Both lie in one allocation with gaps, so that an overrun never lands in the other.
    memory = np.zeros((5, WORDS), np.uint32)
    x, y = memory[1], memory[3]
    x[:] = np.arange(WORDS)
    x.flags.writeable = False
    try:
        (model or AscendModel()).run(source, x, y, entry=entry, blocks=blocks)
    finally:
        assert not memory[::2].any()
        assert np.array_equal(x, np.arange(WORDS))
    return y


@dataclass(frozen=True)
class Mistake:
    """A kernel in two versions, which differ where the body says `wrong|right`."""

    kind: TrapKind
    body: str
    message: str  # a pattern
    blocks: int = 1


class Mistakes(dict):
    def __init__(self, functions="", **mistakes):
        super().__init__(mistakes)
        bodies = {
            f"{name}_{version}": _CHOICE.sub(choice, mistake.body)
            for name, mistake in mistakes.items()
            for version, choice in (("wrong", r"\1"), ("right", r"\2"))
        }
        self.source = unit(bodies, functions)

    def check(self, name):
        """The wrong version traps as it should, and the right one then passes."""
        mistake = self[name]
        with pytest.raises(AscendTrap, match=mistake.message) as raised:
            run(self.source, f"{name}_wrong", mistake.blocks)
        assert raised.value.kind == mistake.kind
        run(self.source, f"{name}_right", mistake.blocks)
