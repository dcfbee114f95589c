"""Graphs that outgrow one machine, on `torch.distributed`.

Every function is collective: all the ranks of the group call it together, and then all or none
call backward. Bad input on one rank raises on all.
"""

from edgewise.distributed._exchange import replicated
from edgewise.distributed._graph import PartitionedGraph
from edgewise.distributed._operations import edge_softmax, rspmm, sddmm, spmm
from edgewise.distributed._spgemm import spgemm

__all__ = ["PartitionedGraph", "edge_softmax", "replicated", "rspmm", "sddmm", "spgemm", "spmm"]
