"""The C++ library around the CUDA kernels: its header, dispatcher and CMake project."""

from codegen.emit.host.project import host_files

__all__ = ["host_files"]
