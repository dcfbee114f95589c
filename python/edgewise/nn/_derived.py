"""What a layer works out from a graph alone, kept for as long as that graph is."""

import weakref
from collections.abc import Callable
from typing import Any, TypeVar

import torch
from torch import Tensor

from edgewise._graph import Graph
from edgewise._plan import Plan
from edgewise._torch import TORCH

T = TypeVar("T")
_known: "weakref.WeakKeyDictionary[Any, dict[Any, Any]]" = weakref.WeakKeyDictionary()


def plan_for(
    function: str,
    edges: Graph | Tensor,
    sizes: tuple[int, int, int],
    edge_type: Tensor | None = None,
) -> Plan:
    """The plan of a Graph, or of PyG's edge_index and edge_type."""
    if isinstance(edges, Graph):
        if edges._plan.sizes[:2] != sizes[:2]:
            raise ValueError(
                f"{function}: x has {sizes[0]} and {sizes[1]} nodes, but the graph is {edges}"
            )
        return edges._plan
    if edges.ndim != 2 or len(edges) != 2:
        raise ValueError(
            f"{function}: edge_index must have shape [2, edges], but has {list(edges.shape)}"
        )
    lists = (edges[0], edges[1]) if edge_type is None else (edges[0], edges[1], edge_type)
    plan = Plan("edges", "edge_index[0],edge_index[1],edge_type", lists, (*sizes, edges.shape[1]))
    if TORCH.is_concrete(lists):
        plan.build(function)
    return plan


def derived(plan: Plan, make: Callable[..., T], *options: Any) -> T:
    """make(plan's lists as int64 tensors, *options)."""

    def compute() -> T:
        return make([torch.as_tensor(index).long() for index in plan.indices], *options)

    if plan.native is None or not TORCH.is_concrete(plan.indices):
        return compute()
    own = _known.setdefault(plan.native, {})
    if (make, options) not in own:
        # What is made for inference must serve training too.
        with torch.inference_mode(False):
            own[make, options] = compute()
    result: T = own[make, options]
    return result
