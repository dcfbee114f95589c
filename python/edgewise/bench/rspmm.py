"""Cases for relational SpMM."""

import dataclasses
import functools
import importlib
from collections.abc import Iterator

import numpy as np
import scipy.sparse

import edgewise as ew
from edgewise._arrays import Array
from edgewise.bench.case import Arrays, Case, Contender
from edgewise.bench.graphs import Dataset


def _with_numpy(data: Dataset, types: np.ndarray, combine: str, reduce: str) -> Contender:
    edges = np.arange(data.num_edges)
    incidence = scipy.sparse.csr_array(
        (np.ones(len(edges), np.float32), (data.dst, edges)), (data.num_dst, len(edges))
    )
    receivers = np.flatnonzero(np.diff(incidence.indptr))

    def run(relation: np.ndarray, x: np.ndarray, weight: np.ndarray) -> np.ndarray:
        order = slice(None) if reduce == "sum" else incidence.indices
        messages = x[data.src[order]]
        (np.multiply if combine == "mul" else np.add)(
            messages, relation[types[order]], out=messages
        )
        messages *= weight[order, None]
        if reduce == "sum":
            return np.asarray(incidence @ messages)
        out = np.zeros((data.num_dst, x.shape[1]), x.dtype)
        out[receivers] = np.maximum.reduceat(messages, incidence.indptr[receivers])
        return out

    return run


def with_torch(
    lists: tuple[Array, ...],
    nodes: int,
    combine: str,
    reduce: str,
    relation: Array,
    x: Array,
    weight: Array,
) -> Array:
    src, dst, types = lists
    gathered, related = x.index_select(0, src), relation.index_select(0, types)
    messages = weight[:, None] * (gathered * related if combine == "mul" else gathered + related)
    out = x.new_zeros(nodes, x.shape[1])
    if reduce == "sum":
        return out.index_add_(0, dst, messages)
    return out.scatter_reduce_(
        0, dst[:, None].expand_as(messages), messages, "amax", include_self=False
    )


def cases(data: Dataset, width: int, arrays: Arrays) -> Iterator[Case]:
    types, num_types = data.edge_types()
    lists = (arrays.of(data.src), arrays.of(data.dst), arrays.of(types))
    graph = ew.Graph(
        *lists[:2], None, lists[2], num_src=data.num_src, num_dst=data.num_dst, num_types=num_types
    )
    inputs = (
        arrays.random(num_types, width),
        arrays.random(data.num_src, width),
        arrays.random(data.num_edges),
    )
    moved = 4 * (width * (num_types + data.num_src + data.num_dst) + 3 * data.num_edges)

    for combine, reduce, gradients in [
        ("mul", "sum", ()),
        ("add", "sum", ()),
        ("mul", "max", ()),
        ("mul", "sum", (0, 1)),
    ]:
        peers: dict[str, Contender]
        if arrays.torch:
            peers = {"torch": functools.partial(with_torch, lists, data.num_dst, combine, reduce)}
        elif gradients:
            continue
        else:
            peers = {
                "scipy" if reduce == "sum" else "numpy": _with_numpy(data, types, combine, reduce)
            }
        ours = functools.partial(ew.rspmm, graph, combine=combine, reduce=reduce)
        flops = 3 * data.num_edges * width
        yield Case(f"rspmm {combine} {reduce}", inputs, ours, peers, moved, flops, gradients)


def ultra_cases(data: Dataset, width: int, arrays: Arrays) -> Iterator[Case]:
    """rspmm as ULTRA calls it: unsorted edges, in the same tensors every time."""
    ultra = importlib.import_module("edgewise.compat.ultra")
    lists = arrays.of(np.stack([data.dst, data.src])), arrays.of(data.edge_types()[0])
    for case in cases(data, width, arrays):
        if case.operation != "rspmm mul sum":
            continue
        case.ours = lambda relation, x, weight: ultra.generalized_rspmm(*lists, weight, relation, x)
        case.details["lists"] = lists
        yield case
        if not case.gradients:
            yield dataclasses.replace(
                case, operation="rspmm mul sum, new graph", before=ew.clear_cache
            )
