"""Fast, safe sparse kernels for graph learning, on NumPy arrays and PyTorch tensors."""

from edgewise._graph import Graph
from edgewise._plan import clear_cache
from edgewise._rspmm import rspmm

__version__ = "0.1.0"
__all__ = ["Graph", "clear_cache", "rspmm"]
