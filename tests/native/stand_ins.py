"""A driver and a CuPy for the native module, on a machine with no GPU."""

import ctypes
from types import SimpleNamespace

from codegen.backends.base import Region
from codegen.ir import dtypes
from codegen.ir.view import View
from codegen.runtime.native.libraries import DTypeNumbers
from codegen.targets.cuda.spec import spec_of_key
from codegen.targets.cuda.target import CudaTarget
from tests.host.library import STREAM, Enqueued, run
from tests.host.plans import address_of

_pointer, _int = ctypes.c_void_p, ctypes.c_int
_ALL_MEMORY = [Region(0, 1 << 62, True)]


class Driver:
    """Records launches, and runs them on the CPU shim unless told not to."""

    def __init__(self, runs=True):
        self.runs, self.device, self.capturing, self.status = runs, 0, False, 0
        self.specs, self.steps, self.records = [], [], []
        self.deferred = (ctypes.c_uint64 * 7)()
        launch = _pointer, *[ctypes.c_uint] * 7, _pointer, ctypes.POINTER(_pointer)
        functions = {
            "cuLaunchKernel": (self._launch, *launch, _pointer),
            "cuCtxGetDevice": (self._context_device, ctypes.POINTER(_int)),
            "cuStreamSynchronize": (self._synchronize, _pointer),
            "cuStreamIsCapturing": (self._is_capturing, _pointer, ctypes.POINTER(_int)),
        }
        self._callbacks = {
            name: ctypes.CFUNCTYPE(_int, *arguments)(function)
            for name, (function, *arguments) in functions.items()
        }
        self.hooks = SimpleNamespace(
            index=0,
            target=CudaTarget(),
            kernel=self._kernel,
            deferred_record=ctypes.addressof(self.deferred),
            host_record=self._host_record,
            address_of=lambda name: ctypes.cast(self._callbacks[name], _pointer).value,
            check=self._check,
        )

    def _kernel(self, name, fields):
        self.specs.append(spec_of_key(name, fields))
        return len(self.specs)

    def _host_record(self):
        self.records.append((ctypes.c_uint64 * 7)())
        return ctypes.addressof(self.records[-1])

    def _check(self, status):
        raise RuntimeError(f"the driver returned {status}")

    def _launch(self, handle, blocks, _y, _z, threads, *rest):
        *_, pool, stream, arguments, _extra = rest
        spec = self.specs[handle - 1]
        count = len(spec.buffers)
        addresses = [_pointer.from_address(at).value or 0 for at in arguments[:count]]
        params = ctypes.string_at(arguments[count], spec.params.itemsize)
        self.steps.append(
            Enqueued(spec, blocks, threads, pool, addresses, params, stream)
        )
        if self.runs and not self.status:
            run(self.steps[-1], _ALL_MEMORY)
        return self.status

    def _context_device(self, device):
        device[0] = self.device
        return 0

    def _synchronize(self, stream):
        self.steps.append("wait")
        return 0

    def _is_capturing(self, stream, status):
        status[0] = self.capturing
        return 0


class Phantom:
    """What the module reads of a CuPy array, with no memory behind it."""

    def __init__(self, view, slot, device=0):
        self.shape, self.strides, self.dtype = (
            view.shape,
            view.strides,
            view.dtype.numpy,
        )
        self.data = SimpleNamespace(ptr=address_of(slot, view.offset), device_id=device)


def phantom_hooks(scratch):
    """`scratch` gives the address for a size."""
    return SimpleNamespace(
        types=(Phantom,),
        scratch=lambda device, size: (None, scratch(size)),
        dtype_numbers=DTypeNumbers(),
        dtypes=dtypes.ALL,
        empty=lambda shape, dtype, order: Phantom(View.dense(shape, dtype, order), 0),
        current_stream=lambda device: SimpleNamespace(ptr=STREAM),
    )
