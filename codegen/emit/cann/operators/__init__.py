"""A file for each operator: its arguments, its two rules and its kernels."""
