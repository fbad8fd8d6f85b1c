"""What lies outside the subset does not compile."""

import pytest

from codegen.backends.base import CompileError
from tests.ascend_model.kernels import run, unit

WIDEST = ", ".join(["int64_t"] * 42)
REFUSED = {
    "element_type": ("LocalTensor<long double> a;", "unsupported element type"),
    "gather_type": (
        "Gather(local<double>(), local<double>(), local(), 0, 1);",
        "Gather: T must be",
    ),
    "gather_of_8_bytes": (
        "Gather(local<uint64_t>(), local<uint64_t>(), local(), 0, 1);",
        "gather pairs",
    ),
    "simt_arguments": (
        f"asc_vf_call<takes<{WIDEST}, bool>>(dim3(1), {'0, ' * 42}true);",
        "over 336 bytes",
    ),
    "simt_double": ("asc_vf_call<takes<double>>(dim3(1), 1.0);", "no SIMT type"),
    "struct_to_callee": ("first<Rows>({});", "take and return only scalars"),
    "struct_from_callee": ("made<Rows>();", "take and return only scalars"),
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
template <typename... T> __simt_vf__ inline void takes(T...) {}
template <typename T>
__simt_callee__ inline int first(const T value, int n = 0) { return n; }
template <typename T> __simt_callee__ static inline T made() { return T(); }
"""


@pytest.mark.parametrize("name", REFUSED)
def test_is_refused(name):
    body, message = REFUSED[name]
    with pytest.raises(CompileError, match=f"(error|uses).*{message}"):
        run(unit({"kernel": body}, FUNCTIONS), "kernel")


def test_the_surrounding_text_compiles():
    body = f"""asc_vf_call<bounded<2048>>(dim3(1)); PipeBarrier<PIPE_V>();
    asc_vf_call<takes<{WIDEST}>>(dim3(1){", 0" * 42});
    Rows rows; first<Rows&>(rows); first(&rows); made<half>();"""
    assert not run(unit({"kernel": body}, FUNCTIONS), "kernel").any()
