"""Derivatives of Summarize, as messages."""

from collections.abc import Sequence

import torch
from torch import Tensor

from edgewise._arrays import replaced
from edgewise._call import Call
from edgewise._messages import Propagate, Summarize
from edgewise._torch.rules.base import Batched, Rules, Tape, batch_as_feature, run


class _Steps:
    """Runs messages on the graph of a recorded call. An operand is given as role=(target, rows)."""

    def __init__(self, tape: Tape) -> None:
        self.tape = tape
        self.spec: Summarize = tape.call.spec
        self.by = self.spec.by

    def send(
        self, combine: str, to: str, reduce: str = "sum", **terms: tuple[str, Tensor]
    ) -> Tensor:
        call = self.tape.call
        slots = " ".join([f"{role}:{target}:gradient" for role, (target, _) in terms.items()])
        spec = Propagate(self.spec.function, slots, combine, to, reduce)
        shape = replaced(call.shape, call.dim, call.plan.rows(to))
        return run(Call(spec, call.plan, shape, call.dim), *[t for _, t in terms.values()])[0]

    def through_softmax(self, values: Tensor) -> Tensor:
        """The Jacobian is symmetric, so this serves both modes."""
        y, given = ("edge", self.tape.outputs[0]), ("edge", values)
        expected = self.send("mul", self.by, lhs=given, rhs=y)
        return self.send("add", "edge", lhs=given, rhs=(self.by, -expected), weight=y)

    def weighted_shares(self, to: str, weight: tuple[str, Tensor]) -> Tensor:
        """The weight times each item's share of its group's sum of exponentials."""
        x, result = self.tape.operands[0], self.tape.outputs[0]
        if self.spec.statistic == "logsumexp":
            return self.send("exp_shift", to, lhs=("edge", x), rhs=(self.by, result), weight=weight)
        zeros = result.new_zeros(()).expand(result.shape)
        return self.send("exp_shift", to, lhs=("edge", result), rhs=("edge", zeros), weight=weight)

    def weighted_deviations(self, to: str, weight: tuple[str, Tensor]) -> Tensor:
        x = ("edge", self.tape.operands[0])
        mean = self.send("copy", self.by, "mean", lhs=x)
        return self.send("add", to, lhs=x, rhs=(self.by, -mean), weight=weight)

    def over_spread(self, values: Tensor) -> Tensor:
        """Divides by std times its divisor, giving 0 where std is."""
        call, std = self.tape.call, self.tape.outputs[0]
        unit = [1] * std.ndim
        ones = std.new_ones((), dtype=torch.promote_types(std.dtype, torch.float32))
        ones = ones.expand(replaced(unit, call.dim, call.plan.rows("edge")))
        spec = Propagate(self.spec.function, "lhs:edge:gradient", "copy", self.by)
        shape = replaced(unit, call.dim, std.shape[call.dim])
        counts = run(Call(spec, call.plan, shape, call.dim), ones)[0]
        is_flat = std == 0
        divisor = std.masked_fill(is_flat, 1) * (counts - int(self.spec.correction)).clamp(min=1)
        return (values / divisor).masked_fill(is_flat, 0).to(std.dtype)


class SummarizeRules(Rules):
    def to_save(
        self, call: Call, operands: Sequence[Tensor], outputs: Sequence[Tensor]
    ) -> tuple[Tensor | None, ...]:
        return None if call.spec.to == "edge" else operands[0], outputs[0]

    def backward(self, tape: Tape, grad: Tensor, needed: Sequence[bool]) -> Sequence[Tensor | None]:
        steps = _Steps(tape)
        match steps.spec.statistic:
            case "softmax":
                return [steps.through_softmax(grad)]
            case "log_softmax":
                total = steps.send("copy", steps.by, lhs=("edge", grad))
                return [steps.weighted_shares("edge", (steps.by, -total)).add_(grad)]
            case "logsumexp":
                return [steps.weighted_shares("edge", (steps.by, grad))]
        return [steps.weighted_deviations("edge", (steps.by, steps.over_spread(grad)))]

    def jvp(self, tape: Tape, tangents: Sequence[Tensor | None]) -> Tensor:
        steps, (tangent,) = _Steps(tape), tangents
        assert tangent is not None
        match steps.spec.statistic:
            case "softmax":
                return steps.through_softmax(tangent)
            case "log_softmax":
                expected = steps.weighted_shares(steps.by, ("edge", tangent))
                return steps.send("sub", "edge", lhs=("edge", tangent), rhs=(steps.by, expected))
            case "logsumexp":
                return steps.weighted_shares(steps.by, ("edge", tangent))
        return steps.over_spread(steps.weighted_deviations(steps.by, ("edge", tangent)))

    def vmap(
        self, call: Call, operands: Sequence[Tensor], axes: Sequence[int | None], size: int
    ) -> Batched:
        batched_call, batched = batch_as_feature(call, operands, axes, size)
        return tuple(run(batched_call, *batched)), (0,)
