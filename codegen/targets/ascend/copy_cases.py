"""Calls that reach each copy kernel, and between them its paths."""

from collections.abc import Iterator

from codegen.ir import dtypes
from codegen.ir.case import Case
from codegen.ir.dtypes import DType
from codegen.ir.view import View
from codegen.targets.ascend.spec import ROW_ENDS, SMALL_PLATFORM, AscendSpec


def row_cases(spec: AscendSpec) -> Iterator[Case]:
    padded = View.dense((3, 131, 77), dtypes.UINT8, offset=1)[:, 1:, 2:]
    dense = View.dense(padded.shape, dtypes.UINT8, offset=3)
    long = View.dense((2, 2503), dtypes.FLOAT32)[:, 1:]
    yield _copy(spec, "padded source", padded, dense)
    yield _copy(spec, "padded destination", dense, padded)
    yield _copy(spec, "reversed rows", padded[::-1, ::-1], dense)
    yield _copy(spec, "reversed destination", dense, padded[:, ::-1])
    yield _copy(spec, "pieces of rows", long, View.dense(long.shape, long.dtype))
    line = View.dense((9,), dtypes.COMPLEX128)
    yield _copy(spec, "one row reread", line, View.dense((70, 9), line.dtype))
    for label, over in ROW_ENDS.items():
        # The pitches of the source, the destination and UB all differ by whole blocks.
        src = View.dense((2, 201, 170), dtypes.UINT8)[:, ::-1, : 96 + over]
        dst = View.dense((2, 201, 235), dtypes.UINT8)[:, :, : 96 + over]
        yield _copy(spec, f"reversed rows of {label}", src, dst)


def repeat_cases(spec: AscendSpec) -> Iterator[Case]:
    for label, x, reps in (
        ("rows", View.dense((131, 41), dtypes.FLOAT16, offset=2), (2, 3)),
        ("padded rows", View.dense((201, 170), dtypes.UINT8)[:, :96], (1, 3)),
        ("pieces of a row", View.dense((2503,), dtypes.FLOAT32), (5,)),
        ("repeats shared out", View.dense((4096,), dtypes.UINT8), (7,)),
    ):
        options = {"reps": reps, "dtype": None, "order": "C"}
        yield Case(label, "tile", (x,), options, target=spec.on(SMALL_PLATFORM))
    row = View.dense((4100,), dtypes.UINT8)
    yield _copy(spec, "a broadcast row", row, View.dense((7, 4100), row.dtype))


def nddma_cases(spec: AscendSpec) -> Iterator[Case]:
    def dense(*shape: int) -> View:
        return View.dense(shape, spec.dtype, offset=spec.word_bytes)

    yield _copy(spec, "transpose", dense(2, 131, 70).transpose(0, 2, 1)[::-1])
    yield _copy(spec, "interleave", dense(3, 1501).transpose())
    yield _copy(spec, "five axes", dense(7, 5, 6, 4, 4)[1:, 1:, 1:, 1:, 1:])
    yield _copy(spec, "broadcast", dense(67, 1), dense(67, 75)[:, 2:])
    for label, over in ROW_ENDS.items():
        row = 64 // spec.word_bytes + over
        src, dst = dense(row, 401).transpose(), dense(401, 3 * row)[:, :row]
        yield _copy(spec, f"rows of {label}", src, dst)


def fill_cases(spec: AscendSpec) -> Iterator[Case]:
    for label, dst in (
        ("pieces of a row", View.dense((2503,), dtypes.INT64, offset=8)),
        ("padded rows", View.dense((3, 131, 41), dtypes.INT16)[:, 1:, 2:]),
        ("one item", View.dense((), dtypes.UINT8, offset=5)),
    ):
        value = bytes(range(1, dst.dtype.itemsize + 1))
        options = {"shape": dst.shape, "dtype": dst.dtype, "value": value}
        yield Case(label, "fill", (), options, dst, target=spec.on(SMALL_PLATFORM))


def simt_cases(spec: AscendSpec) -> Iterator[Case]:
    for label, src, dst in _thread_layouts(spec.dtype, spec.dtype):
        yield _copy(spec, label, src, dst)


def cast_cases(spec: AscendSpec, source: DType) -> Iterator[Case]:
    for label, src, dst in _thread_layouts(source, spec.dtype):
        yield _copy(spec, label, src, dst)


def _thread_layouts(source: DType, target: DType) -> Iterator[tuple[str, View, View]]:
    shape = (2, 3, 2, 2, 3, 2, 2, 2, 3)
    permuted = View.dense(shape[::-1], source).transpose()[::-1]
    yield "nine axes", permuted, View.dense(shape, target)
    line = View.dense((1801,), source)[::-1]
    yield "several items a thread", line, View.dense((3602,), target)[::2]
    yield "one item", View.dense((), source), View.dense((), target)


def _copy(spec: AscendSpec, label: str, src: View, dst: View | None = None) -> Case:
    dst = dst or View.dense(src.shape, src.dtype, offset=src.dtype.itemsize)
    options = {"shape": dst.shape, "dtype": dst.dtype}
    return Case(label, "copy", (src,), options, dst, target=spec.on(SMALL_PLATFORM))
