"""Graph layers for PyTorch, as short compositions of the operations."""

from edgewise.nn._gat import GATConv
from edgewise.nn._relational import RelationalConv
from edgewise.nn._rgcn import RGCNConv

__all__ = ["GATConv", "RGCNConv", "RelationalConv"]
