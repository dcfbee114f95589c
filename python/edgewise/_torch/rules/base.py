import functools
from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import NamedTuple

import torch
from torch import Tensor

from edgewise._arrays import Parts, first_array, framework_of
from edgewise._call import Call

Batched = tuple[tuple[Tensor, ...], tuple[int | None, ...]]


class Tape(NamedTuple):
    """A finished call. Of its tensors, only those that `Rules.to_save` chose are there."""

    call: Call
    shapes: Sequence[torch.Size]
    operands: Sequence[Tensor]
    outputs: Sequence[Tensor]


class Rules(ABC):
    def autocast(self, operands: tuple[Tensor, ...]) -> tuple[Tensor, ...]:
        """Promotes floating-point operands to the widest among them, as `scatter_add` does."""
        floats = [operand.dtype for operand in operands if operand.is_floating_point()]
        if len(floats) < 2:
            return operands
        widest = functools.reduce(torch.promote_types, floats)
        return tuple(t.to(widest) if t.is_floating_point() else t for t in operands)

    def recording(self, call: Call) -> Call:
        """The call with any further outputs that its derivatives need; else the same object."""
        return call

    @abstractmethod
    def to_save(
        self, call: Call, operands: Sequence[Tensor], outputs: Sequence[Tensor]
    ) -> tuple[Tensor | None, ...]:
        """The operands and then the outputs, with None for those that no derivative reads."""

    @abstractmethod
    def backward(self, tape: Tape, grad: Tensor, needed: Sequence[bool]) -> Sequence[Tensor | None]:
        """The gradient of each operand that needs one."""

    @abstractmethod
    def jvp(self, tape: Tape, tangents: Sequence[Tensor | None]) -> Tensor:
        """The tangent of the first output."""

    def vmap(
        self, call: Call, operands: Sequence[Tensor], axes: Sequence[int | None], size: int
    ) -> Batched | None:
        """The outputs and their batch axes, or None to run the batch one call at a time."""
        return None


def run(call: Call, *operands: Tensor) -> Sequence[Tensor]:
    for operand in operands:
        if type(operand) is Parts:  # type: ignore[comparison-overlap]
            return framework_of(first_array(operands)).dispatch_parts(
                call, operands, [call.shape[0]]
            )
    return framework_of(operands[0]).dispatch(call, operands)


@functools.cache
def slots_of(slots: str) -> tuple[tuple[str, str], ...]:
    """The role and target of each operand of a Spec."""
    return tuple((role, target) for role, target, _ in (s.split(":") for s in slots.split()))


def aligned(shape: Sequence[int], rank: int) -> tuple[int, ...]:
    """An operand's shape with the unit feature axes that broadcasting implies."""
    return (shape[0], *[1] * (rank - len(shape)), *shape[1:])


def batch_as_feature(
    call: Call, operands: Sequence[Tensor], axes: Sequence[int | None], size: int
) -> tuple[Call, list[Tensor]]:
    """The same call with the batch as one more feature axis, in front of the rows."""
    batched = []
    for operand, axis in zip(operands, axes, strict=True):
        leading = operand[None] if axis is None else operand.movedim(axis, 0)
        batched.append(leading.reshape(len(leading), *aligned(leading.shape[1:], len(call.shape))))
    return call._replace(shape=(size, *call.shape), dim=call.dim + 1), batched
