"""The Specs of the aggregate and edge-map kernels, and of the statistics made from them."""

from typing import NamedTuple

from edgewise import _core
from edgewise._arrays import Array, Framework
from edgewise._call import Call


class Propagate(NamedTuple):
    """Computes weight * (lhs combine rhs) on every edge, and reduces it to the rows of `to`."""

    function: str
    #: "role:target:name" for each operand, separated by spaces. The roles are lhs, rhs and weight.
    #: They may be followed by winners and then by the lhs, rhs and weight of the original formula.
    slots: str
    combine: str
    #: With "edge" nothing is reduced, but the result may be summed over one feature axis.
    to: str
    reduce: str = "sum"
    #: The second output: the winning edges as "int32" or "int64", or each group's "counts".
    #: "ties" adds no output, and sends the gradient of a min or max to every edge that tied.
    record: str = ""
    #: The combine of the original formula.
    original: str = ""

    def allocate(self, call: Call, framework: Framework, like: Array) -> tuple[Array, ...]:
        out = framework.empty(like, call.shape)
        if not self.record or self.record == "ties":
            return (out,)
        if self.record == "counts":
            return out, framework.empty(like, (call.shape[call.dim],), "int32")
        return out, framework.empty(like, call.shape, self.record)

    @property
    def kernel(self) -> "_core.Kernel":
        return _core.propagate


class Summarize(NamedTuple):
    """A statistic of an edge operand, called `name`, over the edges that share their `by`."""

    function: str
    name: str
    #: "softmax" and "log_softmax" give a row for each edge; "logsumexp" and "std" for each group.
    statistic: str
    by: str = "dst"
    correction: str = "0"

    @property
    def to(self) -> str:
        return "edge" if self.statistic.endswith("softmax") else self.by

    def allocate(self, call: Call, framework: Framework, like: Array) -> tuple[Array, ...]:
        return (framework.empty(like, call.shape),)

    @property
    def kernel(self) -> "_core.Kernel":
        return _core.summarize
