"""`accelerate`: our kernels in place of PyTorch's own, inside its eager ops."""
