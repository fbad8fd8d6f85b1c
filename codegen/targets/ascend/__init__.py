"""The Ascend strategies: which kernels a call launches, and with what tiling."""
