"""Arrays that offer one protocol and nothing else."""

import types


class DLPack:
    def __init__(self, array):
        self.array, self.streams = array, []

    def __dlpack_device__(self):
        return self.array.__dlpack_device__()

    def __dlpack__(self, **how):
        self.streams.append(how.get("stream"))
        return self.array.__dlpack__(**how)


class OldDLPack(DLPack):
    def __dlpack__(self, stream=None):
        return self.array.__dlpack__(stream=stream)


def standard_array(array, from_dlpack):
    """One whose library follows the array API standard."""

    class Standard(DLPack):
        def __array_namespace__(self):
            return types.SimpleNamespace(from_dlpack=lambda x: Standard(from_dlpack(x)))

    return Standard(array)


class CudaInterface:
    def __init__(self, array, **changes):
        self.array = array
        self.__cuda_array_interface__ = {**array.__cuda_array_interface__, **changes}
