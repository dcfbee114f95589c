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

    def allocate(self, call: "Call", framework: Framework, like: Array) -> tuple[Array, ...]:
        """The outputs, uninitialised. Only the first is differentiable."""

    def launch(
        self,
        call: "Call",
        graph: _core.Graph,
        operands: tuple[Array, ...],
        outputs: tuple[Array, ...],
        context: Any,
    ) -> None: ...


class Call(NamedTuple):
    spec: Any  # A Spec.
    plan: Plan
    shape: Shape  # Of the result.
    dim: int = 0  # The axis that counts rows, in every array.
    fill: float | None = None

    def run(self, framework: Framework, operands: tuple[Array, ...]) -> tuple[Array, ...]:
        spec: Spec = self.spec
        graph = self.plan.native or self.plan.build(spec.function)
        outputs = spec.allocate(self, framework, operands[0])
        spec.launch(self, graph, operands, outputs, framework.context(operands[0]))
        return outputs
