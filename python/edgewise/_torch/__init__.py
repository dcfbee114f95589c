"""PyTorch support. Nothing here is imported until a tensor is seen."""

from edgewise._torch.framework import TORCH

__all__ = ["TORCH"]
