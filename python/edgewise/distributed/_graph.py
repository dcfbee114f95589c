import functools
import zlib
from collections.abc import Callable
from typing import Any

import torch
import torch.distributed as dist
from torch import Tensor

import edgewise as ew
from edgewise.distributed._exchange import Route, agreement, describe

_MOST_BINS = 1 << 16


def _balanced_bounds(dst: Tensor, num_nodes: int, group: Any) -> Tensor:
    """Where each rank's range of nodes starts, and then `num_nodes`. A node counts as one edge."""
    width = num_nodes // _MOST_BINS + 1
    bins = num_nodes // width + 1
    loads = (dst // width).bincount(minlength=bins)
    dist.all_reduce(loads, group=group)
    totals = (loads + width).cumsum(0)
    ranks = dist.get_world_size(group)
    shares = torch.arange(ranks + 1, device=dst.device) * totals[-1] // ranks
    return (torch.searchsorted(totals, shares, right=True) * width).clamp(max=num_nodes)


class PartitionedGraph:
    """A graph whose edges live with the rank that owns their destination.

    A rank's node arrays have a row for each of `nodes`, and its edge arrays one for each of its own
    `num_edges`; `distribute` and `collect` move edge arrays there and back.

    Args:
        src, dst, edge_type: this rank's share of the edges, any share, with global node ids.
        owners: the rank of every node, the same on all ranks. By default ranks get ranges of nodes
            with about equally many edges.
        group: a process group; by default, all processes.
    """

    def __init__(
        self,
        src: Tensor,
        dst: Tensor,
        num_nodes: int,
        edge_type: Tensor | None = None,
        *,
        owners: Tensor | None = None,
        group: Any = None,
    ) -> None:
        self.group, self.num_nodes = group, num_nodes
        rank, ranks = dist.get_rank(group), dist.get_world_size(group)
        with agreement("PartitionedGraph", group) as facts:
            ew.Graph(src, dst, num_nodes, edge_type)
            facts += [int(num_nodes), edge_type is None]
            if owners is not None:
                if ew.Groups(owners, ranks).num_items != num_nodes:
                    raise ValueError(f"PartitionedGraph: owners must list {num_nodes} ranks")
                facts.append(zlib.crc32(owners.int().cpu().numpy().tobytes()))
            lists = [
                index.to(src.device, torch.int32)
                for index in (src, dst, edge_type)
                if index is not None
            ]

        self._owner_of: Callable[[Tensor], Tensor]
        if owners is None:
            bounds = _balanced_bounds(lists[1], num_nodes, group).int()
            self._owner_of = functools.partial(
                torch.searchsorted, bounds[1:], right=True, out_int32=True
            )
            self.nodes = torch.arange(int(bounds[rank]), int(bounds[rank + 1]), device=src.device)
        else:
            self._owner_of = functools.partial(owners.to(src.device, copy=True).index_select, 0)
            self.nodes = (owners == rank).nonzero()[:, 0].to(src.device)
        self._given = Route(self._owner_of(lists[1]), group)
        self._split([self._given.there(index) for index in lists], rank)

    def _local(self, nodes: Tensor) -> Tensor:
        return torch.searchsorted(self.nodes.int(), nodes, out_int32=True)

    def _split(self, lists: list[Tensor], rank: int) -> None:
        """Nodes that hear only from this rank are inner, and need not wait for the exchange.

        Each node's edges stay together and in order, so results are those of a single process.
        """
        size = len(self.nodes)
        src, dst = lists[0], self._local(lists[1])
        is_outer = torch.zeros(size, dtype=torch.bool, device=src.device)
        is_outer[dst[self._owner_of(src) != rank]] = True
        waits = is_outer[dst]
        inner, outer = (~waits).nonzero()[:, 0], waits.nonzero()[:, 0]
        self._arrival = torch.cat([inner, outer]).int()
        self.num_edges = len(src)

        def types(edges: Tensor) -> Tensor | None:
            return lists[2][edges] if len(lists) > 2 else None

        self._inner = ew.Graph(self._local(src[inner]), dst[inner], size, types(inner))
        self._outer_nodes = is_outer.nonzero()[:, 0]
        needed, positions = src[outer].unique(return_inverse=True)
        self._fetch = Route(self._owner_of(needed), self.group)
        self._requested = self._local(self._fetch.there(needed)).long().split(self._fetch.received)
        self._outer = ew.Graph(
            self._fetch.order.argsort()[positions],
            (is_outer.cumsum(0) - 1)[dst[outer]],
            None,
            types(outer),
            num_src=len(needed),
            num_dst=len(self._outer_nodes),
        )
        self._outer_sources = needed[self._fetch.order]
        #: The rows that this rank fetches from others in each exchange.
        self.num_remote_rows = len(needed) - self._fetch.sent[rank]

    def edges(self) -> tuple[Tensor, Tensor]:
        """The global src and dst of this rank's edges."""
        inner, outer = self._inner.edges(), self._outer.edges()
        src = torch.cat([self.nodes[inner[0]], self._outer_sources[outer[0]].long()])
        return src, self.nodes[torch.cat([inner[1], self._outer_nodes[outer[1]]])]

    @functools.cached_property
    def _by_destination(self) -> ew.Groups:
        return ew.Groups(self._local(self.edges()[1].int()), len(self.nodes))

    @functools.cached_property
    def _by_source(self) -> tuple[Route, ew.Groups]:
        src = self.edges()[0].int()
        route = Route(self._owner_of(src), self.group)
        return route, ew.Groups(self._local(route.there(src)), len(self.nodes))

    def distribute(self, values: Tensor) -> Tensor:
        """From a row for each edge that this rank gave, to one for each edge that it holds."""
        with agreement("distribute", self.group) as facts:
            facts += describe(require_rows("distribute", "values", values, len(self._given.order)))
        return self._given.there(values).index_select(0, self._arrival)

    def collect(self, values: Tensor) -> Tensor:
        """The inverse of `distribute`."""
        with agreement("collect", self.group) as facts:
            facts += describe(require_rows("collect", "values", values, self.num_edges))
        return self._given.back(ew.scatter(values, self._arrival, size=self.num_edges))


def require_rows(function: str, name: str, values: Tensor, rows: int) -> Tensor:
    if not isinstance(values, Tensor):
        raise TypeError(f"{function}: {name} must be a tensor, but is a {type(values).__name__}")
    if values.shape[:1] != (rows,):
        raise ValueError(
            f"{function}: {name} has shape {list(values.shape)}, "
            f"but must have {rows} rows on this rank"
        )
    return values
