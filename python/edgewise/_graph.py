from typing import Any

from edgewise import _formats
from edgewise._arrays import (
    Array,
    as_index,
    framework_of,
    is_tensor,
    moved,
    require_choice,
    require_rank,
)
from edgewise._plan import Plan, owned_plan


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

    @classmethod
    def from_edge_index(
        cls, edge_index: Any, num_nodes: int | None = None, edge_type: Any = None
    ) -> "Graph":
        """From PyTorch Geometric's [2, edges] array, whose row 0 sends and row 1 receives."""
        edge_index = as_index(edge_index, "Graph", "edge_index")
        if edge_index.ndim != 2 or len(edge_index) != 2:
            raise ValueError(
                f"Graph: edge_index must have shape [2, edges], but has {list(edge_index.shape)}"
            )
        return cls(edge_index[0], edge_index[1], num_nodes, edge_type)

    @classmethod
    def from_csr(
        cls,
        offsets: Any,
        columns: Any,
        num_columns: int | None = None,
        edge_ids: Any = None,
        *,
        rows: str = "dst",
    ) -> "Graph":
        """From a CSR matrix whose rows are the "dst" or the "src" nodes.

        Entry k is edge `edge_ids[k]`; by default, edge k.
        """
        row_list, column_list, num_rows = _formats.csr_lists(offsets, columns, edge_ids)
        return cls._from_entries(row_list, column_list, (num_rows, num_columns), rows)

    @classmethod
    def from_matrix(cls, matrix: Any, *, rows: str = "dst") -> "Graph":
        """From a SciPy or PyTorch sparse matrix in CSR, CSC or COO form.

        Edges are in stored order, so that `spmm(graph, x, values)` is `matrix @ x`.
        """
        return cls._from_entries(*_formats.matrix_lists(matrix), matrix.shape, rows)

    @classmethod
    def from_dgl(cls, graph: Any) -> "Graph":
        """From a DGLGraph with one edge type."""
        return cls(*graph.edges(), num_src=graph.num_src_nodes(), num_dst=graph.num_dst_nodes())

    @classmethod
    def _from_entries(cls, row: Array, column: Array, shape: Any, rows: str) -> "Graph":
        require_choice("Graph", "rows", rows, ("dst", "src"))
        if rows == "src":
            return cls(row, column, num_src=shape[0], num_dst=shape[1])
        return cls(column, row, num_src=shape[1], num_dst=shape[0])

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
