"""Trains a graph attention network to classify the papers of Cora, in its LINQS format.

python examples/gat_cora.py cora.content cora.cites
"""

import argparse

import edgewise as ew
import numpy as np
import torch
from edgewise.nn import GATConv
from torch.nn import functional


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("content", help="a line for each paper: id, features, class")
    parser.add_argument("cites", help="a line for each citation: two ids")
    parser.add_argument("--epochs", type=int, default=200)
    args = parser.parse_args()

    papers = np.loadtxt(args.content, str)
    number = {paper: position for position, paper in enumerate(papers[:, 0])}
    cites = torch.tensor(
        [[number[paper] for paper in pair] for pair in np.loadtxt(args.cites, str)]
    )
    graph = ew.Graph.from_edge_index(torch.cat([cites, cites.flip(1)]).unique(dim=0).T, len(papers))
    x = functional.normalize(torch.from_numpy(papers[:, 1:-1].astype(np.float32)), p=1)
    classes, labels = np.unique(papers[:, -1], return_inverse=True)
    y = torch.from_numpy(labels)

    torch.manual_seed(0)
    train, test = torch.randperm(len(y)).tensor_split([len(y) // 10])
    layers = torch.nn.ModuleList(
        [GATConv(x.shape[1], 8, 8, dropout=0.6), GATConv(64, len(classes), dropout=0.6)]
    )
    optimizer = torch.optim.Adam(layers.parameters(), 0.005, weight_decay=5e-4)

    def predict() -> torch.Tensor:
        hidden = functional.elu(layers[0](x, graph))
        return layers[1](functional.dropout(hidden, 0.6, layers.training), graph)

    for epoch in range(1, args.epochs + 1):
        optimizer.zero_grad()
        loss = functional.cross_entropy(predict()[train], y[train])
        loss.backward()
        optimizer.step()
        if epoch % 20 == 0:
            print(f"epoch {epoch}: loss {loss.item():.3f}")
    layers.eval()
    print(f"test accuracy {(predict().argmax(1) == y)[test].float().mean():.3f}")


if __name__ == "__main__":
    main()
