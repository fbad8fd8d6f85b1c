"""The CUDA strategies, and the choice between them."""
