"""Immutable descriptions of data, kernels and calls. No I/O."""
