"""Connects the rules of every Spec to reverse mode, forward mode and vmap."""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor
from torch.autograd import Function

from edgewise._arrays import framework_of
from edgewise._call import Call
from edgewise._torch.operators import call_operator, index_tensors, register
from edgewise._torch.rules import rules_for
from edgewise._torch.rules.base import Tape
from edgewise._torch.state import are_plain, is_traced, is_transformed, wants_gradient


def _remember(
    ctx: Any, call: Call, operands: Sequence[Tensor], outputs: Sequence[Tensor]
) -> tuple[Tensor | None, ...]:
    """Notes the call in `ctx`, and returns the tensors to save."""
    ctx.call = call
    ctx.shapes = [operand.shape for operand in operands]
    if len(outputs) > 1:
        ctx.mark_non_differentiable(*outputs[1:])
        ctx.set_materialize_grads(False)
    return rules_for(call).to_save(call, operands, outputs)


def _tape(ctx: Any, saved: Sequence[Tensor]) -> Tape:
    count = len(ctx.shapes)
    return Tape(ctx.call, ctx.shapes, saved[:count], saved[count:])


def _gradients(tape: Tape, grad: Tensor | None, needed: Sequence[bool]) -> Sequence[Tensor | None]:
    if grad is None:
        return [None] * len(needed)
    return rules_for(tape.call).backward(tape, grad, needed)


class Eager(Function):
    """For plain tensors. A Function with `setup_context` takes several times longer to apply."""

    @staticmethod
    def call(call: Call, operands: tuple[Tensor, ...]) -> Sequence[Tensor]:
        outputs: Sequence[Tensor] = _apply_eager(rules_for(call).recording(call), *operands)
        return outputs

    @staticmethod
    def forward(ctx: Any, call: Call, *operands: Tensor) -> tuple[Tensor, ...]:
        outputs = call.run(framework_of(operands[0]), operands)
        ctx.save_for_backward(*_remember(ctx, call, operands, outputs))
        return outputs

    @staticmethod
    def backward(ctx: Any, grad: Tensor | None, *_: Any) -> tuple[Tensor | None, ...]:
        return None, *_gradients(_tape(ctx, ctx.saved_tensors), grad, ctx.needs_input_grad[1:])


# Function.apply only adds checks for functorch, which plain tensors do not need.
_apply_eager = super(Function, Eager).apply


class _Opaque:
    """Hides a call's tensors from functorch, which gets them as arguments."""

    def __init__(self, call: Call) -> None:
        self.call = call

    def bind(self, tensors: Sequence[Any]) -> tuple[Call, tuple[Any, ...]]:
        """Splits the arguments into the call on their indices, and the operands."""
        count = len(self.call.plan.indices)
        plan = self.call.plan.with_indices(tuple(tensors[:count]))
        return self.call._replace(plan=plan), tuple(tensors[count:])


class Transformable(Function):
    """For tracers, tensor subclasses, forward mode and `torch.func`."""

    @staticmethod
    def call(call: Call, operands: tuple[Tensor, ...]) -> Sequence[Tensor]:
        opaque = _Opaque(rules_for(call).recording(call))
        outputs: Sequence[Tensor] = Transformable.apply(
            opaque, *index_tensors(call.plan), *operands
        )
        return outputs

    @staticmethod
    def forward(opaque: _Opaque, *tensors: Tensor) -> tuple[Tensor, ...]:
        call, operands = opaque.bind(tensors)
        if call.plan.native and not is_traced() and are_plain(operands):
            return call.run(framework_of(operands[0]), operands)
        return tuple(_below_autograd(call, operands))

    @staticmethod
    def setup_context(ctx: Any, inputs: tuple[Any, ...], output: tuple[Tensor, ...]) -> None:
        call, operands = inputs[0].bind(inputs[1:])
        ctx.index_count = len(call.plan.indices)
        saved = (*inputs[1 : 1 + ctx.index_count], *_remember(ctx, call, operands, output))
        ctx.save_for_backward(*saved)
        ctx.save_for_forward(*saved)
        ctx.output_count = len(output)

    @staticmethod
    def _tape(ctx: Any) -> Tape:
        call, saved = _Opaque(ctx.call).bind(ctx.saved_tensors)
        return _tape(ctx, saved)._replace(call=call)

    @staticmethod
    def backward(ctx: Any, grad: Tensor | None, *_: Any) -> tuple[Tensor | None, ...]:
        skip = 1 + ctx.index_count
        gradients = _gradients(Transformable._tape(ctx), grad, ctx.needs_input_grad[skip:])
        return *[None] * skip, *gradients

    @staticmethod
    def jvp(ctx: Any, *tangents: Tensor | None) -> tuple[Tensor | None, ...]:
        tape = Transformable._tape(ctx)
        tangent = rules_for(tape.call).jvp(tape, tangents[1 + ctx.index_count :])
        return tangent, *[None] * (ctx.output_count - 1)

    @staticmethod
    def vmap(
        info: Any, in_dims: tuple[int | None, ...], opaque: _Opaque, *tensors: Tensor
    ) -> tuple[tuple[Tensor, ...], tuple[int | None, ...]]:
        count = len(opaque.call.plan.indices)
        axes = in_dims[1:]
        if all(axis is None for axis in axes[:count]):
            call, operands = opaque.bind(tensors)
            batched = rules_for(call).vmap(call, operands, axes[count:], info.batch_size)
            if batched is not None:
                return batched
        results = []
        for i in range(info.batch_size):
            call, operands = opaque.bind(
                [
                    t if axis is None else t.select(axis, i)
                    for t, axis in zip(tensors, axes, strict=True)
                ]
            )
            results.append(framework_of(operands[0]).dispatch(call, operands))
        outputs = tuple(torch.stack(parts) for parts in zip(*results, strict=True))
        return outputs, (0,) * len(outputs)


def _below_autograd(call: Call, operands: Sequence[Tensor]) -> Sequence[Tensor]:
    with torch._C._AutoDispatchBelowAutograd():
        return call_operator(call, operands)


def _autograd_kernel(call: Call, operands: tuple[Tensor, ...]) -> Sequence[Tensor]:
    if not wants_gradient(operands) and not is_transformed():
        return _below_autograd(call, operands)
    outputs = Transformable.call(call, operands)
    # What was recorded for the gradient alone is not part of the operator's result.
    return outputs if rules_for(call).recording(call) is call else outputs[:1]


register(_autograd_kernel, "Autograd")
