"""Generated and verified kernels that move tensor data."""
