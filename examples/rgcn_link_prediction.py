"""Trains an R-GCN with a DistMult decoder to tell true triples from corrupted ones.

python examples/rgcn_link_prediction.py FOLDER
"""

import argparse
from pathlib import Path

import edgewise as ew
import torch
from edgewise.nn import RGCNConv
from torch import Tensor, nn
from triples import Triples


class Model(nn.Module):
    def __init__(self, entities: int, relations: int, width: int = 64) -> None:
        super().__init__()
        self.entities = nn.Parameter(torch.randn(entities, width) / width**0.5)
        self.relations = nn.Parameter(torch.randn(relations, width) / width**0.5)
        self.layers = nn.ModuleList(RGCNConv(width, width, 2 * relations) for _ in range(2))

    def forward(self, graph: ew.Graph, triples: Tensor) -> Tensor:
        """How far each triple scores above the same with a random tail."""
        x = self.layers[1](self.layers[0](self.entities, graph).relu(), graph)
        heads, relations, tails = triples.T
        return (
            x[heads] * self.relations[relations] * (x[tails] - x[torch.randint_like(tails, len(x))])
        ).sum(1)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="with train.txt and test.txt")
    parser.add_argument("--steps", type=int, default=100)
    args = parser.parse_args()

    torch.manual_seed(0)
    data = Triples(args.folder)
    graph, model = data.graph(data.train), Model(len(data.entities), len(data.relations))
    optimizer = torch.optim.Adam(model.parameters(), 0.01)
    for step in range(1, args.steps + 1):
        optimizer.zero_grad()
        loss = nn.functional.softplus(
            -model(graph, data.train[torch.randperm(len(data.train))[:8192]])
        ).mean()
        loss.backward()
        optimizer.step()
        if step % 10 == 0:
            print(f"step {step}: loss {loss.item():.3f}")
    print(f"test triples above a random tail: {(model(graph, data.test) > 0).float().mean():.3f}")


if __name__ == "__main__":
    main()
