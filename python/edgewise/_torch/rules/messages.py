"""Derivatives of Propagate.

A message is linear in each operand of a product, so an operand's gradient is the same product with
the upstream gradient in its place, summed to the operand's own rows. A min or max is a sum over
its winners.
"""

import functools
from collections.abc import Sequence
from typing import NamedTuple

import torch
from torch import Tensor

from edgewise._arrays import Shape, replaced, whole
from edgewise._call import Call
from edgewise._messages import Propagate
from edgewise._torch.rules.base import (
    Batched,
    Rules,
    Tape,
    aligned,
    batch_as_feature,
    run,
    slots_of,
)


class Term(NamedTuple):
    target: str
    values: Tensor


@functools.cache
def _slots(spec: Propagate) -> tuple[tuple[tuple[str, str], ...], int]:
    """The role and target of each operand, and how many of them make up the formula."""
    slots = slots_of(spec.slots)
    roles = [role for role, _ in slots]
    return slots, roles.index("winners") if "winners" in roles else len(roles)


@functools.cache
def _transposed(spec: Propagate) -> Propagate | None:
    """For a plain gather or sum, the sum or gather that is its gradient; a short cut."""
    slots = slots_of(spec.slots)
    if len(slots) > 1 or spec.reduce != "sum" or slots[0][1] == "type":
        return None
    return Propagate(spec.function, f"lhs:{spec.to}:gradient", "copy", slots[0][1])


class Linearized:
    """A recorded call, seen as the sum of those of its messages that reach the result."""

    def __init__(self, tape: Tape) -> None:
        self.tape = tape
        self.call = call = tape.call
        self.spec: Propagate = call.spec
        slots, count = _slots(self.spec)
        named = [
            (role, Term(target, t)) for (role, target), t in zip(slots, tape.operands, strict=True)
        ]
        self.terms = dict(named[:count])
        self.selector = named[count:]
        self.original = self.spec.original
        if self.spec.record == "ties":
            self.selector = [("winners", Term(self.spec.to, tape.outputs[0].detach()))]
            self.selector += [
                (role, Term(term.target, term.values.detach())) for role, term in named
            ]
            self.original = self.spec.combine
        elif self.spec.reduce in ("min", "max"):
            self.selector = [("winners", Term(self.spec.to, tape.outputs[1]))]

        #: The shape of the messages, which differs from the result's only if an axis is summed.
        self.full = call.shape
        if self.spec.to == "edge":
            for shape in tape.shapes:
                sizes = zip(self.full, aligned(shape, len(self.full)), strict=True)
                self.full = tuple(theirs if mine == 1 else mine for mine, theirs in sizes)

    def spread(self, term: Term) -> Term:
        """The term as wide as a message, so that a summed axis counts it every time."""
        values, dim = term.values, self.call.dim
        shape = replaced(self.full, dim, values.shape[dim])
        if self.spec.to != "edge" or values.shape == shape:
            return term
        values = whole(values)
        return Term(term.target, values.reshape(aligned(values.shape, len(shape))).expand(shape))

    def total(self, combine: str, terms: dict[str, Term], to: str, shape: Shape) -> Tensor:
        """Sums the messages of another formula, over the same winners, to `shape` at `to`."""
        call, dim = self.call, self.call.dim
        wanted = aligned(shape, len(self.full))
        computed = replaced(self.full, dim, call.plan.rows(to))
        summed = [a for a in range(len(wanted)) if a != dim and wanted[a] != computed[a]]
        if to == "edge" and summed:
            longest = summed[-1]
            for axis in summed:
                longest = axis if computed[axis] > computed[longest] else longest
            computed = replaced(computed, longest, 1)
            summed.remove(longest)

        named = [*terms.items(), *self.selector]
        slots = " ".join([f"{role}:{term.target}:gradient" for role, term in named])
        spec = Propagate(self.spec.function, slots, combine, to, original=self.original)
        result = run(Call(spec, call.plan, computed, dim), *[term.values for _, term in named])[0]
        if summed:
            result = result.sum(summed, keepdim=True)
        if to == "type" and wanted[dim] != computed[dim]:
            unused = result.new_zeros(replaced(wanted, dim, wanted[dim] - computed[dim]))
            result = torch.cat([result, unused], dim)
        return result if len(shape) == len(wanted) else result.reshape(shape)

    def averaged(self, values: Tensor) -> Tensor:
        if self.spec.reduce != "mean":
            return values
        shape = replaced([1] * values.ndim, self.call.dim, -1)
        counts = self.tape.outputs[1].clamp(min=1).view(shape)
        # A count may be too large for a 16-bit float.
        wide = torch.promote_types(values.dtype, torch.float32)
        return (values / counts.to(wide)).to(values.dtype)

    def gradient(self, role: str, grad: Term, shape: Shape) -> Tensor:
        terms, combine = self.terms, self.spec.combine
        to = terms[role].target
        if role == "weight" or combine == "mul" or (combine == "div" and role == "lhs"):
            if role == "rhs":  # The kernels prefetch the left operand, and the gradient is large.
                terms = {**terms, "rhs": terms["lhs"], "lhs": grad}
                return self.total(combine, terms, to, shape)
            return self.total(combine, {**terms, role: grad}, to, shape)
        if combine == "div":
            divisor: Tensor = whole(terms["rhs"].values)
            product = self.total("mul", {**terms, "rhs": grad}, to, shape)
            # A zero product stays zero, even for a row of zeros that no edge reads.
            return -product / divisor.masked_fill((product == 0) & (divisor == 0), 1).square()
        return self._passed(role, grad, to, shape)

    def tangent(self, role: str, values: Tensor) -> Tensor:
        terms, combine = self.terms, self.spec.combine
        to, shape = self.spec.to, self.call.shape
        if combine == "div" and role == "rhs":
            divisor = terms["rhs"].values
            combine, values = "mul", -values / divisor / divisor
        term = Term(terms[role].target, values)
        if role == "weight" or combine in ("mul", "div"):
            return self.total(combine, {**terms, role: term}, to, shape)
        return self._passed(role, term, to, shape)

    def _passed(self, role: str, term: Term, to: str, shape: Shape) -> Tensor:
        """Sums `term` times the derivative by an operand of a sum or a difference."""
        combine = self.spec.combine
        terms = {"lhs": self.spread(term)}
        if "weight" in self.terms:
            terms["weight"] = self.terms["weight"]
        if combine == "exp_shift":
            edges = replaced(self.full, self.call.dim, self.call.plan.rows("edge"))
            factor = Term("edge", self.total("copy", terms, "edge", edges))
            passed = self.total(combine, {**self.terms, "weight": factor}, to, shape)
        else:
            passed = self.total("copy", terms, to, shape)
        return passed.neg_() if role == "rhs" and combine != "add" else passed


