"""The one way that rows move between ranks, and the check that comes before it."""

import contextlib
import zlib
from collections.abc import Callable, Iterator
from typing import Any

import torch
import torch.distributed as dist
from torch import Tensor
from torch.autograd import Function
from torch.autograd.function import once_differentiable

import edgewise as ew


@contextlib.contextmanager
def agreement(function: str, group: Any) -> Iterator[list[Any]]:
    """Raises on every rank if the block raises on any, or if they list different facts."""
    facts: list[Any] = [function]
    failure = None
    try:
        yield facts
    except Exception as error:
        failure = error
    digest = -1 if failure else zlib.crc32(repr(facts).encode())
    device = "cpu" if "gloo" in dist.get_backend_config(group) else "cuda"
    bounds = torch.tensor([digest, -digest], device=device)
    dist.all_reduce(bounds, dist.ReduceOp.MAX, group)
    if digest >= 0 and bounds.sum() == 0:
        return
    reports: list[Any] = [None] * dist.get_world_size(group)
    dist.all_gather_object(reports, (failure and str(failure), repr(facts)), group)
    if failure:
        raise failure
    for rank, (message, _) in enumerate(reports):
        if message is not None:
            raise ValueError(f"{function}: rank {rank} had bad input: {message}")
    raise ValueError(f"{function}: the ranks disagree: {'; '.join(own for _, own in reports)}")


def describe(*tensors: Tensor | None) -> list[Any]:
    """What every rank's operands must have in common."""
    wanted = torch.is_grad_enabled()
    return [
        t if t is None else (list(t.shape[1:]), t.dtype, wanted and t.requires_grad)
        for t in tensors
    ]


class _Transfer:
    def __init__(self, sent: list[int], received: list[int], group: Any) -> None:
        self.counts, self.group = (sent, received), group
        self._pending: list[tuple[Any, Tensor]] = []

    def start(self, rows: Tensor, backward: bool) -> None:
        sent, received = self.counts[::-1] if backward else self.counts
        out = rows.new_empty(sum(received), *rows.shape[1:])
        work = dist.all_to_all_single(
            out, rows.contiguous(), received, sent, self.group, async_op=True
        )
        self._pending.append((work, out))

    def finish(self) -> Tensor:
        work, out = self._pending.pop()
        work.wait()
        return out


# Whatever runs between these two overlaps the transfer, and its gradient the transfer back.


class _Start(Function):
    @staticmethod
    def forward(ctx: Any, transfer: _Transfer, rows: Tensor) -> Tensor:
        ctx.transfer = transfer
        transfer.start(rows, backward=False)
        return rows.new_empty(0)

    @staticmethod
    @once_differentiable
    def backward(ctx: Any, _: Tensor) -> tuple[None, Tensor]:
        return None, ctx.transfer.finish()


class _Finish(Function):
    @staticmethod
    def forward(ctx: Any, transfer: _Transfer, token: Tensor) -> Tensor:
        ctx.transfer = transfer
        return transfer.finish()

    @staticmethod
    @once_differentiable
    def backward(ctx: Any, grad: Tensor) -> tuple[None, Tensor]:
        ctx.transfer.start(grad, backward=True)
        return None, grad.new_empty(0)


def send(rows: Tensor, sent: list[int], received: list[int], group: Any) -> Callable[[], Tensor]:
    """Starts sending sent[r] rows to each rank r, and returns a function that awaits theirs."""
    transfer = _Transfer(sent, received, group)
    token = _Start.apply(transfer, rows)
    return lambda: _Finish.apply(transfer, token)


class Route:
    """Takes each of a rank's items to the rank that `ranks` names, keeping their order."""

    def __init__(self, ranks: Tensor, group: Any) -> None:
        counts = ranks.bincount(minlength=dist.get_world_size(group))
        ones = [1] * len(counts)
        self.group = group
        self.order = ranks.argsort(stable=True)
        self.sent: list[int] = counts.tolist()
        self.received: list[int] = send(counts, ones, ones, group)().tolist()

    def there(self, values: Tensor) -> Tensor:
        """What arrives, by the rank that it comes from."""
        return send(values.index_select(0, self.order), self.sent, self.received, self.group)()

    def reply(self, values: Tensor) -> Callable[[], Tensor]:
        """Starts returning a row for each item that arrived; they come back in `order`."""
        return send(values, self.received, self.sent, self.group)

    def back(self, values: Tensor) -> Tensor:
        """The inverse of `there`."""
        returned: Tensor = ew.scatter(self.reply(values)(), self.order, size=len(self.order))
        return returned


class _Tap(Function):
    @staticmethod
    def forward(ctx: Any, values: Tensor, *lists: Tensor) -> tuple[Tensor, Tensor]:
        ctx.lists = lists
        return values.view_as(values), values.index_select(0, torch.cat(lists))

    @staticmethod
    @once_differentiable
    def backward(ctx: Any, whole: Tensor, picked: Tensor) -> tuple[Tensor | None, ...]:
        for rows, part in zip(
            ctx.lists, picked.split([len(own) for own in ctx.lists]), strict=True
        ):
            whole.index_add_(0, rows, part)
        return whole, *[None] * len(ctx.lists)


def tap(values: Tensor, *lists: Tensor) -> tuple[Tensor, Tensor]:
    """`values`, for one kernel to read, and its rows in some lists that each have no repeats.

    Their gradient is added into that kernel's, which saves three passes over all the rows.
    """
    both: tuple[Tensor, Tensor] = _Tap.apply(values, *lists)
    return both


class _Replicated(Function):
    @staticmethod
    def forward(ctx: Any, table: Tensor, group: Any) -> Tensor:
        ctx.group = group
        return table.view_as(table)

    @staticmethod
    @once_differentiable
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor, None]:
        total = grad.clone(memory_format=torch.contiguous_format)
        dist.all_reduce(total, group=ctx.group)
        return total, None


def replicated(table: Tensor, group: Any = None) -> Tensor:
    """A tensor that every rank holds, such as a weight, with its gradient summed over them."""
    result: Tensor = _Replicated.apply(table, group)
    return result
