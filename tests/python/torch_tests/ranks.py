"""What each rank of test_distributed.py runs: `ranks.py SCENARIO RANK RANKS FILE`."""

import datetime
import os
import sys

import edgewise as ew
import edgewise.distributed as ewd
import pytest
import torch
import torch.distributed as dist
from torch.testing import assert_close

NODES, EDGES = 23, 60


def share(values, rank, ranks):
    """The last of several ranks gives no edges."""
    return values.tensor_split(max(1, ranks - 1))[rank] if rank < max(1, ranks - 1) else values[:0]


def compare(graph, whole, rank, ranks, operation, targets, result_target, *options):
    sizes = {"node": NODES, "edge": EDGES, "shared": 3}
    # Whole numbers, so that a min or max often ties.
    inputs = [torch.randint(1, 4, (sizes[t], 2)).double().requires_grad_() for t in targets]
    inputs = [
        t[:, 0].detach().requires_grad_() if operation == "rspmm" and target == "edge" else t
        for t, target in zip(inputs, targets, strict=True)
    ]
    expected = getattr(ew, operation)(whole, *inputs, *options)
    upstream = torch.randn_like(expected)

    def own(values, target):
        return {
            "node": lambda: values[graph.nodes],
            "edge": lambda: share(values, rank, ranks),
            "shared": lambda: values,
        }[target]()

    mine = [
        own(t, target).detach().requires_grad_() for t, target in zip(inputs, targets, strict=True)
    ]
    placed = [
        graph.distribute(t) if target == "edge" else t
        for t, target in zip(mine, targets, strict=True)
    ]
    got = getattr(ewd, operation)(graph, *placed, *options)
    got = graph.collect(got) if result_target == "edge" else got

    assert_close(got, own(expected, result_target))
    gradients = torch.autograd.grad(got, mine, own(upstream, result_target))
    for gradient, wanted, target in zip(
        gradients, torch.autograd.grad(expected, inputs, upstream), targets, strict=True
    ):
        assert_close(gradient, own(wanted, target))


def matches_one_process(rank, ranks):
    dst, types = torch.randint(NODES - 2, (EDGES,)), torch.randint(3, (EDGES,))
    src = (dst + torch.randint(3, (EDGES,))) % NODES
    whole = ew.Graph(src, dst, NODES, types)
    # With the second assignment, rank 0 of several has no nodes.
    for owners in (None, torch.randint(min(1, ranks - 1), ranks, (NODES,))):
        own = [share(index, rank, ranks) for index in (src, dst, types)]
        graph = ewd.PartitionedGraph(*own[:2], NODES, own[2], owners=owners)
        held = graph.edges()
        assert_close(graph.collect(held[0]), own[0])
        assert graph.num_remote_rows == len(set(held[0].tolist()) - set(graph.nodes.tolist()))
        for reduce in ("sum", "mean", "max"):
            compare(
                graph,
                whole,
                rank,
                ranks,
                "rspmm",
                ["shared", "node", "edge"],
                "node",
                "mul",
                reduce,
            )
            compare(graph, whole, rank, ranks, "spmm", ["node", "edge"], "node", "div", reduce)
        compare(graph, whole, rank, ranks, "sddmm", ["node", "node"], "edge")
        compare(graph, whole, rank, ranks, "sddmm", ["edge", "node"], "edge", "sub", "edge", "src")
        for by in ("dst", "src"):
            compare(graph, whole, rank, ranks, "edge_softmax", ["edge"], "edge", by)

    a, b = ((torch.randn(s) * (torch.rand(s) < 0.3)).requires_grad_() for s in [(7, 9), (9, 5)])
    expected = a @ b
    rows = [share(m.detach(), rank, ranks).to_sparse_csr().requires_grad_() for m in (a, b)]
    got = ewd.spgemm(*rows)
    assert_close(got.to_dense(), share(expected, rank, ranks))
    gradients = torch.autograd.grad(got.values().square().sum(), rows)
    for gradient, wanted, m in zip(
        gradients, torch.autograd.grad(expected.square().sum(), (a, b)), (a, b), strict=True
    ):
        assert_close(gradient.to_dense(), share(wanted * (m != 0), rank, ranks))


def bad_input_raises_everywhere(rank, ranks):
    is_culprit = rank == 1
    loops = torch.arange(4)
    with pytest.raises((IndexError, ValueError), match="src holds 7"):
        ewd.PartitionedGraph(loops + 4 * is_culprit, loops, 4)
    graph = ewd.PartitionedGraph(loops, loops.flip(0), 4)
    x = torch.ones(len(graph.nodes), 2)
    with pytest.raises(ValueError, match="x has shape"):
        ewd.spmm(graph, torch.ones(9, 2) if is_culprit else x)
    with pytest.raises(ValueError, match="disagree"):
        ewd.spmm(graph, x.clone().requires_grad_(is_culprit))
    with pytest.raises((TypeError, ValueError), match="edge_data is float64"):
        ewd.spmm(
            graph, x, torch.ones(graph.num_edges, dtype=torch.float64 if is_culprit else x.dtype)
        )
    assert_close(ewd.spmm(graph, x), ranks * x)


def a_killed_rank_ends_the_others(rank, ranks):
    graph = ewd.PartitionedGraph(torch.arange(6), torch.arange(6).flip(0), 6)
    out = ewd.spmm(graph, torch.ones(len(graph.nodes), requires_grad=True))
    dist.barrier()
    if rank == 1:
        os._exit(0)
    with pytest.raises(RuntimeError):
        out.sum().backward()
        dist.barrier()
    os._exit(0)


if __name__ == "__main__":
    rank, ranks = map(int, sys.argv[2:4])
    torch.set_num_threads(1)
    dist.init_process_group(
        "gloo", f"file://{sys.argv[4]}", datetime.timedelta(seconds=60), ranks, rank
    )
    torch.manual_seed(0)
    globals()[sys.argv[1]](rank, ranks)
    dist.barrier()
    dist.destroy_process_group()
