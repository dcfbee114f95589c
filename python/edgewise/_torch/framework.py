"""PyTorch as a Framework, and the switch between calling a kernel directly and as an operator."""

import functools
from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor

from edgewise._arrays import Shape
from edgewise._call import Call
from edgewise._torch.autograd import Eager, Transformable
from edgewise._torch.operators import call_operator
from edgewise._torch.rules import rules_for
from edgewise._torch.state import are_plain, is_traced, is_transformed, wants_gradient


class Torch:
    def adopt(self, array: Any, function: str, name: str) -> Tensor:
        if not isinstance(array, Tensor):
            raise TypeError(
                f"{function}: {name} is a {type(array).__name__}, but other arguments are tensors"
            )
        if array.layout is not torch.strided:
            raise TypeError(f"{function}: {name} must be dense, but has layout {array.layout}")
        return array

    def empty(self, like: Tensor, shape: Shape, dtype: str | None = None) -> Tensor:
        if dtype is None:
            return like.new_empty(shape)
        return like.new_empty(shape, dtype=getattr(torch, dtype))

    def cast(self, array: Tensor, dtype: str, copy: bool = False) -> Tensor:
        return array.to(getattr(torch, dtype), copy=copy)

    def context(self, like: Tensor) -> Any:
        if not like.is_cuda:
            return torch.get_num_threads()
        allocate = functools.partial(torch.empty, dtype=torch.uint8, device=like.device)
        return torch._C._cuda_getCurrentRawStream(like.get_device()), allocate

    def address(self, array: Tensor) -> tuple[Any, int]:
        return str(array.device), array.data_ptr()

    def is_on_host(self, array: Tensor) -> bool:
        return array.is_cpu

    def is_concrete(self, arrays: Sequence[Any]) -> bool:
        return not is_traced() and are_plain(arrays)

    def dispatch(self, call: Call, operands: tuple[Tensor, ...]) -> Sequence[Tensor]:
        if torch._C._is_any_autocast_enabled():
            operands = rules_for(call).autocast(operands)
        if torch.compiler.is_compiling() and not torch._C._are_functorch_transforms_active():
            return call_operator(call, operands)
        if is_transformed():
            return Transformable.call(call, operands)
        plan = call.plan
        if is_traced() or not are_plain(operands if plan.native else operands + plan.indices):
            return call_operator(call, operands)
        if wants_gradient(operands):
            return Eager.call(call, operands)
        return call.run(self, operands)


TORCH = Torch()
