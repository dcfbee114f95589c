from typing import Any

import torch
import torch.distributed as dist
from torch import Tensor

import edgewise as ew
from edgewise._torch.sparse import csr_matrix
from edgewise.distributed._exchange import Route, agreement, describe, send


def _offsets(lengths: Tensor) -> Tensor:
    return torch.nn.functional.pad(lengths.cumsum(0), (1, 0))


def _sums(lengths: Tensor, counts: list[int]) -> list[int]:
    return [int(part.sum()) for part in lengths.split(counts)]


def spgemm(a: Tensor, b: Tensor, *, group: Any = None, **options: Any) -> Tensor:
    """This rank's rows of a product, for which it fetches just the rows of B that they need.

    `a` and `b` are CSR tensors with some rows of A and of B; B's follow in the order of the ranks.
    `options` are `alpha`, `mask`, `top_n`, `drop_zeros` and `pattern`, as for `edgewise.spgemm`.
    """
    ranks = dist.get_world_size(group)
    with agreement("spgemm", group) as facts:
        for name, matrix in (("a", a), ("b", b)):
            if not isinstance(matrix, Tensor) or not matrix.is_sparse_csr:
                raise TypeError(f"spgemm: {name} must be a CSR tensor")
            ew.Graph.from_matrix(matrix)
        if unknown := options.keys() - {"alpha", "mask", "top_n", "drop_zeros", "pattern"}:
            raise TypeError(f"spgemm: {unknown.pop()} is not an option of the distributed product")
        facts += [a.shape[1], b.shape[1], describe(b.values())]
        heights = torch.full((ranks,), len(b), device=b.device)
    starts = _offsets(send(heights, [1] * ranks, [1] * ranks, group)())
    if starts[-1] != a.shape[1]:
        raise ValueError(
            f"spgemm: a has {a.shape[1]} columns, but b has {int(starts[-1])} rows in all"
        )

    needed, columns = a.col_indices().long().unique(return_inverse=True)
    route = Route(torch.searchsorted(starts[1:], needed, right=True), group)
    asked = route.there(needed) - starts[dist.get_rank(group)]
    offsets = b.crow_indices().long()
    lengths = offsets.diff()[asked]
    entries = (offsets[asked] - _offsets(lengths)[:-1]).repeat_interleave(lengths)
    entries += torch.arange(len(entries), device=b.device)
    arriving = route.reply(lengths)()
    counts = _sums(lengths, route.received), _sums(arriving, route.sent)
    indices, values = (
        send(own[entries], *counts, group)() for own in (b.col_indices().long(), b.values())
    )

    with agreement("spgemm", group):
        left = csr_matrix(a.crow_indices().long(), columns, a.values(), (len(a), len(needed)))
        right = csr_matrix(_offsets(arriving), indices, values, (len(needed), b.shape[1]))
        product: Tensor = ew.spgemm(left, right, **options)
    return product
