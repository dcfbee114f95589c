"""Graphs to time on."""

from dataclasses import dataclass, replace

import numpy as np


@dataclass(frozen=True)
class Dataset:
    name: str
    src: np.ndarray
    dst: np.ndarray
    num_src: int
    num_dst: int
    types: np.ndarray | None = None
    num_types: int = 0

    @property
    def num_edges(self) -> int:
        return len(self.src)

    def edge_types(self) -> tuple[np.ndarray, int]:
        """The types and their number; made up if the graph has none."""
        if self.types is not None:
            return self.types, self.num_types
        return _skewed(np.random.default_rng(0), 16, self.num_edges, 1.0), 16

    def reordered(self, order: np.ndarray) -> "Dataset":
        types = None if self.types is None else self.types[order]
        return replace(self, src=self.src[order], dst=self.dst[order], types=types)

    def shuffled(self) -> "Dataset":
        return self.reordered(np.random.default_rng(0).permutation(self.num_edges))

    def sorted(self) -> "Dataset":
        return self.reordered(np.lexsort((self.src, self.dst)))


def with_inverses(
    name: str, heads: np.ndarray, tails: np.ndarray, nodes: int, types: np.ndarray, num_types: int
) -> Dataset:
    src, dst = np.concatenate([heads, tails]), np.concatenate([tails, heads])
    return Dataset(
        name, src, dst, nodes, nodes, np.concatenate([types, types + num_types]), 2 * num_types
    )


def _skewed(rng: np.random.Generator, size: int, count: int, exponent: float) -> np.ndarray:
    weights = rng.permutation(np.arange(1.0, size + 1) ** -exponent)
    return rng.choice(size, count, p=weights / weights.sum())


def knowledge_graph(nodes: int = 20_000, relations: int = 100, triples: int = 150_000) -> Dataset:
    """Entities and relations are drawn from power laws, as in real knowledge graphs."""
    rng = np.random.default_rng(0)
    heads, tails = _skewed(rng, nodes, triples, 0.5), _skewed(rng, nodes, triples, 0.9)
    return with_inverses(
        "generated", heads, tails, nodes, _skewed(rng, relations, triples, 1.0), relations
    )


def power_law(name: str, nodes: int, edges: int, exponent: float) -> Dataset:
    """An exponent of 0 gives even degrees."""
    rng = np.random.default_rng(0)
    src, dst = (_skewed(rng, nodes, edges, exponent) for _ in range(2))
    return Dataset(name, src, dst, nodes, nodes)
