"""Trains a two-layer network on a generated graph that no rank holds whole.

torchrun --nproc-per-node 2 examples/distributed_training.py
"""

import argparse
import datetime

import edgewise.distributed as ewd
import torch
import torch.distributed as dist


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--nodes", type=int, default=100_000)
    parser.add_argument("--steps", type=int, default=50)
    args = parser.parse_args()
    dist.init_process_group(timeout=datetime.timedelta(minutes=2))
    rank, classes = dist.get_rank(), 8
    device = (
        torch.device("cuda", dist.get_node_local_rank()) if torch.cuda.is_available() else "cpu"
    )

    # Each rank makes its share of the edges. They join nearby nodes, which mostly share a class.
    torch.manual_seed(rank)
    dst = torch.randint(args.nodes, (10 * args.nodes // dist.get_world_size(),), device=device)
    src = (dst + torch.randint_like(dst, -20, 21)) % args.nodes
    graph = ewd.PartitionedGraph(src, dst, args.nodes)
    labels = graph.nodes // 200 % classes
    x = torch.nn.functional.one_hot(labels, 16) + torch.randn(len(labels), 16, device=device)

    torch.manual_seed(0)
    weights = [
        (torch.randn(shape) / 4).to(device).requires_grad_() for shape in [(16, 32), (32, classes)]
    ]
    optimizer = torch.optim.Adam(weights, 0.05)
    for step in range(1, args.steps + 1):
        first, second = map(ewd.replicated, weights)
        hidden = (ewd.spmm(graph, x, reduce="mean") @ first).relu()
        scores = ewd.spmm(graph, hidden @ second, reduce="mean")
        optimizer.zero_grad()
        (torch.nn.functional.cross_entropy(scores, labels, reduction="sum") / args.nodes).backward()
        optimizer.step()
        right = (scores.argmax(1) == labels).sum()
        dist.all_reduce(right)
        if rank == 0 and step % 10 == 0:
            print(f"step {step}: accuracy {right.item() / args.nodes:.3f}")
    dist.destroy_process_group()


if __name__ == "__main__":
    main()
