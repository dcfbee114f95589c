"""The operations and forms of a call that `edgewise bench` leaves out."""

import functools
import importlib
from collections.abc import Iterator
from typing import Any

import edgewise as ew
import numpy as np
from edgewise._arrays import Array
from edgewise.bench.case import Arrays, Case, Contender, installed
from edgewise.bench.graphs import Dataset


def _scatter_forms(module: Any, index: Array, each: Array, size: int) -> dict[str, Contender]:
    ascending = index.sort().values
    return {
        "scatter mul": lambda x: module.scatter_mul(x.sign(), index, 0, None, size),
        "scatter min with arg": lambda x: module.scatter_min(x, index, 0, None, size)[0],
        "scatter std": lambda x: module.scatter_std(x, index, 0, None, size),
        "scatter logsumexp": lambda x: module.scatter_logsumexp(x, index, 0, None, size),
        "scatter log_softmax": lambda x: module.scatter_log_softmax(x, index, 0, dim_size=size),
        "scatter sum into out": lambda x: module.scatter_sum(
            x, index, 0, x.new_ones(size, x.shape[1])
        ),
        "scatter sum of integers": lambda x: module.scatter_sum(x, index, 0, None, size),
        "scatter sum on the last axis": lambda x: module.scatter_sum(x, index, -1, None, size),
        "scatter softmax on the last axis": lambda x: module.scatter_softmax(x, index, -1, size),
        "scatter sum by element": lambda x: module.scatter_sum(x, each, 0, None, size),
        "scatter max by element": lambda x: module.scatter_max(x, each, 0, None, size)[0],
        "segment_coo sum": lambda x: module.segment_sum_coo(x, ascending, None, size),
        "gather_coo": lambda x: module.gather_coo(x, ascending),
    }


def scatter_cases(data: Dataset, width: int, arrays: Arrays) -> Iterator[Case]:
    """Against torch_scatter, which calls PyTorch's built-ins where there are any."""
    original = installed("torch_scatter")
    if not arrays.torch or not original:
        return
    index, size = arrays.of(data.dst), data.num_dst
    each = arrays.of((data.dst[:, None] + np.arange(width) * 7) % size)
    drop_in = importlib.import_module("edgewise.compat.torch_scatter")
    theirs = _scatter_forms(original, index, each, size)
    items = arrays.distinct(data.num_edges, width)
    special = {
        "scatter sum of integers": (8 * items).long(),
        "scatter sum on the last axis": items.T.contiguous(),
        "scatter softmax on the last axis": items.T.contiguous(),
        "gather_coo": arrays.random(size, width),
    }
    moved = 4 * width * (data.num_edges + size) + 8 * data.num_edges
    for name, ours in _scatter_forms(drop_in, index, each, size).items():
        peers = {"torch_scatter": theirs[name]}
        yield Case(name, [special.get(name, items)], ours, peers, moved, 0, before=ew.clear_cache)


def _by_type(types: Array, count: int) -> tuple[Array, ...]:
    parts: tuple[Array, ...] = types.argsort().split(types.bincount(minlength=count).tolist())
    return parts


def _relational_loop(src: Array, dst: Array, types: Array, size: int, x: Array, b: Array) -> Array:
    out = x.new_zeros(size, b.shape[2])
    for own, matrix in zip(_by_type(types, len(b)), b, strict=True):
        out.index_add_(0, dst[own], x.index_select(0, src[own]) @ matrix)
    return out


def matmul_cases(data: Dataset, width: int, arrays: Arrays) -> Iterator[Case]:
    if not arrays.torch:
        return
    listed, count = data.edge_types()
    src, dst, types = map(arrays.of, (data.src, data.dst, listed))
    x, b = arrays.random(data.num_src, width), arrays.random(count, width, width)

    def outer_loop(x: Array) -> Array:
        sums = [
            x.index_select(0, src[own]).T @ x.index_select(0, dst[own])
            for own in _by_type(types, count)
        ]
        return arrays.torch.stack(sums)

    moved, flops = 8 * (width * data.num_src + 3 * data.num_edges), 2 * data.num_edges * width**2
    yield Case(
        "gather_mm with three indices",
        [x, b],
        lambda x, b: ew.gather_mm(x, b, src, types, dst, size=data.num_dst),
        {"torch loop": functools.partial(_relational_loop, src, dst, types, data.num_dst)},
        moved,
        flops,
        before=ew.clear_cache,
    )
    yield Case(
        "gather_outer",
        [x],
        lambda x: ew.gather_outer(x, x, src, types, dst, size=count),
        {"torch loop": outer_loop},
        moved,
        flops,
        before=ew.clear_cache,
    )
