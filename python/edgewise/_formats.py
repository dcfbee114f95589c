"""The rows and columns of the entries of sparse matrices."""

from typing import Any

from edgewise._arrays import Array, as_index, framework_of, is_tensor, require_rank
from edgewise._grouping import of_index, of_offsets
from edgewise._scatter import reduce_groups, spread_groups


def csr_lists(offsets: Any, columns: Any, edge_ids: Any = None) -> tuple[Array, Array, int]:
    """Each edge's row and column, and the number of rows."""
    offsets, columns = as_index(offsets, "Graph", "offsets"), as_index(columns, "Graph", "columns")
    require_rank("Graph", "columns", columns, 1)
    framework, edges = framework_of(columns), len(columns)
    # With the count left open, a GPU checks the offsets now and raises.
    by_row = of_offsets("Graph", "offsets", offsets, 0, None)
    if by_row.items != edges:
        raise ValueError(f"Graph: offsets ends at {by_row.items}, but there are {edges} columns")
    rows = spread_groups("Graph", "rows", framework, framework.arange(by_row.size, columns), by_row)
    if edge_ids is None:
        return rows, columns, by_row.size
    by_id = of_index("Graph", (edges,), edge_ids, 0, None)
    if by_id.size == by_id.items == edges:
        entries = reduce_groups(
            "Graph", "edge_ids", framework, framework.arange(edges, columns), by_id, "max", -1
        )[0]
        if not (entries < 0).any():
            return rows[entries], columns[entries], by_row.size
    raise ValueError(f"Graph: edge_ids must hold each number from 0 to {edges - 1} once")


def layout_of(matrix: Any) -> str:
    """ "csr", "csc", "coo" or another word."""
    if is_tensor(matrix):
        return str(matrix.layout).removeprefix("torch.sparse_")
    return str(getattr(matrix, "format", ""))


def compressed_arrays(matrix: Any) -> tuple[Array, Array]:
    """The offsets and indices of a CSR or CSC matrix."""
    if not is_tensor(matrix):
        return matrix.indptr, matrix.indices
    if layout_of(matrix) == "csr":
        return matrix.crow_indices(), matrix.col_indices()
    return matrix.ccol_indices(), matrix.row_indices()


def matrix_lists(matrix: Any) -> tuple[Array, Array]:
    """The row and column of each stored entry."""
    layout = layout_of(matrix)
    if layout not in ("csr", "csc", "coo") or matrix.ndim != 2:
        raise TypeError(
            f"Graph: matrix must be a 2-D CSR, CSC or COO matrix, but is a {type(matrix).__name__}"
        )
    if layout == "coo":
        row, column = matrix._indices() if is_tensor(matrix) else (matrix.row, matrix.col)
        return row, column
    major, minor, _ = csr_lists(*compressed_arrays(matrix))
    return (major, minor) if layout == "csr" else (minor, major)
