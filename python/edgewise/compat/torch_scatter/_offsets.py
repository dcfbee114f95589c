"""torch_scatter's `indptr`, which may have batches and need not cover every item."""

import math
from collections.abc import Sequence

import torch
from torch import Tensor

from edgewise import _core
from edgewise._arrays import replaced
from edgewise._grouping import of_offsets
from edgewise._scatter import spread_groups
from edgewise._torch import TORCH
from edgewise._torch.state import is_transformed


class Segments:
    """Unless the offsets are known to cover the items, a batch gets a spare group at each end."""

    def __init__(
        self, function: str, shape: Sequence[int], indptr: Tensor, items: int | None
    ) -> None:
        self.function = function
        self.dim = dim = indptr.ndim - 1
        self.count = indptr.shape[-1] - 1
        if self.count < 0:
            raise ValueError(f"{function}: indptr must not be empty")
        self.batches = tuple(shape[:dim]) if dim > 0 else ()
        self.is_batched = dim > 0 and math.prod(indptr.shape[:-1]) != 1
        if self.is_batched:
            indptr = indptr.expand(*self.batches, -1).reshape(-1, self.count + 1)
        elif dim > 0:
            indptr = indptr.reshape(-1)

        ends: tuple[int, ...] = ()
        if not self.is_batched and TORCH.is_concrete([indptr]) and not is_transformed():
            ends = _core.ends_of(indptr, function, "indptr")
        if items is None:
            items = ends[-1] if ends else indptr.reshape(-1)[-1].item() if indptr.numel() else 0  # type: ignore[assignment]
        assert items is not None
        self.items = items
        self.is_padded = ends != (0, items)
        if ends and not 0 <= ends[0] <= ends[-1] <= items:
            raise IndexError(
                f"{function}: indptr runs from {ends[0]} to {ends[-1]}, but there are {items} items"
            )
        total = items
        if self.is_padded:
            rows = indptr.reshape(-1, self.count + 1)
            total = len(rows) * items
            starts = torch.arange(len(rows) + 1, device=indptr.device)[:, None] * items
            padded = torch.cat([starts[:-1], rows + starts[:-1]], 1)
            indptr = torch.cat([padded.reshape(-1), starts[-1]])
        self.grouping = of_offsets(function, "indptr", indptr, 0 if self.is_batched else dim, total)

    def as_rows(self, values: Tensor) -> Tensor:
        return values.flatten(0, self.dim) if self.is_batched else values

    def _as_batches(self, rows: Tensor, length: int) -> Tensor:
        return rows.reshape(*self.batches, length, *rows.shape[1:]) if self.is_batched else rows

    def results(self, outputs: list[Tensor]) -> list[Tensor]:
        """A reduction's values and perhaps its arg, without the spare groups."""
        if not self.is_padded:
            return outputs
        if self.is_batched and len(outputs) > 1:
            is_empty = outputs[1] == self.grouping.items
            outputs[1] = (outputs[1] % max(1, self.items)).masked_fill(is_empty, self.items)
        return [
            self._as_batches(t, self.count + 2).narrow(self.dim, 1, self.count).contiguous()
            for t in outputs
        ]

    def spread(self, src: Tensor, old: Tensor | None) -> Tensor:
        """Each item gets its segment's row; one outside them all keeps its old value, or gets 0."""
        if src.shape[self.dim] != self.count:
            raise ValueError(
                f"{self.function}: src has length {src.shape[self.dim]}, "
                f"but indptr has {self.count} segments"
            )
        if self.is_padded:
            spare = src.new_zeros(replaced(src.shape, self.dim, 1))
            padded = self.as_rows(torch.cat([spare, src, spare], self.dim))
        result: Tensor = spread_groups(
            self.function, "src", TORCH, padded if self.is_padded else src, self.grouping
        )
        result = self._as_batches(result, self.items)
        if old is None or not self.is_padded:
            return result
        return torch.where(
            self.spread(torch.ones_like(src, dtype=torch.uint8), None).bool(), result, old
        )
