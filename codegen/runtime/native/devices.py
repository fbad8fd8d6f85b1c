"""What templates/native/device.h needs of a GPU."""

from collections.abc import Sequence
from types import SimpleNamespace

from codegen.backends import driver
from codegen.backends.cuda import CudaBackend
from codegen.targets.cuda.spec import spec_of_key


def device_hooks(backend: CudaBackend) -> SimpleNamespace:
    def kernel(name: str, fields: Sequence[int]) -> int:
        return backend.function(spec_of_key(name, fields))

    return SimpleNamespace(
        index=backend.device,
        target=backend.target,
        kernel=kernel,
        deferred_record=backend.deferred_record,
        host_record=backend.take_host_record,
        address_of=driver.address_of,
        check=driver.check,
    )
