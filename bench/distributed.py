"""Times a weighted SpMM of width 64, forward and backward, on ten million edges.

OMP_NUM_THREADS=1 torchrun --nproc-per-node N bench/distributed.py mesh|skewed

One rank runs the plain library. Memory is a rank's peak beyond what it had before making its data.
"""

import sys
import time

import edgewise as ew
import edgewise.distributed as ewd
import torch
import torch.distributed as dist
from models import peak_mib

SIDE, WIDTH = 1118, 64


def share_of_edges(kind: str, rank: int, ranks: int) -> tuple[torch.Tensor, torch.Tensor]:
    nodes = SIDE * SIDE
    dst = torch.arange(rank, nodes, ranks, dtype=torch.int32).repeat_interleave(8)
    if kind == "mesh":
        steps = torch.tensor([r * SIDE + c for r in (-1, 0, 1) for c in (-1, 0, 1) if r or c])
        return (dst + steps.int().repeat(len(dst) // 8)) % nodes, dst
    torch.manual_seed(rank)
    src, dst = ((torch.rand(2, len(dst)) ** 4 * (nodes - 1)).long() * 1_000_003 % nodes).int()
    return src, dst


def main() -> None:
    dist.init_process_group("gloo")
    rank, ranks = dist.get_rank(), dist.get_world_size()
    before = peak_mib()
    library = ew if ranks == 1 else ewd
    graph = (ew.Graph if ranks == 1 else ewd.PartitionedGraph)(
        *share_of_edges(sys.argv[1], rank, ranks), SIDE * SIDE
    )
    x = torch.randn(SIDE * SIDE if ranks == 1 else len(graph.nodes), WIDTH, requires_grad=True)
    weights, upstream = torch.rand(graph.num_edges, 1), torch.randn_like(x)
    times = []
    for _ in range(6):
        dist.barrier()
        start = time.perf_counter()
        torch.autograd.grad(library.spmm(graph, x, weights), x, upstream)
        dist.barrier()
        times.append(time.perf_counter() - start)
    worst = torch.tensor([peak_mib() - before, 0 if ranks == 1 else graph.num_remote_rows])
    dist.all_reduce(worst, dist.ReduceOp.MAX)
    if rank == 0:
        fetched = worst[1].item() * WIDTH * 4 / 2**20
        print(
            f"{sys.argv[1]}, {ranks} ranks: {1e3 * min(times):.0f} ms, "
            f"{worst[0]} MiB, fetches {fetched:.1f} MiB"
        )
    dist.destroy_process_group()


if __name__ == "__main__":
    main()
