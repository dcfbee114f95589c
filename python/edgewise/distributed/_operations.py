"""The message operations, each run on the inner nodes while the outer nodes' sources arrive."""

import functools
from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor

import edgewise as ew
from edgewise.distributed._exchange import agreement, describe, replicated, tap
from edgewise.distributed._graph import PartitionedGraph, require_rows

#: A name, a target ("shared" for a table that every rank holds) and perhaps a tensor.
Operand = tuple[str, str, Tensor | None]


def _check(
    graph: PartitionedGraph, operation: Any, operands: Sequence[Operand], **options: str
) -> None:
    function = operation.__name__
    with agreement(function, graph.group) as facts:
        samples = []
        for name, target, values in operands:
            if values is not None and target != "shared":
                rows = graph.num_edges if target == "edge" else len(graph.nodes)
                values = require_rows(function, name, values, rows)[:0]
            samples.append(values)
        # A run without nodes or edges finds every other fault.
        none = graph.nodes[:0]
        types = none if len(graph._inner._plan.indices) > 2 else None
        num_types = max(graph._inner.num_types, graph._outer.num_types)
        operation(ew.Graph(none, none, 0, types, num_types=num_types), *samples, **options)
        facts += [options, describe(*samples), [len(t) for t in samples if t is not None]]


def _on_both(
    graph: PartitionedGraph, operation: Any, operands: Sequence[Operand], **options: str
) -> tuple[Tensor, Tensor]:
    """The operation's results on the inner edges and on the outer ones."""
    _check(graph, operation, operands, **options)
    run = functools.partial(operation, **options)
    counts = [graph._inner.num_edges, graph._outer.num_edges]
    inner: list[Tensor | None] = []
    outer: list[Any] = []
    for _, target, values in operands:
        if values is None or target == "shared":
            pair: list[Any] = [values if values is None else replicated(values, graph.group)] * 2
        elif target == "edge":
            pair = list(values.split(counts))
        elif target == "dst":
            pair = list(tap(values, graph._outer_nodes))
        else:
            own, requested = tap(values, *graph._requested)
            pair = [own, graph._fetch.reply(requested)]
        inner.append(pair[0])
        outer.append(pair[1])
    result = run(graph._inner, *inner)
    return result, run(graph._outer, *[own() if callable(own) else own for own in outer])


def rspmm(
    graph: PartitionedGraph,
    relation: Tensor,
    x: Tensor,
    edge_weight: Tensor | None = None,
    combine: str = "mul",
    reduce: str = "sum",
) -> Tensor:
    """`edgewise.rspmm`. Every rank holds `relation`, and gets its gradient summed over all."""
    operands = [
        ("relation", "shared", relation),
        ("x", "src", x),
        ("edge_weight", "edge", edge_weight),
    ]
    inner, outer = _on_both(graph, ew.rspmm, operands, combine=combine, reduce=reduce)
    return inner.index_add_(0, graph._outer_nodes, outer)


def spmm(
    graph: PartitionedGraph,
    x: Tensor | None,
    edge_data: Tensor | None = None,
    combine: str = "mul",
    reduce: str = "sum",
) -> Tensor:
    """`edgewise.spmm`, for this rank's nodes."""
    operands = [("x", "src", x), ("edge_data", "edge", edge_data)]
    inner, outer = _on_both(graph, ew.spmm, operands, combine=combine, reduce=reduce)
    return inner.index_add_(0, graph._outer_nodes, outer)


def sddmm(
    graph: PartitionedGraph,
    lhs: Tensor | None,
    rhs: Tensor | None = None,
    combine: str = "dot",
    lhs_target: str = "src",
    rhs_target: str = "dst",
) -> Tensor:
    """`edgewise.sddmm`, for this rank's edges."""
    operands = [("lhs", lhs_target, lhs), ("rhs", rhs_target, rhs)]
    options = {"combine": combine, "lhs_target": lhs_target, "rhs_target": rhs_target}
    return torch.cat(_on_both(graph, ew.sddmm, operands, **options))


def edge_softmax(graph: PartitionedGraph, logits: Tensor, by: str = "dst") -> Tensor:
    """`edgewise.edge_softmax`. By "src", each logit travels to its source's rank and back."""
    _check(graph, ew.edge_softmax, [("logits", "edge", logits)], by=by)
    if by == "dst":
        return ew.softmax(logits, graph._by_destination)
    route, groups = graph._by_source
    return route.back(ew.softmax(route.there(logits), groups))
