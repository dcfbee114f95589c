"""A replacement for `ultra.rspmm`."""

from typing import ClassVar

import torch
from torch import Tensor

from edgewise._arrays import require_rank
from edgewise._plan import Plan
from edgewise._rspmm import relational

__all__ = [
    "RSPMMAddAddFunction",
    "RSPMMAddMulFunction",
    "RSPMMMaxAddFunction",
    "RSPMMMaxMulFunction",
    "RSPMMMinAddFunction",
    "RSPMMMinMulFunction",
    "generalized_rspmm",
]

_NAME = "generalized_rspmm"


def generalized_rspmm(
    edge_index: Tensor,
    edge_type: Tensor,
    edge_weight: Tensor,
    relation: Tensor,
    input: Tensor,
    sum: str = "add",
    mul: str = "mul",
) -> Tensor:
    """`edgewise.rspmm` with ULTRA's conventions.

    Row 0 of `edge_index` receives and row 1 sends. A node that receives nothing gets the lowest
    finite value under "max" and the highest under "min", and every tied edge gets the gradient.
    """
    reduce, combine = sum.lower(), mul.lower()
    if reduce not in ("add", "min", "max") or combine not in ("mul", "add"):
        raise ValueError(
            f"{_NAME}: sum must be add, min or max and mul must be mul or add, "
            f"but they are {sum!r} and {mul!r}"
        )
    require_rank(_NAME, "input", input, 2)
    require_rank(_NAME, "relation", relation, 2)
    require_rank(_NAME, "edge_type", edge_type, 1)
    edges = edge_type.shape[0]
    if edge_index.shape != (2, edges):
        raise ValueError(
            f"{_NAME}: edge_index has shape {list(edge_index.shape)}, "
            f"but edge_type implies [2, {edges}]"
        )
    nodes = input.shape[0]
    receivers, senders = edge_index.unbind()
    plan = Plan(
        "edges",
        "edge_index[1],edge_index[0],edge_type",
        (senders, receivers, edge_type),
        (nodes, nodes, relation.shape[0], edges),
    )
    fill, record = None, ""
    if reduce == "add":
        reduce = "sum"
    else:
        limits = torch.finfo(input.dtype)
        fill, record = limits.min if reduce == "max" else limits.max, "ties"
    result: Tensor = relational(
        _NAME, plan, relation, input, edge_weight, combine, reduce, fill, record, "input"
    )
    return result


class _Function:
    """Stands in for an autograd Function. Unlike the originals, it takes edges in any order."""

    options: ClassVar[tuple[str, str]]

    @classmethod
    def apply(
        cls,
        edge_index: Tensor,
        edge_type: Tensor,
        edge_weight: Tensor,
        relation: Tensor,
        input: Tensor,
    ) -> Tensor:
        return generalized_rspmm(edge_index, edge_type, edge_weight, relation, input, *cls.options)


class RSPMMAddMulFunction(_Function):
    options = "add", "mul"


class RSPMMMinMulFunction(_Function):
    options = "min", "mul"


class RSPMMMaxMulFunction(_Function):
    options = "max", "mul"


class RSPMMAddAddFunction(_Function):
    options = "add", "add"


class RSPMMMinAddFunction(_Function):
    options = "min", "add"


class RSPMMMaxAddFunction(_Function):
    options = "max", "add"
