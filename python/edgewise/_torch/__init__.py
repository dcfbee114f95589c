"""PyTorch support. Nothing here is imported until a tensor is seen."""
