"""PyTorch as a Framework, and the switch between calling a kernel directly and as an operator."""

import contextlib
import functools
from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor

from edgewise._arrays import Shape, whole
from edgewise._call import Call
from edgewise._core import NotPlainError
from edgewise._torch.autograd import Eager, Transformable
from edgewise._torch.operators import call_operator
from edgewise._torch.parts import Piecewise
from edgewise._torch.rules import rules_for
from edgewise._torch.state import (
    PLAIN_TYPES,
    are_plain,
    is_intercepted,
    is_traced,
    is_transformed,
    wants_gradient,
)

_PLAIN_INDEX_TYPES = (*PLAIN_TYPES, np.ndarray)
_is_autocasting = torch._C._is_any_autocast_enabled
_is_compiling = torch.compiler.is_compiling
_MULTIPLIES_BFLOAT16 = bool(getattr(torch.cpu, "_is_avx512_bf16_supported", bool)())


def _allows_tf32() -> bool:
    matmul = torch.backends.cuda.matmul
    # From PyTorch 2.9 on, reading the older flag raises once a program has set the newer one.
    precision = getattr(matmul, "fp32_precision", None)
    return bool(matmul.allow_tf32 if precision is None else precision == "tf32")


class Torch:
    def adopt(self, array: Any, function: str, name: str) -> Tensor:
        if not isinstance(array, Tensor):
            raise TypeError(
                f"{function}: {name} is a {type(array).__name__}, but other arguments are tensors"
            )
        return array

    def empty(self, like: Tensor, shape: Shape, dtype: str | None = None) -> Tensor:
        if dtype is None:
            return like.new_empty(*shape)
        return like.new_empty(*shape, dtype=getattr(torch, dtype))

    def cast(self, array: Tensor, dtype: str, copy: bool = False) -> Tensor:
        return array.to(getattr(torch, dtype), copy=copy)

    def expand(self, array: Tensor, shape: Sequence[int]) -> Tensor:
        return array.expand(shape)

    def are_equal(self, a: Tensor, b: Tensor) -> bool:
        return torch.equal(a, b)

    def arange(self, count: int, like: Tensor) -> Tensor:
        return torch.arange(count, device=like.device)

    def beside(self, array: Any, like: Tensor) -> Tensor:
        return torch.as_tensor(array, device=like.device)

    def strides(self, array: Tensor) -> Shape:
        return array.stride()

    def concatenate(self, arrays: Sequence[Tensor]) -> Tensor:
        return torch.cat(tuple(arrays))

    def repeat(self, values: Sequence[int], counts: Sequence[int], like: Tensor) -> Tensor:
        table = torch.tensor([values, counts], device=like.device)
        return table[0].repeat_interleave(table[1], output_size=sum(counts))

    def split(self, array: Tensor, counts: Sequence[int]) -> Sequence[Tensor]:
        # Unlike the results of split, these may be changed in place.
        parts: Sequence[Tensor] = (
            [array] if len(counts) == 1 else array.unsafe_split_with_sizes(counts)
        )
        return parts

    def context(self, like: Tensor) -> Any:
        if not like.is_cuda:
            return torch.get_num_threads()
        allocate = functools.partial(torch.empty, dtype=torch.uint8, device=like.device)
        return torch._C._cuda_getCurrentRawStream(like.get_device()), allocate, _allows_tf32()

    def address(self, array: Tensor) -> tuple[Any, int]:
        return str(array.device), array.data_ptr()

    def is_on_host(self, array: Tensor) -> bool:
        return array.is_cpu

    def has_faster_matmul(self, array: Tensor) -> bool:
        if array.is_cuda:
            return array.is_floating_point()
        return array.dtype == torch.bfloat16 and _MULTIPLIES_BFLOAT16

    def is_concrete(self, arrays: Sequence[Any]) -> bool:
        return not is_traced() and are_plain(arrays)

    def may_overwrite(self, out: Any, inputs: Sequence[Any]) -> bool:
        if is_traced() or is_transformed() or type(out) not in PLAIN_TYPES:
            return False
        if not are_plain([out, *inputs]) or wants_gradient([out, inputs[0]]):
            return False
        # PyTorch makes its own checks of a change in place, and notes it for autograd.
        out[:0].zero_()
        return True

    def dispatch(self, call: Call, operands: tuple[Tensor, ...]) -> Sequence[Tensor]:
        if _is_autocasting():
            operands = rules_for(call).autocast(operands)
        if _is_compiling() and not torch._C._are_functorch_transforms_active():
            return call_operator(call, operands)
        if is_transformed():
            return Transformable.call(call, operands)
        is_plain, needs_gradient = not is_intercepted(), False
        for operand in operands:
            is_plain = is_plain and type(operand) in PLAIN_TYPES
            needs_gradient = needs_gradient or operand.requires_grad
        for index in () if call.plan.native else call.plan.indices:
            is_plain = is_plain and type(index) in _PLAIN_INDEX_TYPES
        if is_plain:
            # Finding the rarer kinds of tensor by their exception keeps the common call short.
            try:
                if needs_gradient and torch.is_grad_enabled():
                    return Eager.call(call, operands)
                return call.run(self, operands)
            except NotPlainError:
                pass
        return call_operator(call, operands)

    def dispatch_parts(
        self, call: Call, operands: tuple[Any, ...], counts: Sequence[int]
    ) -> Sequence[Tensor]:
        if not (_is_autocasting() or is_traced() or is_transformed()):
            with contextlib.suppress(NotPlainError):
                return Piecewise.call(call, operands, counts)
        result = self.dispatch(call, tuple(whole(operand) for operand in operands))[0]
        return result.split_with_sizes(counts)


TORCH = Torch()
