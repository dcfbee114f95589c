"""The one form that every kernel call takes, so that autograd and tracing are written once."""

from typing import Any, NamedTuple, Protocol

from edgewise import _core
from edgewise._arrays import Array, Framework, Shape
from edgewise._plan import Plan


class Spec(Protocol):
    """A kernel and its options: a named tuple of strings, which can cross `torch.ops`.

    Its operator there has the name of the class, in lower case.
    """

    @property
    def function(self) -> str:
        """The public function, for error messages."""

    @property
    def kernel(self) -> "_core.Kernel": ...

    def allocate(self, call: "Call", framework: Framework, like: Array) -> tuple[Array, ...]:
        """The outputs, uninitialised. Only the first is differentiable."""


class Call(NamedTuple):
    spec: Any  # A Spec.
    plan: Plan
    shape: Shape  # Of the result.
    dim: int = 0  # The axis that counts rows, in every array.
    fill: float | None = None

    def run(
        self,
        framework: Framework,
        operands: tuple[Array, ...],
        like: Array = None,
        outputs: tuple[Array, ...] = (),
    ) -> tuple[Array, ...]:
        """`like` gives the outputs' dtype and device; by default the first operand does."""
        spec, plan, _, dim, fill = self
        like = operands[0] if like is None else like
        graph = plan.native or plan.build(spec.function)
        outputs = outputs or spec.allocate(self, framework, like)
        spec.kernel(graph, spec, operands, outputs, dim, fill, framework.context(like))
        return outputs
