"""Fast, safe sparse kernels for graph learning, on NumPy arrays and PyTorch tensors."""

from edgewise._graph import Graph
from edgewise._groups import Groups
from edgewise._hetero import HeteroGraph
from edgewise._matmul import gather_mm, gather_outer, segment_mm
from edgewise._plan import clear_cache
from edgewise._rspmm import rspmm
from edgewise._scatter import gather, log_softmax, logsumexp, scatter, softmax, std
from edgewise._spgemm import SpgemmPlan, spgemm
from edgewise._spmm import edge_softmax, sddmm, spmm

__version__ = "0.1.0"
__all__ = [
    "Graph",
    "Groups",
    "HeteroGraph",
    "SpgemmPlan",
    "clear_cache",
    "edge_softmax",
    "gather",
    "gather_mm",
    "gather_outer",
    "log_softmax",
    "logsumexp",
    "rspmm",
    "scatter",
    "sddmm",
    "segment_mm",
    "softmax",
    "spgemm",
    "spmm",
    "std",
]
