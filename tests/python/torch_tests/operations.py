"""A small instance of each operation: name -> (device, scale) -> (function, inputs)."""

import functools

import edgewise as ew
import torch
from edgewise.compat import torch_scatter, ultra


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


def grouped(function, device, scale):
    (index,) = lists(device, 11 * scale, 3 * scale)
    return lambda x: function(x, index, 1, 4 * scale), values(device, (2, 11 * scale, 3))


def elementwise_max(device, scale):
    index = torch.randint(3, (5 * scale, 2), device=device)
    return lambda x: torch_scatter.scatter_max(x, index, 0, dim_size=4)[0], values(
        device, (5 * scale, 2, 3)
    )


def segment_mean(device, scale):
    offsets = torch.tensor([1, 1, 3 * scale, 4 * scale], device=device)
    return lambda x: torch_scatter.segment_mean_csr(x, offsets), values(device, (5 * scale, 2))


def gather(device, scale):
    groups = ew.Groups(lists(device, 7 * scale, 3 * scale)[0], 4 * scale)
    return lambda x: ew.gather(x, groups), values(device, (4 * scale, 2))


def on_graph(function, shapes, device, scale):
    graph = ew.Graph(*lists(device, 11 * scale, 4 * scale, 3 * scale), 5 * scale)
    return lambda *inputs: function(graph, *inputs), values(
        device, *[(s[0] * scale, *s[1:]) for s in shapes]
    )


def attention_on_types(device, scale):
    first, second = ("a", "r", "b"), ("b", "s", "b")
    graph = ew.HeteroGraph({first: lists(device, 5 * scale, 2, 3), second: lists(device, 4, 3, 3)})

    def run(a, b, e, f):
        nodes = {"a": a, "b": b}
        scores = ew.sddmm(graph, nodes, ew.spmm(graph, nodes, {first: e, second: f}, "div", "max"))
        return ew.spmm(graph, nodes, ew.edge_softmax(graph, scores), reduce="mean")["b"]

    return run, values(device, (2, 2), (3, 2), (5 * scale, 2), (4, 2))


def segment_mm(device, scale):
    lengths = torch.tensor([3 * scale, 0, 2], device=device)
    return lambda a, b, bias: ew.segment_mm(a, b, lengths, bias=bias), values(
        device, (3 * scale + 2, 2), (3, 2, 4), (3, 4)
    )


def gather_mm(device, scale):
    indices = lists(device, 7 * scale, 4 * scale, 2, 3)
    inputs = values(device, (4 * scale, 2), (3, 2, 4), (7 * scale,))
    return lambda a, b, w: ew.gather_mm(a, b, *indices, weight=w, size=5), inputs


partial = functools.partial
OPERATIONS = {
    **{f"rspmm_{r}": partial(rspmm, r) for r in ("sum", "mean", "max")},
    "ultra_max": ultra_max,
    **{f"scatter_{r}": partial(grouped, partial(ew.scatter, reduce=r)) for r in ("mul", "min")},
    **{f.__name__: partial(grouped, f) for f in (ew.softmax, ew.log_softmax, ew.std)},
    "logsumexp": partial(grouped, partial(ew.logsumexp, fill=0.0)),
    "spmm_div": partial(on_graph, partial(ew.spmm, combine="div"), [(5, 2, 3), (11, 2, 1)]),
    "spmm_sub_min": partial(
        on_graph, partial(ew.spmm, combine="sub", reduce="min"), [(5, 1), (11, 3)]
    ),
    "sddmm_dot": partial(on_graph, ew.sddmm, [(5, 2, 3), (5, 3)]),
    "sddmm_sub": partial(
        on_graph, partial(ew.sddmm, combine="sub", lhs_target="edge"), [(11,), (5, 3)]
    ),
    **{
        f.__name__: f
        for f in (elementwise_max, segment_mean, gather, attention_on_types, segment_mm, gather_mm)
    },
}
