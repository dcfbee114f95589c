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


def index_tensors(plan: Plan) -> list[Tensor]:
    return [a if isinstance(a, Tensor) else torch.as_tensor(a) for a in plan.indices]


def arguments_of(call: Call, operands: Sequence[Tensor]) -> tuple[Any, ...]:
    plan = call.plan
    options = "|".join([plan.kind, plan.names, *call.spec])
    indices = index_tensors(plan)
    return options, list(operands), indices, list(plan.sizes), list(call.shape), call.dim, call.fill


def call_operator(call: Call, operands: Sequence[Tensor]) -> Sequence[Tensor]:
    overloads = getattr(torch.ops.edgewise, type(call.spec).__name__.lower())
    is_jit = not torch.compiler.is_compiling() and torch._C._is_tracing()
    operator = overloads.traced if is_jit else overloads.default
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
        LIBRARY.impl(
            spec_type.__name__.lower(), functools.partial(_decode, spec_type, kernel), dispatch_key
        )


def _compute(call: Call, operands: tuple[Tensor, ...]) -> Sequence[Tensor]:
    call.plan.recognize()
    return call.run(framework_of(operands[0]), operands)


def _allocate(call: Call, operands: tuple[Tensor, ...]) -> Sequence[Tensor]:
    if len(devices := {str(operand.device) for operand in operands}) > 1:
        raise ValueError(
            f"{call.spec.function}: the arguments are on {' and '.join(sorted(devices))}"
        )
    outputs: Sequence[Tensor] = call.spec.allocate(call, framework_of(operands[0]), operands[0])
    return outputs


def _define(name: str) -> None:
    LIBRARY.define(name + _SCHEMA, tags=(torch.Tag.pt2_compliant_tag,))
    # torch.jit.trace cannot record a list of SymInt.
    LIBRARY.define(f"{name}.traced{_SCHEMA.replace('SymInt', 'int')}")
    default = getattr(torch.ops.edgewise, name).default
    LIBRARY.impl(f"{name}.traced", lambda *args: default(*args), "CompositeImplicitAutograd")


for _spec_type in RULES:
    _define(_spec_type.__name__.lower())
register(_compute, "CompositeExplicitAutograd")
register(_allocate, "Meta")
