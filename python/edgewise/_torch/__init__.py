"""PyTorch support. Nothing here is imported until a tensor is seen."""

from edgewise._arrays import _TORCH
from edgewise._torch.framework import TORCH

_TORCH.append(TORCH)

__all__ = ["TORCH"]
