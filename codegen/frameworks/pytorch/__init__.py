"""Calls on tensors that autograd, torch.func or a compiler has to see."""
