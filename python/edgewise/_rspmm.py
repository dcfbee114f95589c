from typing import Any

from edgewise._arrays import Array, ArrayT, framework_of, require_choice, require_rank
from edgewise._call import Call
from edgewise._graph import Graph, plan_of
from edgewise._messages import Propagate
from edgewise._plan import Plan


def rspmm(
    graph: Graph,
    relation: ArrayT,
    x: ArrayT,
    edge_weight: ArrayT | None = None,
    combine: str = "mul",
    reduce: str = "sum",
    *,
    fill: float | None = None,
) -> ArrayT:
    """Relational SpMM: reduces `edge_weight[e] * (relation[type[e]] combine x[src[e]])` by dst.

    Args:
        graph: a graph with edge types.
        relation: a row for each edge type, shaped like the rows of `x`.
        x: a row for each source node.
        edge_weight: one value for each edge.
        combine: "mul" or "add".
        reduce: "sum", "mean", "min" or "max". NaN propagates. On a tie, the lowest edge wins and
            takes the gradient.
        fill: the result for a node that receives nothing; 0 by default.

    >>> import numpy as np
    >>> graph = Graph([0, 1], [2, 2], num_nodes=3, edge_type=[0, 1])
    >>> rspmm(graph, np.array([[2.0], [10.0]]), np.array([[1.0], [3.0], [5.0]])).ravel()
    array([ 0.,  0., 32.])
    """
    require_choice("rspmm", "combine", combine, ("mul", "add"))
    require_choice("rspmm", "reduce", reduce, ("sum", "mean", "min", "max"))
    plan = plan_of(graph, "rspmm")
    result: ArrayT = relational("rspmm", plan, relation, x, edge_weight, combine, reduce, fill)
    return result


def relational(
    function: str,
    plan: Plan,
    relation: Any,
    x: Any,
    edge_weight: Any,
    combine: str,
    reduce: str,
    fill: float | None,
    record: str = "",
    x_name: str = "x",
) -> Array:
    framework = framework_of(x)
    x = framework.adopt(x, function, x_name)
    relation = framework.adopt(relation, function, "relation")
    features = tuple(x.shape)[1:]
    if tuple(relation.shape)[1:] != features:
        raise ValueError(
            f"{function}: relation has shape {list(relation.shape)} and {x_name} has "
            f"{list(x.shape)}, but their rows must be alike"
        )
    # The kernels prefetch the left operand, and there are far more nodes than relations.
    slots = f"lhs:src:{x_name} rhs:type:relation"
    operands: tuple[Array, ...] = (x, relation)
    if edge_weight is not None:
        edge_weight = framework.adopt(edge_weight, function, "edge_weight")
        require_rank(function, "edge_weight", edge_weight, 1)
        slots += " weight:edge:edge_weight"
        operands = (x, relation, edge_weight)
    spec = Propagate(function, slots, combine, "dst", reduce, record)
    return framework.dispatch(Call(spec, plan, (plan.sizes[1], *features), 0, fill), operands)[0]
