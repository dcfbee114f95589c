"""A replacement for `dgl.ops`, on a DGLGraph, a `Graph` or a `HeteroGraph`.

With several edge types, operands are sequences by type id, with None for unused entries.
"""

import itertools
import math
from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch import Tensor

from edgewise import _matmul
from edgewise._arrays import require_choice
from edgewise._graph import Graph
from edgewise._grouping import of_lengths
from edgewise._hetero import HeteroGraph, Structure
from edgewise._messages import Summarize
from edgewise._plan import Plan
from edgewise._scatter import reduce_groups, summarize_groups
from edgewise._spmm import Recipe, message_recipe, operands_used, softmax_recipe
from edgewise._torch import TORCH

_TARGETS = {"u": "src", "v": "dst", "e": "edge", "src": "src", "dst": "dst", "edge": "edge"}
_BINARY = ("add", "sub", "mul", "div")
_COPIES = ("copy_lhs", "copy_rhs")
_REDUCERS = ("sum", "max", "min", "mean")
_EMPTY = {"max": -math.inf, "min": math.inf}


def _of_dgl(graph: Any) -> Structure:
    """A DGLGraph's own arrays, by type ids, which in a block differ between the two sides."""
    index = graph._graph
    # Asking for them costs DGL more than a kernel costs us. Their contents are checked on each use.
    if "edgewise" not in index._cache:
        ends = map(index.metagraph.find_edge, range(len(graph.canonical_etypes)))
        index._cache["edgewise"] = Structure(
            {(src, n, dst): tuple(index.edges(n, "eid")[:2]) for n, (src, dst) in enumerate(ends)},
            {n: index.num_nodes(n) for n in range(index.number_of_ntypes())},
            owns=False,
        )
    structure: Structure = index._cache["edgewise"]
    return structure


def _structure(graph: Any) -> Plan | Structure:
    if isinstance(graph, Graph):
        return graph._plan
    structure = graph._structure if isinstance(graph, HeteroGraph) else _of_dgl(graph)
    return structure if len(structure.edge_types) > 1 else structure.flat(structure.edge_types).plan


def _run(
    recipe: Recipe, graph: Plan | Structure, arrays: Sequence[Any], fill: float | None = None
) -> Any:
    if isinstance(graph, Plan):
        return recipe.run(graph, arrays, fill if graph.rows("edge") > 0 else None)

    def types_of(target: str) -> Sequence[Any]:
        return graph.edge_types if target == "edge" else list(graph.num_nodes)

    by_type = [
        {key: t for key, t in zip(types_of(target), listed, strict=False) if t is not None}
        for listed, (_, target) in zip(arrays, recipe.operands, strict=True)
    ]
    results = recipe.run(graph, by_type, fill)
    like = next((t for own in by_type for t in own.values()), None)
    return tuple(
        results[key] if key in results else torch.empty(0) if like is None else like.new_empty(0)
        for key in types_of(recipe.to)
    )


def gsddmm(
    g: Any, op: str, lhs_data: Any, rhs_data: Any, lhs_target: str = "u", rhs_target: str = "v"
) -> Any:
    require_choice("gsddmm", "op", op, (*_BINARY, "dot", *_COPIES))
    require_choice("gsddmm", "lhs_target", lhs_target, tuple(_TARGETS))
    require_choice("gsddmm", "rhs_target", rhs_target, tuple(_TARGETS))
    used = operands_used(op)
    operands = (("lhs_data", _TARGETS[lhs_target]), ("rhs_data", _TARGETS[rhs_target]))
    return _run(
        message_recipe("gsddmm", operands[used], op, "edge"),
        _structure(g),
        (lhs_data, rhs_data)[used],
    )


def gspmm(g: Any, op: str, reduce_op: str, lhs_data: Any, rhs_data: Any) -> Any:
    """A node that receives nothing gets -inf under "max" and inf under "min"."""
    require_choice("gspmm", "op", op, (*_BINARY, *_COPIES))
    require_choice("gspmm", "reduce_op", reduce_op, _REDUCERS)
    used = operands_used(op)
    recipe = message_recipe(
        "gspmm", (("lhs_data", "src"), ("rhs_data", "edge"))[used], op, "dst", reduce_op
    )
    return _run(recipe, _structure(g), (lhs_data, rhs_data)[used], _EMPTY.get(reduce_op))


