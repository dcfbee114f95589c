"""A small instance of each operation: name -> (device, scale) -> (function, inputs)."""

import functools

import edgewise as ew
import torch
from edgewise.compat import ultra


def values(device, *shapes):
    return [torch.rand(shape, device=device) + 0.5 for shape in shapes]


def lists(device, edges, *sizes):
    return [(torch.randperm(edges) % size).to(device) for size in sizes]


def rspmm(reduce, device, scale):
    src, dst, types = lists(device, 11 * scale, 4 * scale, 4 * scale, 2)
    graph = ew.Graph(src, dst, 5 * scale, types)
    inputs = values(device, (3, 2), (5 * scale, 2), (11 * scale,))
    return lambda *inputs: ew.rspmm(graph, *inputs, reduce=reduce), inputs


def ultra_max(device, scale):
    *edge_index, types = lists(device, 11 * scale, 4 * scale, 4 * scale, 2)
    edge_index = torch.stack(edge_index)
    inputs = values(device, (11 * scale,), (2, 3), (4 * scale, 3))
    return lambda *inputs: ultra.generalized_rspmm(edge_index, types, *inputs, "max"), inputs


OPERATIONS = {
    **{f"rspmm_{r}": functools.partial(rspmm, r) for r in ("sum", "mean", "max")},
    "ultra_max": ultra_max,
}
