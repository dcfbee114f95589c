"""Generalised SpMM and SDDMM and edge softmax, on plain and heterogeneous graphs."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from edgewise._arrays import Array, Shape, broadcast, first_array, framework_of, require_choice
from edgewise._call import Call
from edgewise._graph import Graph, plan_of
from edgewise._hetero import HeteroGraph, Structure
from edgewise._messages import Propagate, Summarize
from edgewise._plan import Plan

_ARITHMETIC = ("add", "sub", "mul", "div")
_REDUCTIONS = ("sum", "mean", "min", "max")
_TARGETS = ("src", "dst", "edge")


class Recipe(NamedTuple):
    """An operation apart from its graph and arrays."""

    spec: Any
    #: The name and target of each operand.
    operands: Sequence[tuple[str, str]]
    to: str
    #: The end at which edges meet, if they do.
    joint: str | None = None
    dot: bool = False

    def features(self, shapes: Sequence[Shape]) -> Shape:
        features = shapes[0]
        if len(shapes) == 2:
            if self.dot and (features[-1:] or (1,)) != (shapes[1][-1:] or (1,)):
                raise ValueError(
                    f"{self.spec.function}: a dot needs equal last axes, "
                    f"but the rows have shapes {list(features)} and {list(shapes[1])}"
                )
            features = broadcast(self.spec.function, features, shapes[1])
        return (*features[:-1], 1) if self.dot and features else features

    def run(self, graph: Plan | Structure, arrays: Sequence[Any], fill: float | None = None) -> Any:
        if isinstance(graph, Structure):
            return self._run_types(graph, arrays, fill)
        spec = self.spec
        framework = framework_of(arrays[0])
        operands, shapes = [], []
        for position, (name, _) in enumerate(self.operands):
            operands.append(framework.adopt(arrays[position], spec.function, name))
            shapes.append(tuple(operands[-1].shape)[1:])
        shape = (graph.rows(self.to), *self.features(shapes))
        return framework.dispatch(Call(spec, graph, shape, 0, fill), tuple(operands))[0]

    def _run_types(self, graph: Structure, arrays: Sequence[Any], fill: float | None) -> Any:
        spec, function = self.spec, self.spec.function
        given = [
            graph.by_type(function, name, own, target)
            for own, (name, target) in zip(arrays, self.operands, strict=True)
        ]
        results: dict[Any, Array] = {}
        for flat in graph.batches(function, given, self.joint):
            operands = tuple([flat.operand(own) for own in given])
            framework = framework_of(first_array(operands))
            samples = [first_array([operand]) for operand in operands]
            for sample, (name, _) in zip(samples, self.operands, strict=True):
                framework.adopt(sample, function, name)
            shape = (flat.plan.rows(self.to), *self.features([tuple(a.shape)[1:] for a in samples]))
            parts = framework.dispatch_parts(
                Call(spec, flat.plan, shape, 0, fill), operands, flat.counts[self.to]
            )
            results.update(zip(flat.types[self.to], parts, strict=True))
        return results


def message_recipe(
    function: str, operands: Sequence[Any], combine: str, to: str, reduce: str = "sum"
) -> Recipe:
    """Each operand is a name and a target. `combine` may be "dot"; one operand ignores it."""
    slots = " ".join(
        [
            f"{role}:{target}:{name}"
            for role, (name, target) in zip(("lhs", "rhs"), operands, strict=False)
        ]
    )
    dot = combine == "dot"
    combine = "copy" if len(operands) == 1 else "mul" if dot else combine
    return Recipe(
        Propagate(function, slots, combine, to, reduce),
        operands,
        to,
        None if to == "edge" else to,
        dot,
    )


# Making a recipe takes as long as a small kernel.
_SPMM = {
    (first, end, combine, reduce): message_recipe(
        "spmm", (("x", "src"), ("edge_data", "edge"))[first:end], combine, "dst", reduce
    )
    for first, end in ((0, 1), (1, 2), (0, 2))
    for combine in _ARITHMETIC
    for reduce in _REDUCTIONS
}


def softmax_recipe(function: str, by: str) -> Recipe:
    return Recipe(Summarize(function, "logits", "softmax", by), (("logits", "edge"),), "edge", by)


def structure_of(graph: Any, function: str) -> Plan | Structure:
    return graph._structure if isinstance(graph, HeteroGraph) else plan_of(graph, function)


def spmm(
    graph: Graph | HeteroGraph,
    x: Any,
    edge_data: Any = None,
    combine: str = "mul",
    reduce: str = "sum",
    *,
    fill: float | None = None,
) -> Any:
    """Reduces `x[src[e]] combine edge_data[e]` over the edges into each node.

    On a `HeteroGraph`, `x` is a dict by node type and `edge_data` one by edge type. The edge types
    that have their operands take part, jointly, and the result is a dict by destination type.

    Args:
        x: a row for each source node, or None to send `edge_data` alone.
        edge_data: a row for each edge, or None to send `x` alone. The rows broadcast as in NumPy.
        combine: "add", "sub", "mul" or "div".
        reduce: "sum", "mean", "min" or "max".
        fill: the result for a node that receives nothing; 0 by default.

    >>> import numpy as np
    >>> spmm(Graph([0, 1], [1, 1]), np.array([1.0, 2.0]), np.array([10.0, 100.0]))
    array([  0., 210.])
    """
    require_choice("spmm", "combine", combine, _ARITHMETIC)
    require_choice("spmm", "reduce", reduce, _REDUCTIONS)
    if x is None and edge_data is None:
        raise ValueError("spmm: give x, edge_data or both")
    first, end = 1 if x is None else 0, 1 if edge_data is None else 2
    recipe = _SPMM[first, end, combine, reduce]
    return recipe.run(structure_of(graph, "spmm"), (x, edge_data)[first:end], fill)


def sddmm(
    graph: Graph | HeteroGraph,
    lhs: Any,
    rhs: Any = None,
    combine: str = "dot",
    lhs_target: str = "src",
    rhs_target: str = "dst",
) -> Any:
    """Computes `lhs combine rhs` on every edge, in the order of the graph's lists.

    On a `HeteroGraph`, the operands are dicts by node or edge type. The result is a dict of the
    edge types that have both.

    Args:
        lhs, rhs: a row for each of their targets. The rows broadcast as in NumPy.
        combine: "add", "sub", "mul", "div", "copy_lhs", "copy_rhs", or "dot", which sums the
            product over the last axis and leaves it with size 1.
        lhs_target, rhs_target: "src", "dst" or "edge".

    >>> import numpy as np
    >>> x = np.array([[1.0, 2.0], [3.0, 4.0]])
    >>> sddmm(Graph([0, 1], [1, 1]), x, x).ravel()
    array([11., 25.])
    """
    require_choice("sddmm", "combine", combine, ("dot", *_ARITHMETIC, "copy_lhs", "copy_rhs"))
    require_choice("sddmm", "lhs_target", lhs_target, _TARGETS)
    require_choice("sddmm", "rhs_target", rhs_target, _TARGETS)
    used = operands_used(combine)
    recipe = message_recipe(
        "sddmm", (("lhs", lhs_target), ("rhs", rhs_target))[used], combine, "edge"
    )
    return recipe.run(structure_of(graph, "sddmm"), (lhs, rhs)[used])


def operands_used(combine: str) -> slice:
    return slice(1 if combine == "copy_rhs" else 0, 1 if combine == "copy_lhs" else 2)


def edge_softmax(graph: Graph | HeteroGraph, logits: Any, by: str = "dst") -> Any:
    """The softmax of each feature over the edges that share a "dst", or a "src".

    On a `HeteroGraph`, `logits` is a dict by edge type, and the types that meet at a node compete.

    >>> import numpy as np
    >>> edge_softmax(Graph([0, 1, 1], [1, 1, 0]), np.zeros(3))
    array([0.5, 0.5, 1. ])
    """
    require_choice("edge_softmax", "by", by, ("dst", "src"))
    return softmax_recipe("edge_softmax", by).run(structure_of(graph, "edge_softmax"), (logits,))