def edge_softmax(graph: Any, logits: Any, eids: Any = "__ALL__", norm_by: str = "dst") -> Any:
    by = "src" if norm_by == "src" else "dst"
    structure, recipe = _structure(graph), softmax_recipe("edge_softmax", by)
    is_all = isinstance(eids, str)
    if isinstance(structure, Plan):
        if is_all:
            return recipe.run(structure, [logits])
        ends = torch.as_tensor(structure.indices[by == "dst"])
        chosen = ends.index_select(0, torch.as_tensor(eids, device=ends.device))
        return summarize_groups(
            recipe.spec._replace(by="dst"), logits, chosen, 0, structure.rows(by)
        )
    if not is_all:
        raise ValueError("edge_softmax: eids needs a graph with one edge type")
    if isinstance(graph, HeteroGraph):
        return recipe.run(structure, [logits])
    given = {structure.edge_types[graph.get_etype_id(key)]: t for key, t in logits.items()}
    return {graph.canonical_etypes[key[1]]: t for key, t in recipe.run(structure, [given]).items()}


def copy_u(g: Any, x: Any) -> Any:
    return gsddmm(g, "copy_lhs", x, None)


def copy_v(g: Any, x: Any) -> Any:
    return gsddmm(g, "copy_rhs", None, x)


def copy_e(g: Any, x: Any) -> Any:
    return x


def segment_reduce(seglen: Tensor, value: Tensor, reducer: str = "sum") -> Any:
    require_choice("segment_reduce", "reducer", reducer, _REDUCERS)
    runs = of_lengths("segment_reduce", "seglen", seglen, value)
    return reduce_groups("segment_reduce", "value", TORCH, value, runs, reducer)[0]


def segment_softmax(seglen: Tensor, value: Tensor) -> Any:
    spec = Summarize("segment_softmax", "value", "softmax")
    return of_lengths("segment_softmax", "seglen", seglen, value).run(
        TORCH, spec, value, value.shape[0]
    )[0]


def segment_mm(a: Tensor, b: Tensor, seglen_a: Any) -> Tensor:
    return _matmul.segment_mm(a, b, seglen_a)


def gather_mm(a: Tensor, b: Tensor, *, idx_b: Tensor) -> Tensor:
    return _matmul.gather_mm(a, b, idx_b=idx_b)


def _sddmm_form(op: str, lhs: str, rhs: str) -> Callable[..., Any]:
    return lambda g, x, y: gsddmm(g, op, x, y, lhs, rhs)


def _spmm_form(op: str, reduce: str) -> Callable[..., Any]:
    if op in _COPIES:
        return lambda g, x: gspmm(g, op, reduce, x, x)
    return lambda g, x, y: gspmm(g, op, reduce, x, y)


_FORMS = {
    **{
        f"{lhs}_{op}_{rhs}": _sddmm_form(op, lhs, rhs)
        for lhs, rhs in itertools.permutations("uve", 2)
        for op in (*_BINARY, "dot")
    },
    **{f"u_{op}_e_{reduce}": _spmm_form(op, reduce) for op in _BINARY for reduce in _REDUCERS},
    **{f"copy_u_{reduce}": _spmm_form("copy_lhs", reduce) for reduce in _REDUCERS},
    **{f"copy_e_{reduce}": _spmm_form("copy_rhs", reduce) for reduce in _REDUCERS},
}
for _name, _form in _FORMS.items():
    _form.__name__ = _form.__qualname__ = _name
globals().update(_FORMS)

__all__ = [
    "copy_e",
    "copy_u",
    "copy_v",
    "edge_softmax",
    "gather_mm",
    "gsddmm",
    "gspmm",
    "segment_mm",
    "segment_reduce",
    "segment_softmax",
]
__all__ += list(_FORMS)
