"""Compiles kernels, runs their cases and compares the results with NumPy."""
