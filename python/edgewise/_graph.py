from typing import Any

from edgewise._arrays import Array, as_index, framework_of, is_tensor, require_rank
from edgewise._plan import Plan, owned_plan


def moved(array: Array, device: Any) -> Array:
    import torch

    return torch.as_tensor(array).to(device)


class Graph:
    """Edge lists, checked once and sorted when first needed. Messages go from src to dst.

    A graph is immutable and owns a copy of its indices. It serves NumPy arrays and tensors on its
    own device, may be shared between threads, and pickles as its edge lists.

    Args:
        src, dst: int32 or int64 node ids, one for each edge, in any order.
        num_nodes: the number of nodes; by default the largest id plus one.
        edge_type: an id for each edge, for `rspmm`.
        num_src, num_dst: in place of `num_nodes`, for a rectangular graph.
        num_types: by default the largest type plus one.

    >>> Graph([0, 1], [1, 2], num_nodes=3)
    Graph(num_src=3, num_dst=3, num_edges=2)
    """

    def __init__(
        self,
        src: Any,
        dst: Any,
        num_nodes: int | None = None,
        edge_type: Any = None,
        *,
        num_src: int | None = None,
        num_dst: int | None = None,
        num_types: int | None = None,
    ) -> None:
        lists = {"src": src, "dst": dst}
        if edge_type is not None:
            lists["edge_type"] = edge_type
        indices = tuple(as_index(value, "Graph", name) for name, value in lists.items())
        for name, index in zip(lists, indices, strict=True):
            require_rank("Graph", name, index, 1)
        if num_src is None and num_dst is None:
            if num_nodes is None:
                num_nodes = max((int(a.max()) + 1 for a in indices[:2] if len(a) > 0), default=0)
            num_src = num_dst = num_nodes
        elif num_nodes is not None:
            raise ValueError("Graph: give num_nodes, or num_src and num_dst, but not both")
        sizes = (num_src, num_dst, 0 if edge_type is None else num_types, indices[0].shape[0])
        self._plan: Plan = owned_plan("Graph", "edges", ",".join(lists), indices, sizes)

    @property
    def num_src(self) -> int:
        return self._plan.sizes[0]

    @property
    def num_dst(self) -> int:
        return self._plan.sizes[1]

    @property
    def num_types(self) -> int:
        return self._plan.sizes[2]

    @property
    def num_edges(self) -> int:
        return self._plan.sizes[3]

    @property
    def device(self) -> Any:
        first = self._plan.indices[0]
        return first.device if is_tensor(first) else "cpu"

    def edges(self) -> tuple[Array, ...]:
        """Copies of src, dst and, if there is one, edge_type, as int64."""
        return tuple(framework_of(a).cast(a, "int64", copy=True) for a in self._plan.indices)

    def to(self, device: Any) -> "Graph":
        """The same graph on a PyTorch device."""
        indices = tuple(moved(index, device) for index in self._plan.indices)
        if indices[0] is self._plan.indices[0]:
            return self
        return _restore(indices, self._plan.sizes)

    def __reduce__(self) -> tuple[Any, ...]:
        return _restore, (self.edges(), self._plan.sizes)

    def __repr__(self) -> str:
        types = f", num_types={self.num_types}" if len(self._plan.indices) > 2 else ""
        return (
            f"Graph(num_src={self.num_src}, num_dst={self.num_dst}, "
            f"num_edges={self.num_edges}{types})"
        )


# Pickles name this function and hold its arguments, so neither may change.
def _restore(lists: tuple[Array, ...], sizes: tuple[int, ...]) -> Graph:
    src, dst, *types = lists
    return Graph(src, dst, None, *types, num_src=sizes[0], num_dst=sizes[1], num_types=sizes[2])


def plan_of(graph: Any, function: str) -> Plan:
    if not isinstance(graph, Graph):
        raise TypeError(f"{function}: graph must be a Graph, but is a {type(graph).__name__}")
    return graph._plan
