"""Importing this registers the operators of `torch.ops.stridegen`."""

from codegen.frameworks.pytorch.operators import OPS

__all__ = ["OPS"]
