"""The rows and columns of the entries of sparse matrices."""

from typing import Any, NamedTuple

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


class Stored(NamedTuple):
    """A sparse matrix as its own arrays: CSR or COO, of the matrix or of its transpose."""

    layout: str
    rows: int
    columns: int
    #: The offsets, or each entry's row.
    major: Array
    minor: Array
    is_transposed: bool

    def has_pattern_of(self, other: "Stored") -> bool:
        same = framework_of(self.minor).are_equal
        alike = (*self[:3], self.is_transposed) == (*other[:3], other.is_transposed)
        return alike and same(self.major, other.major) and same(self.minor, other.minor)


def layout_of(matrix: Any) -> str:
    return str(matrix.layout).removeprefix("torch.sparse_") if is_tensor(matrix) else matrix.format


def stored(matrix: Any, function: str, name: str) -> tuple[Stored, Array]:
    """The pattern and the values of a SciPy or PyTorch sparse matrix."""
    if is_tensor(matrix):
        from edgewise._torch.sparse import arrays_of

        layout, major, minor, values = arrays_of(matrix, function, name)
    else:
        import scipy.sparse

        if not scipy.sparse.issparse(matrix) or matrix.ndim != 2:
            raise TypeError(
                f"{function}: {name} must be a 2-D sparse matrix, but is a {type(matrix).__name__}"
            )
        matrix = matrix if matrix.format in ("csr", "csc", "coo") else matrix.tocoo()
        layout, values = matrix.format, matrix.data
        major, minor = (
            (matrix.row, matrix.col) if layout == "coo" else (matrix.indptr, matrix.indices)
        )
    rows, columns = matrix.shape[::-1] if layout == "csc" else matrix.shape
    return Stored(
        "coo" if layout == "coo" else "csr", rows, columns, major, minor, layout == "csc"
    ), values


def matrix_lists(matrix: Any) -> tuple[Array, Array]:
    """The row and column of each stored entry."""
    pattern, _ = stored(matrix, "Graph", "matrix")
    major, minor = pattern.major, pattern.minor
    if pattern.layout == "csr":
        major, minor, _ = csr_lists(major, minor)
    return (minor, major) if pattern.is_transposed else (major, minor)