def _other_factors(tape: Tape) -> Tensor:
    """For each item of a product, the product of the rest of its group, without dividing by 0."""
    call, (x,) = tape.call, tape.operands
    back = Propagate(call.spec.function, f"lhs:{call.spec.to}:gradient", "copy", "edge")

    def over_group(values: Tensor, reduce: str) -> Tensor:
        totals = run(call._replace(spec=call.spec._replace(reduce=reduce), fill=None), values)[0]
        return run(Call(back, call.plan, x.shape, call.dim), totals)[0]

    is_zero = x == 0
    nonzero = x.masked_fill(is_zero, 1)
    zeros = x.masked_fill(~is_zero, 0)
    other_zeros = over_group(is_zero.int(), "sum") - is_zero.int()
    # With one other zero the product is 0, but still has a derivative by that item.
    lone_zero = (over_group(zeros, "sum") - zeros).masked_fill(other_zeros != 1, 0)
    return over_group(nonzero, "mul") / nonzero * lone_zero.masked_fill(other_zeros == 0, 1)


class PropagateRules(Rules):
    def recording(self, call: Call) -> Call:
        spec: Propagate = call.spec
        if spec.record or spec.reduce in ("sum", "mul"):
            return call
        return call._replace(
            spec=spec._replace(record="counts" if spec.reduce == "mean" else "int32")
        )

    def to_save(
        self, call: Call, operands: Sequence[Tensor], outputs: Sequence[Tensor]
    ) -> tuple[Tensor | None, ...]:
        spec: Propagate = call.spec
        if spec.record == "ties":
            return *operands, *outputs
        unread = 0
        if spec.combine in ("copy", "add", "sub") and spec.reduce != "mul":
            unread = 0 if "weight:" in spec.slots else _slots(spec)[1]
        return *[None] * unread, *operands[unread:], None, *outputs[1:]

    def backward(self, tape: Tape, grad: Tensor, needed: Sequence[bool]) -> Sequence[Tensor | None]:
        call = tape.call
        transposed, shape = _transposed(call.spec), tuple(tape.shapes[0])
        if transposed and call.dim == 0 and shape[1:] == call.shape[1:]:
            return run(Call(transposed, call.plan, shape), grad)
        linear = Linearized(tape)
        upstream = Term(linear.spec.to, linear.averaged(grad))
        gradients: list[Tensor | None] = [None] * len(needed)
        for position, role in enumerate(linear.terms):
            if needed[position]:
                gradients[position] = linear.gradient(role, upstream, tape.shapes[position])
        if linear.spec.reduce == "mul" and gradients[0] is not None:
            return [gradients[0] * _other_factors(tape)]
        return gradients

    def jvp(self, tape: Tape, tangents: Sequence[Tensor | None]) -> Tensor:
        linear = Linearized(tape)
        if linear.spec.reduce == "mul" and tangents[0] is not None:
            tangents = [tangents[0] * _other_factors(tape)]
        parts = [
            linear.tangent(role, tangent)
            for role, tangent in zip(linear.terms, tangents, strict=False)
            if tangent is not None
        ]
        return linear.averaged(functools.reduce(torch.add, parts))

    def vmap(
        self, call: Call, operands: Sequence[Tensor], axes: Sequence[int | None], size: int
    ) -> Batched:
        batched_call, batched = batch_as_feature(call, operands, axes, size)
        outputs = tuple(run(batched_call, *batched))
        return outputs, (0, None) if call.spec.record == "counts" else (0,) * len(outputs)
