"""A knowledge graph from a folder's train, valid and test files, with inverse relations."""

from pathlib import Path

import edgewise as ew
import torch
from edgewise.bench.files import FileError, read_edges


class Triples:
    def __init__(self, folder: Path) -> None:
        self.entities: dict[str, int] = {}
        self.relations: dict[str, int] = {}
        self.train, self.valid, self.test = (
            self._read(folder, s) for s in ("train", "valid", "test")
        )
        if not len(self.train):
            raise SystemExit(f"{folder} has no file whose name starts with train")

    def _read(self, folder: Path, split: str) -> torch.Tensor:
        """Rows of head, relation and tail."""
        rows = []
        for path in sorted(folder.glob(f"{split}*"))[:1]:
            try:
                heads, tails, relations = read_edges(path)
            except FileError as error:
                raise SystemExit(error) from None
            if relations is None:
                raise SystemExit(f"{path} has no column of relations")
            for triple in zip(heads, relations, tails, strict=True):
                tables = self.entities, self.relations, self.entities
                rows.append(
                    [
                        ids.setdefault(name, len(ids))
                        for ids, name in zip(tables, triple, strict=True)
                    ]
                )
        return torch.tensor(rows, dtype=torch.int64).view(-1, 3)

    def both_ways(self, triples: torch.Tensor) -> torch.Tensor:
        return torch.cat([triples, triples.flip(1) + torch.tensor([0, len(self.relations), 0])])

    def graph(self, triples: torch.Tensor) -> ew.Graph:
        """Each head receives from its tail."""
        heads, types, tails = self.both_ways(triples).T
        return ew.Graph(tails, heads, len(self.entities), types, num_types=2 * len(self.relations))
