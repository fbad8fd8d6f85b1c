"""A sample of the kernels that are made on demand, for the text that only they hold."""

from dataclasses import replace

from codegen.ir import dtypes
from codegen.ir.indexing import Reduction
from codegen.ir.matrix import Matrix
from codegen.ir.spec import STANDARD_RANK, Spec
from codegen.ops.registry import kernels_of
from codegen.targets.cuda.copy.scaled import ScalableSpec
from codegen.targets.cuda.scaling import FactorForm, ScalingSpec
from codegen.targets.cuda.scatter.atomic import AtomicSpec
from codegen.targets.cuda.scatter.private import PrivateSpec
from codegen.targets.cuda.scatter.staged import ScatterStagedSpec

# Between them they take every branch of convert.h.
_CASTS = (
    "uint8:float16",
    "int32:bfloat16",
    "int64:bfloat16",
    "uint64:bfloat16",
    "int64:int16",
    "float64:float16",
    "float32:bfloat16",
    "float64:float32",
    "bfloat16:float64",
    "float16:int8",
    "float64:int32",
    "float32:uint64",
    "float32:bool",
    "bool:float32",
    "float32:complex64",
    "complex128:complex64",
    "float32:float8_e4m3fn",
    "float64:float8_e5m2fnuz",
    "bfloat16:float8_e5m2",
    "float8_e4m3fn:float16",
    "float8_e4m3fnuz:float32",
    "float8_e5m2:float64",
)
# And these every branch of ascend/reduce.h.
_REDUCED = ("bool", "int8", "float16", "float32", "complex64")


def sample_on_demand(target: str) -> list[Spec]:
    """They compile as one unit."""
    if target == "cuda":
        scaled = _scaled() + _scaled_by_item()
        return _casts(target) + _widened() + scaled + _cast_moves() + _scatters()
    return _casts(target) + _ordered_scatters()


def _casts(target: str) -> list[Spec]:
    """The simplest kernel of each."""
    pairs = (cast.split(":") for cast in _CASTS)
    casts = tuple((dtypes.as_dtype(a), dtypes.as_dtype(b)) for a, b in pairs)
    copies = Matrix(("copy",), (target,))
    if target == "cuda":
        copies = replace(copies, ranks=(1,), vec_sizes=(1,), tiling_keys=("strided",))
    added = _added(copies, replace(copies, casts=casts))
    return [spec for spec in added if spec.offset_bits == 32]


def _widened() -> list[Spec]:
    """A kernel with 64-bit offsets for each strategy that has none in the matrix."""
    specs = [kernel.spec for kernel in kernels_of(Matrix(targets=("cuda",)))]
    wide = {spec.strategy for spec in specs if spec.offset_bits == 64}
    narrow = {s.strategy: s for s in specs if s.stretches and s.strategy not in wide}
    return [replace(s, offset_bits=64, rank=STANDARD_RANK) for s in narrow.values()]


def _scaled() -> list[Spec]:
    """A copy of each strategy that scales, and between them each form of factor."""
    byte, half, brain = dtypes.UINT8, dtypes.FLOAT16, dtypes.BFLOAT16
    single, double, float8 = dtypes.FLOAT32, dtypes.FLOAT64, dtypes.FLOAT8_E4M3FN
    none, number = (FactorForm.NONE, None), (FactorForm.NUMBER, None)
    one, by_word = (FactorForm.ONE, single), (FactorForm.PER_WORD, single)
    by_item, by_half = (FactorForm.PER_ITEM, single), (FactorForm.PER_ITEM, half)
    wanted = {  # by a part of the name of the kernel that only casts
        "strided_bf16_to_e4m3fn_v8_r2": (by_item, number),
        "strided_f32_to_f64_v2_r3": (number, by_word),
        "channels_split3_p3_c1_u8": (by_word, one),
        "channels_pick1_pm1_c0_bf16": (by_half, none),
        "channels_pick3_p3_cm1_u8": (none, by_word),
        "channels_merge2_bf16": (by_item, by_word),
        "transpose_bf16_to_e4m3fn_128x128_r": (by_item, number),
        "transpose_bf16_to_e4m3fn_64x256": (by_half, by_word),
        "transpose_u8_to_f16_64x128_shift_src": (by_item, by_word),
        "staged_u8_to_f16_p3": (by_item, by_word),
        "staged_u8_to_f16_p1": (by_item, by_word),
        "staged_f32_to_f64_r": (number, by_half),
        "pack_u8_to_f16": (by_item, by_word),
        "repeat_u8_to_f16": (by_word, one),
    }
    casts = ((byte, half), (brain, float8), (single, double))
    kernels = kernels_of(Matrix(("copy",), ("cuda",), casts=casts))
    specs = [k.spec for k in kernels if isinstance(k.spec, ScalableSpec)]
    return [
        replace(
            next(s for s in specs if part in s.name and s.offset_bits == 32),
            scale_form=scale[0],
            scale_type=scale[1],
            bias_form=bias[0],
            bias_type=bias[1],
        )
        for part, (scale, bias) in wanted.items()
    ]


