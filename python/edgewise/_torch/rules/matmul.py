"""Derivatives of Multiply: each is the same trilinear form, by another of its factors."""

import functools
from collections.abc import Sequence

import torch
from torch import Tensor

from edgewise._call import Call
from edgewise._matmul import Multiply
from edgewise._messages import Propagate
from edgewise._torch.rules.base import Rules, Tape, run, slots_of

Factors = dict[str, tuple[str, Tensor]]


def _factors(tape: Tape) -> Factors:
    slots = slots_of(tape.call.spec.slots)
    return {role: (target, t) for (role, target), t in zip(slots, tape.operands, strict=True)}


def _derivative(call: Call, factors: Factors, result: str, to: str, shape: Sequence[int]) -> Tensor:
    factors = {role: factor for role, factor in factors.items() if role not in (result, "bias")}
    if result == "a":
        factors["a"], result = factors.pop("c"), "c"
        factors["b"] = factors["b"][0], factors["b"][1].mT
    slots = " ".join([f"{role}:{target}:gradient" for role, (target, _) in factors.items()])
    spec = Multiply(call.spec.function, slots, result, to)
    return run(Call(spec, call.plan, tuple(shape)), *[t for _, t in factors.values()])[0]


def _copy(call: Call, values: Tensor, source: str, to: str) -> Tensor:
    spec = Propagate(call.spec.function, f"lhs:{source}:gradient", "copy", to)
    return run(Call(spec, call.plan, (call.plan.rows(to), values.shape[1])), values)[0]


class MultiplyRules(Rules):
    def autocast(self, operands: tuple[Tensor, ...]) -> tuple[Tensor, ...]:
        """Casts to the autocast dtype, as `torch.mm` does."""
        device = operands[0].device.type
        if not torch.is_autocast_enabled(device):
            return operands
        dtype = torch.get_autocast_dtype(device)
        return tuple(
            t.to(dtype) if t.is_floating_point() and t.dtype != torch.float64 else t
            for t in operands
        )

    def to_save(
        self, call: Call, operands: Sequence[Tensor], outputs: Sequence[Tensor]
    ) -> tuple[Tensor | None, ...]:
        return *operands, None

    def backward(self, tape: Tape, grad: Tensor, needed: Sequence[bool]) -> Sequence[Tensor | None]:
        call, factors = tape.call, _factors(tape)
        with_grad = {**factors, call.spec.result: (call.spec.to, grad)}
        gradients: list[Tensor | None] = []
        for (role, (target, values)), is_needed in zip(factors.items(), needed, strict=True):
            if not is_needed:
                gradients.append(None)
            elif role == "bias":
                gradients.append(_copy(call, grad, "edge", target))
            else:
                gradients.append(_derivative(call, with_grad, role, target, values.shape))
        return gradients

    def jvp(self, tape: Tape, tangents: Sequence[Tensor | None]) -> Tensor:
        call, factors = tape.call, _factors(tape)
        parts = [
            _copy(call, tangent, target, "edge")
            if role == "bias"
            else _derivative(
                call,
                {**factors, role: (target, tangent)},
                call.spec.result,
                call.spec.to,
                call.shape,
            )
            for (role, (target, _)), tangent in zip(factors.items(), tangents, strict=True)
            if tangent is not None
        ]
        return functools.reduce(torch.add, parts)
