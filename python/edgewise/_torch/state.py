"""What PyTorch is doing around a call."""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor
from torch.autograd import forward_ad

PLAIN_TYPES = (Tensor, torch.nn.Parameter)

_dispatch_modes = torch._C._len_torch_dispatch_stack
_has_function_mode = torch._C._is_torch_function_mode_enabled
_is_jit_tracing = torch._C._is_tracing


def is_intercepted() -> bool:
    """Whether a dispatch mode or the JIT tracer expects to see every operator that runs."""
    return bool(_dispatch_modes() or _has_function_mode() or _is_jit_tracing())


def is_recorded() -> bool:
    """Whether a tracer would take the result of a direct call for a constant."""
    return bool(_dispatch_modes() or _is_jit_tracing())


def is_traced() -> bool:
    return torch.compiler.is_compiling() or is_intercepted()


def is_transformed() -> bool:
    return torch._C._are_functorch_transforms_active() or forward_ad._current_level >= 0


def are_plain(tensors: Sequence[Any]) -> bool:
    """Whether each tensor's memory holds exactly its values."""
    for t in tensors:
        if type(t) in PLAIN_TYPES:
            if t.is_neg() or t.is_meta or t._is_zerotensor() or not torch._C._has_storage(t):
                return False
        elif isinstance(t, Tensor):
            return False
    return True


def wants_gradient(operands: Sequence[Tensor]) -> bool:
    return torch.is_grad_enabled() and any([operand.requires_grad for operand in operands])