def _scaled_by_item() -> list[Spec]:
    """The matrix's gathers and scatters have one scale for a row, or for all."""
    specs = (kernel.spec for kernel in kernels_of(Matrix(targets=("cuda",))))
    scaling = {s.strategy: s for s in specs if isinstance(s, ScalingSpec) and s.scales}
    return [
        replace(spec, scale_form=FactorForm.PER_ITEM, rank=STANDARD_RANK)
        for spec in scaling.values()
    ]


def _cast_moves() -> list[Spec]:
    """The strategies whose text for a plain cast no other kernel here holds."""
    wanted = (
        "concat_boxes_bf16_to_e4m3fn_v2",
        "concat_flat_bf16_to_e4m3fn",
        "concat_flat_u8_to_f32",
        "concat_joined_u8_to_f32_v1",
        "copy_transpose_bf16_to_e4m3fn_128x128_r",
        "copy_transpose_u8_to_f32_64x64_r",
        "gather_cast_u8_to_f32",
        "gather_cast_rows_u8_to_f32",
    )
    casts = ((dtypes.BFLOAT16, dtypes.FLOAT8_E4M3FN), (dtypes.UINT8, dtypes.FLOAT32))
    usual = Matrix(targets=("cuda",))
    added = _added(usual, replace(usual, casts=casts))
    return [next(s for s in added if s.name.startswith(part)) for part in wanted]


def _scatters() -> list[Spec]:
    """Each kind of cell, the only sum that stays complex, and indices past 2^63."""
    staged = [
        ScatterStagedSpec(
            reduce=reduce, dtype=dtype, rank=STANDARD_RANK, index_type=dtypes.INT16
        )
        for reduce, dtype in (
            (Reduction.MIN, dtypes.FLOAT32),
            (Reduction.MAX, dtypes.FLOAT64),
            (Reduction.MUL, dtypes.UINT16),
        )
    ]
    cast = AtomicSpec(
        reduce=Reduction.ADD,
        dtype=dtypes.COMPLEX64,
        cast_from=dtypes.COMPLEX128,
        rank=1,
        index_type=dtypes.UINT16,
    )
    private = [
        PrivateSpec(
            reduce=reduce, dtype=dtype, vec_size=items, rank=1, index_type=dtypes.UINT64
        )
        for reduce, dtype, items in (
            (Reduction.MIN, dtypes.FLOAT32, 1),
            (Reduction.ADD, dtypes.FLOAT16, 8),
            (Reduction.ADD, dtypes.UINT8, 4),
        )
    ]
    return [*staged, cast, *private]


def _ordered_scatters() -> list[Spec]:
    scatters = Matrix(
        ("scatter_nd",),
        ("ascend",),
        dtypes=tuple(map(dtypes.as_dtype, _REDUCED)),
        index_types=(dtypes.INT32,),
    )
    return _added(scatters, replace(scatters, tiling_keys=("ordered",)))


def _added(usual: Matrix, widened: Matrix) -> list[Spec]:
    listed = {kernel.spec for kernel in kernels_of(usual)}
    return [kernel.spec for kernel in kernels_of(widened) if kernel.spec not in listed]
