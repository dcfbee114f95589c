"""Autograd for eager calls whose edge operands and results are lists, which it never joins."""

import itertools
from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor
from torch.autograd import Function

from edgewise._arrays import Parts, first_array, framework_of
from edgewise._call import Call
from edgewise._core import NotPlainError
from edgewise._torch.rules import rules_for
from edgewise._torch.rules.base import Tape
from edgewise._torch.state import PLAIN_TYPES, wants_gradient


def _flat(operands: Sequence[Any]) -> list[Any]:
    return list(itertools.chain(*[o if type(o) is Parts else [o] for o in operands]))


def _lengths(operands: Sequence[Any]) -> list[int]:
    """The number of parts of each operand; 0 for a tensor."""
    return [len(operand) if type(operand) is Parts else 0 for operand in operands]


def _grouped(flat: Sequence[Any], lengths: Sequence[int]) -> tuple[Any, ...]:
    rest = iter(flat)
    return tuple(Parts(itertools.islice(rest, n)) if n else next(rest) for n in lengths)


def _run(call: Call, operands: Sequence[Any], counts: Sequence[int]) -> tuple[Any, ...]:
    """The outputs, of which the first is split into Parts."""
    like = first_array(operands)
    framework = framework_of(like)
    try:
        result, *records = call.run(framework, tuple(operands), like)
    except ValueError:  # Perhaps for unlike strides, which are too rare to look for first.
        readable = [Parts(map(Tensor.contiguous, o)) if type(o) is Parts else o for o in operands]
        result, *records = call.run(framework, tuple(readable), like)
    return Parts(framework.split(result, counts)), *records


class Piecewise(Function):
    @staticmethod
    def call(call: Call, operands: tuple[Any, ...], counts: Sequence[int]) -> Sequence[Tensor]:
        tensors = _flat(operands)
        if not set(map(type, tensors)).issubset(PLAIN_TYPES):
            raise NotPlainError
        if not wants_gradient(tensors):
            parts: Parts = _run(call, operands, counts)[0]
            return parts
        call = rules_for(call).recording(call)
        outputs: Sequence[Tensor] = Piecewise.apply(call, _lengths(operands), counts, *tensors)
        return outputs

    @staticmethod
    def forward(
        ctx: Any, call: Call, lengths: list[int], counts: Sequence[int], *tensors: Tensor
    ) -> Any:
        operands = _grouped(tensors, lengths)
        outputs = _run(call, operands, counts)
        saved = rules_for(call).to_save(call, operands, outputs)
        ctx.save_for_backward(*_flat(saved))
        ctx.call, ctx.lengths, ctx.saved_lengths = call, lengths, _lengths(saved)
        ctx.shapes = [operand.shape for operand in operands]
        ctx.counts = [[len(t) for t in o] if type(o) is Parts else None for o in operands]
        return tuple(outputs[0])

    @staticmethod
    def backward(ctx: Any, *grads: Tensor) -> tuple[Tensor | None, ...]:
        call, count = ctx.call, len(ctx.lengths)
        saved = _grouped(ctx.saved_tensors, ctx.saved_lengths)
        tape = Tape(call, ctx.shapes, saved[:count], saved[count:])
        needs = _grouped(ctx.needs_input_grad[3:], ctx.lengths)
        needed = [any(need) if type(need) is Parts else need for need in needs]
        grad: Any = grads[0]
        if len(grads) > 1:
            grad = Parts(grads) if call.spec.to == "edge" else torch.cat(grads)
        results: list[Tensor | None] = [None] * 3
        for gradient, counts in zip(
            rules_for(call).backward(tape, grad, needed), ctx.counts, strict=True
        ):
            if counts is None:
                results.append(gradient)
            else:
                results += (
                    [None] * len(counts) if gradient is None else gradient.split_with_sizes(counts)
                )
        return tuple(results)
