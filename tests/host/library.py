"""An emitted C++ library, compiled unchanged against a mock of the CUDA runtime."""

import contextlib
import ctypes
import enum
import functools
import tempfile
from pathlib import Path
from typing import NamedTuple

import numpy as np

from codegen.backends.cpu import CpuBackend
from codegen.backends.cxx import build_library
from codegen.emit import output
from codegen.emit.host import host_files
from codegen.emit.host.project import folder_of
from codegen.emit.templates import include_dir
from codegen.ir.spec import Spec
from codegen.ir.steps import Launch
from codegen.ir.struct import Struct
from codegen.ops.registry import kernels_of
from codegen.targets.cuda.target import CudaTarget
from scripts.benchmark import cxx_library
from tests.host import entry_calls

MOCK = Path(__file__).with_name("mock")
STREAM = 0x5EA
# So small that tuned kernels pay on arrays which the shim can run.
DEVICE = CudaTarget(multiprocessors=4, l2_bytes=2 << 20)
Code = enum.IntEnum(
    "Code",
    "OK INVALID_ARGUMENT INVALID_DTYPE BAD_INDEX UNSUPPORTED NOT_BUILT CUDA_ERROR",
    start=0,
)

_pointer, _unsigned = ctypes.c_void_p, ctypes.c_uint
_Callback = ctypes.CFUNCTYPE(
    ctypes.c_int, _pointer, *[_unsigned] * 3, ctypes.POINTER(_pointer), _pointer
)


class Enqueued(NamedTuple):
    """What the library handed to cudaLaunchKernel."""

    spec: Spec
    blocks: int
    threads: int
    pool_bytes: int
    addresses: list[int]
    params: bytes
    stream: int | None

    def as_launch(self, pointers=()):
        fields = _unpack(self.spec.params, self.params)
        launch = Launch(self.spec, self.blocks, pointers, fields)
        assert launch.pool_bytes == self.pool_bytes
        return launch


class Outcome(NamedTuple):
    code: Code
    message: str
    launches: list[Enqueued]


class Library:
    def __init__(self, matrix):
        kernels = kernels_of(matrix)
        self.folder = folder_of(kernels)
        self.specs = {spec.name: spec for spec in sorted(self.folder.specs, key=str)}
        self.dll = _compile(host_files(kernels), self.specs.values())
        self.on_launch = None  # it returns true to make the launch fail
        self.device, self._launches = DEVICE, []
        self._callback = _Callback(self._enqueue)
        self._by_handle = {
            ctypes.cast(self.dll[name], _pointer).value: spec
            for name, spec in self.specs.items()
        }
        hook = _pointer.in_dll(self.dll, "mock_launch")
        hook.value = ctypes.cast(self._callback, _pointer).value

    def call(self, op, out, *inputs, fault=0, workspace=None, **options):
        """Options as the Python op takes them. Launches are recorded, not run.

        `workspace` is an address and a c_size_t, for the function in with_workspace.
        """
        self._launches = []
        status = entry_calls.call(
            self.dll, op, out, inputs, options, fault, STREAM, workspace
        )
        return Outcome(Code(status.code), status.text.decode(), self._launches)

    @contextlib.contextmanager
    def on(self, target):
        """Plans for another GPU meanwhile."""
        self._set_device(target)
        try:
            yield
        finally:
            self._set_device(DEVICE)

    def _set_device(self, target):
        self.device = target
        figures = (ctypes.c_int * 5).in_dll(self.dll, "mock_figures")
        figures[2:] = target.multiprocessors, target.l2_bytes, target.shared_bytes

    def check_bounds(self, record):
        status = cxx_library.call(self.dll, "check_bounds", record.ctypes)
        return Outcome(Code(status.code), status.text.decode(), [])

    def _enqueue(self, handle, blocks, threads, pool, arguments, stream):
        spec = self._by_handle[handle]
        count = len(spec.buffers)
        addresses = [_pointer.from_address(at).value or 0 for at in arguments[:count]]
        params = ctypes.string_at(arguments[count], spec.params.itemsize)
        launch = Enqueued(spec, blocks, threads, pool, addresses, params, stream)
        self._launches.append(launch)
        return bool(self.on_launch and self.on_launch(launch))


@functools.cache
def library_of(matrix):
    return Library(matrix)


def run(launch, memory):
    CpuBackend().launch(launch.as_launch(), launch.addresses, memory)


def _compile(files, specs):
    """As one unit. Each kernel's handle is an empty function, known by its address."""
    figures = f"{DEVICE.multiprocessors}, {DEVICE.l2_bytes}, {DEVICE.shared_bytes}"
    lines = [f'#include "{name}"' for name in files if name.endswith(".cpp")]
    lines += [cxx_library.WRAPPER.read_text(), entry_calls.wrappers()]
    lines += ["namespace stridegen {"]
    lines += [f"struct {name} {{}};" for name in sorted({s.params.name for s in specs})]
    lines += ['extern "C" {']
    for spec in specs:
        buffers = "".join(
            (
                "const char*, "
                if number and not name.startswith(("fault", "out_"))
                else "char*, "
            )
            for number, name in enumerate(spec.buffers)
        )
        lines.append(f"void {spec.name}({buffers}{spec.params.name}) {{}}")
    lines += [
        '} } extern "C" { decltype(mock_launch) mock_launch;',
        f"int mock_figures[] = {{9, 0, {figures}}};",
        "int run_example() { return example_main(); } }",
    ]
    flags = ["-Wall", "-Wextra", "-Werror", "-fno-exceptions", "-Dmain=example_main"]
    # Python's integers never overflow, so a rule in C++ must not.
    flags += [
        "-fsanitize=signed-integer-overflow",
        "-fsanitize-undefined-trap-on-error",
    ]
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        for file, text in files.items():
            output.write_file(folder / file, text)
        folders = [folder, folder / "include", include_dir(), MOCK]
        return build_library("\n".join(lines), folders, flags)


def _unpack(struct, data):
    fields = {}
    for field, start in zip(struct.fields, struct.offsets, strict=False):
        kind, size = field.type, field.type.itemsize
        parts = [data[start + n * size :][:size] for n in range(field.count or 1)]
        if isinstance(kind, Struct):
            items = [_unpack(kind, part) for part in parts]
        elif kind.kind == "float":
            items = [float(np.frombuffer(part, kind.numpy)[0]) for part in parts]
        else:
            signed = kind.kind == "int"
            items = [int.from_bytes(part, "little", signed=signed) for part in parts]
        fields[field.name] = items if field.count else items[0]
    return fields
