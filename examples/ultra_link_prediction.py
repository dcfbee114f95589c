"""Zero-shot link prediction with the published ULTRA weights, on a folder of triples.

python examples/ultra_link_prediction.py ultra_3g.pth FOLDER [--query HEAD RELATION] [--steps N]
"""

import argparse
from collections import defaultdict
from pathlib import Path

import edgewise as ew
import numpy as np
import scipy.sparse
import torch
from edgewise.nn import RelationalConv
from rich.console import Console
from rich.progress import track
from torch import Tensor, nn
from triples import Triples

WIDTH = 64
CONSOLE = Console(stderr=True)
PROGRESS = {"console": CONSOLE, "transient": True, "disable": not CONSOLE.is_terminal}


def mlp(inputs: int, outputs: int) -> nn.Sequential:
    return nn.Sequential(nn.Linear(inputs, inputs), nn.ReLU(), nn.Linear(inputs, outputs))


class Network(nn.Module):
    """Six layers, which spread each query's vector out from one node."""

    def __init__(self, on_relations: bool) -> None:
        super().__init__()
        self.layers = nn.ModuleList(RelationalConv(WIDTH) for _ in range(6))
        for layer in self.layers:
            if on_relations:
                layer.relation = nn.Embedding(4, WIDTH)
            else:
                layer.relation_projection = mlp(WIDTH, WIDTH)
        self.mlp = None if on_relations else mlp(2 * WIDTH, 1)

    def forward(
        self, graph: ew.Graph, starts: Tensor, vectors: Tensor, relations: Tensor | None = None
    ) -> Tensor:
        x = boundary = vectors.new_zeros(graph.num_dst, *vectors.shape)
        boundary[starts, torch.arange(len(starts))] = vectors
        for layer in self.layers:
            table = (
                layer.relation.weight if relations is None else layer.relation_projection(relations)
            )
            x = layer(graph, x, boundary, table, nonzero=starts if x is boundary else None)
        return x


class Ultra(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.relation_model, self.entity_model = Network(True), Network(False)

    def forward(
        self,
        graph: ew.Graph,
        relation_graph: ew.Graph,
        queries: Tensor,
        candidates: Tensor | None = None,
    ) -> Tensor:
        """The [candidates, queries] scores for rows of head and type; by default, of all."""
        heads, types, batch = queries[:, 0], queries[:, 1], torch.arange(len(queries))
        ones = torch.ones(len(queries), WIDTH)
        relations = self.relation_model(relation_graph, types % (graph.num_types // 2), ones)
        asked = relations[types, batch]
        x = self.entity_model(graph, heads, asked, relations)
        first, _, last = self.entity_model.mlp
        own, shared = first.weight.chunk(2, 1)
        bias = nn.functional.linear(asked, shared, first.bias)
        # In parts, so that the hidden layer stays in cache.
        parts = (x if candidates is None else x[candidates, batch]).split(512)
        return torch.cat([last((part @ own.T).add_(bias).relu_()) for part in parts])[..., 0]


def relation_graph_of(graph: ew.Graph) -> ew.Graph:
    """Links edge types that share a node, in the four ways that they can."""
    senders, receivers, types = (index.numpy() for index in graph.edges())
    shape, ones = (graph.num_dst, graph.num_types), np.ones(len(types), bool)
    h, t = (scipy.sparse.csr_array((ones, (end, types)), shape) for end in (receivers, senders))
    links = [
        ew.spgemm(a, b, op_a="transpose", pattern=True).tocoo()
        for a, b in [(h, h), (t, t), (h, t), (t, h)]
    ]
    lists = np.concatenate(
        [(m.col, m.row, np.full(m.nnz, kind)) for kind, m in enumerate(links)], 1
    )
    return ew.Graph(
        *torch.from_numpy(lists[:2]), graph.num_types, torch.from_numpy(lists[2]), num_types=4
    )


def fine_tune(
    model: Ultra, data: Triples, relation_graph: ew.Graph, steps: int, batch: int
) -> None:
    optimizer = torch.optim.AdamW(model.parameters(), 5e-4)
    pairs = data.train[:, [0, 2]].sort().values @ torch.tensor([len(data.entities), 1])
    for _ in track(range(steps), "Fine-tuning", **PROGRESS):
        chosen = torch.randint(len(data.train), (batch,))
        queries = data.both_ways(data.train[chosen])[batch // 2 :][:batch]
        # The answers must not be read off the graph.
        graph = data.graph(data.train[~torch.isin(pairs, pairs[chosen])])
        candidates = torch.cat(
            [queries[None, :, 2], torch.randint(len(data.entities), (256, batch))]
        )
        scores = model(graph, relation_graph, queries, candidates)
        wrong = scores[1:].detach().softmax(0) * nn.functional.softplus(scores[1:])
        optimizer.zero_grad()
        (nn.functional.softplus(-scores[0]) + wrong.sum(0)).mean().backward()
        optimizer.step()


def ranks(
    model: Ultra, data: Triples, graphs: tuple[ew.Graph, ew.Graph], queries: Tensor, batch: int
) -> Tensor:
    """1 plus the wrong entities that score at least as high as each answer."""
    answers = defaultdict(list)
    for head, kind, tail in data.both_ways(torch.cat([data.train, data.valid, data.test])).tolist():
        answers[head, kind].append(tail)
    found = []
    for part in track(queries.split(batch), "Ranking", **PROGRESS):
        for scores, (head, kind, tail) in zip(model(*graphs, part).T, part.tolist(), strict=True):
            rivals = scores >= scores[tail]
            rivals[answers[head, kind]] = False
            found.append(1 + int(rivals.sum()))
    return torch.tensor(found)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("weights", type=Path, help="ultra_3g.pth, from DeepGraphLearning/ULTRA")
    parser.add_argument("folder", type=Path, help="with train.txt and, for metrics, test.txt")
    parser.add_argument(
        "--query", nargs=2, metavar=("HEAD", "RELATION"), help="print the best tails"
    )
    parser.add_argument("--steps", type=int, default=0, help="of fine-tuning on train.txt")
    parser.add_argument("--save", type=Path, help="where to write the fine-tuned weights")
    parser.add_argument("--batch", type=int, default=8)
    args = parser.parse_args()

    data, model = Triples(args.folder), Ultra()
    if args.query and (args.query[0] not in data.entities or args.query[1] not in data.relations):
        parser.error(f"the triples do not have both the entity and the relation of {args.query}")
    if not args.query and not len(data.test):
        parser.error(f"{args.folder} has no test file; give a --query")
    model.load_state_dict(torch.load(args.weights, "cpu", weights_only=True)["model"])
    graph = data.graph(data.train)
    graphs = graph, relation_graph_of(graph)
    fine_tune(model, data, graphs[1], args.steps, args.batch)
    if args.save:
        torch.save({"model": model.state_dict()}, args.save)

    with torch.inference_mode():
        if args.query:
            query = torch.tensor([[data.entities[args.query[0]], data.relations[args.query[1]]]])
            best, names = (
                model(*graphs, query)[:, 0].topk(min(10, graph.num_dst)),
                list(data.entities),
            )
            for score, entity in zip(best.values, best.indices, strict=True):
                print(f"{score:8.3f}  {names[entity]!r}")
        else:
            found = ranks(model, data, graphs, data.both_ways(data.test), args.batch)
            print(
                f"{len(found)} queries: MRR {(1 / found).mean():.4f}, "
                f"Hits@10 {(found <= 10).float().mean():.4f}"
            )


if __name__ == "__main__":
    main()
