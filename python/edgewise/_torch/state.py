"""What PyTorch is doing around a call."""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor
from torch.autograd import forward_ad

_PLAIN_TYPES = (Tensor, torch.nn.Parameter)


def is_traced() -> bool:
    """Whether something expects to see every operator that runs."""
    return (
        torch.compiler.is_compiling()
        or torch._C._len_torch_dispatch_stack() > 0
        or torch._C._is_torch_function_mode_enabled()
        or torch._C._get_tracing_state() is not None
    )


def is_transformed() -> bool:
    return torch._C._are_functorch_transforms_active() or forward_ad._current_level >= 0


def are_plain(tensors: Sequence[Any]) -> bool:
    """Whether each tensor's memory holds exactly its values."""
    for t in tensors:
        if type(t) in _PLAIN_TYPES:
            if t.is_neg() or t.is_meta or t._is_zerotensor() or not torch._C._has_storage(t):
                return False
        elif isinstance(t, Tensor):
            return False
    return True


def wants_gradient(operands: Sequence[Tensor]) -> bool:
    if torch.is_grad_enabled():
        for operand in operands:
            if operand.requires_grad:
                return True
    return False
