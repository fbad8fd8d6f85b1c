"""What lies outside the subset does not compile."""

import pytest

from codegen.backends.base import CompileError
from tests.ascend_model.kernels import run, unit

REFUSED = {
    "element_type": ("LocalTensor<long double> a;", "unsupported element type"),
    "gather_type": (
        "Gather(local<double>(), local<double>(), local(), 0, 1);",
        "Gather: T must be",
    ),
    "dma_atomic_type": ("SetAtomicAdd<uint8_t>();", "SetAtomicAdd: T must be"),
    "simt_atomic_type": ("asc_atomic_add((double*)y_gm, 1.0);", "asc_atomic_add"),
    "division_type": (
        "int32_t m, s; GetUintDivMagicAndShift(m, s, 3);",
        "T must be uint32_t or uint64_t",
    ),
    "six_dims": ("NdDmaParams<u32, 6> params;", "dim must be 1..5"),
    "nddma_outwards": ("DataCopy<u32, 1>(y, local(), {});", "from GM to UB only"),
    "padding_outwards": (
        "DataCopyPad<u32>(y, local(), {}, {false, 0, 0, 0});",
        "takes no DataCopyPadExtParams",
    ),
    "scalar_barrier": ("PipeBarrier<PIPE_S>();", "PIPE_S takes no barrier"),
    "global_set_value": ("y.SetValue(0, 1);", "SetValue"),
    "cross_core_barrier": ("SyncAll();", "SyncAll"),
    "four_of_five_fields": ("DataCopyExtParams p{1, 32, 0, 0};", "DataCopyExtParams"),
    "narrowing": ("DataCopyExtParams p{x.GetValue(0), 32, 0, 0, 0};", "narrow"),
    "uncast_address": ("uint64_t at = local().GetPhyAddr();", "PhysicalAddress"),
    "tensor_to_threads": (
        "asc_vf_call<takes_tensor>(dim3(1), x);",
        "only scalars and GM pointers",
    ),
    "launch_bound": ("asc_vf_call<bounded<2049>>(dim3(1));", "must be 1..2048"),
    "tiling_macro_in_direct_launch": (
        "if (TILING_KEY_IS(1)) {}",
        "only in an operator",
    ),
    "undefined_function": ("void absent(); absent();", "absent"),
}
FUNCTIONS = """
__simt_vf__ inline void takes_tensor(Global) {}
template <int N> __simt_vf__ __launch_bounds__(N) inline void bounded() {}
"""


@pytest.mark.parametrize("name", REFUSED)
def test_is_refused(name):
    body, message = REFUSED[name]
    with pytest.raises(CompileError, match=f"(error|uses).*{message}"):
        run(unit({"kernel": body}, FUNCTIONS), "kernel")


def test_the_surrounding_text_compiles():
    body = "asc_vf_call<bounded<2048>>(dim3(1));"
    assert not run(unit({"kernel": body}, FUNCTIONS), "kernel").any()
