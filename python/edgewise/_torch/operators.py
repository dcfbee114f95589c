"""Each Spec as an operator in `torch.ops.edgewise`, for compilers, tracers and tensor subclasses.

An operator takes index arrays and checks them itself, so a traced program is safe on any input.
"""

import functools
from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch import Tensor

from edgewise._arrays import framework_of
from edgewise._call import Call
from edgewise._plan import Plan
from edgewise._torch.rules import RULES

LIBRARY = torch.library.Library("edgewise", "FRAGMENT")

_SCHEMA = (
    "(str options, Tensor[] operands, Tensor[] indices, SymInt[] sizes, SymInt[] shape, int dim,"
    " float? fill) -> Tensor[]"
)
Kernel = Callable[[Call, tuple[Tensor, ...]], Sequence[Tensor]]


def arguments_of(call: Call, operands: Sequence[Tensor]) -> tuple[Any, ...]:
    plan = call.plan
    options = "|".join([plan.kind, plan.names, *call.spec])
    indices = [torch.as_tensor(index) for index in plan.indices]
    return options, list(operands), indices, list(plan.sizes), list(call.shape), call.dim, call.fill


def call_operator(call: Call, operands: Sequence[Tensor]) -> Sequence[Tensor]:
    operator = getattr(torch.ops.edgewise, call.spec.operator).default
    outputs: Sequence[Tensor] = operator(*arguments_of(call, operands))
    return outputs


def _decode(
    spec_type: Any,
    kernel: Kernel,
    options: str,
    operands: list[Tensor],
    indices: list[Tensor],
    sizes: list[int],
    shape: list[int],
    dim: int,
    fill: float | None,
) -> list[Tensor]:
    kind, names, *fields = options.split("|")
    plan = Plan(kind, names, tuple(indices), tuple(sizes))
    return list(kernel(Call(spec_type(*fields), plan, tuple(shape), dim, fill), tuple(operands)))


def register(kernel: Kernel, dispatch_key: str) -> None:
    """Makes `kernel` every operator's implementation for the key."""
    for spec_type in RULES:
        LIBRARY.impl(spec_type.operator, functools.partial(_decode, spec_type, kernel), dispatch_key)


def _compute(call: Call, operands: tuple[Tensor, ...]) -> Sequence[Tensor]:
    call.plan.recognize()
    return call.run(framework_of(operands[0]), operands)


def _allocate(call: Call, operands: tuple[Tensor, ...]) -> Sequence[Tensor]:
    outputs: Sequence[Tensor] = call.spec.allocate(call, framework_of(operands[0]), operands[0])
    return outputs


for _spec_type in RULES:
    LIBRARY.define(_spec_type.operator + _SCHEMA, tags=(torch.Tag.pt2_compliant_tag,))
register(_compute, "CompositeExplicitAutograd")
register(_allocate, "Meta")
