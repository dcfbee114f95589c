from typing import NamedTuple

import torch
from torch import Tensor, nn

import edgewise as ew
from edgewise._arrays import require_choice
from edgewise._call import Call
from edgewise._matmul import Multiply
from edgewise._torch import TORCH
from edgewise.nn._derived import derived, plan_for


class _Runs(NamedTuple):
    """The edges sorted by type, with their types in the place of dst and dst in that of types."""

    graph: ew.Graph
    #: For each edge, 1 over the number of edges of its type into its destination.
    shares: Tensor


def _runs(lists: list[Tensor], sizes: tuple[int, int, int]) -> _Runs:
    src, dst, types = lists
    pairs, order = (types * sizes[1] + dst).sort(stable=True)
    _, pair, counts = pairs.unique_consecutive(return_inverse=True, return_counts=True)
    graph = ew.Graph(
        src[order],
        types[order],
        None,
        dst[order],
        num_src=sizes[0],
        num_dst=sizes[2],
        num_types=sizes[1],
    )
    return _Runs(graph, counts.double().reciprocal()[pair])


def _glorot(*shape: int) -> nn.Parameter:
    bound = (6 / (shape[-2] + shape[-1])) ** 0.5
    return nn.Parameter(torch.empty(shape).uniform_(-bound, bound))


class RGCNConv(nn.Module):
    """A relational graph convolution, with the parameters and results of PyTorch Geometric's layer.

    `aggr` is "mean", over the edges of one type into one node, or "sum". No message is stored.

    >>> edge_index, edge_type = torch.tensor([[0, 1], [1, 2]]), torch.tensor([1, 0])
    >>> RGCNConv(5, 4, num_relations=2)(torch.ones(3, 5), edge_index, edge_type).shape
    torch.Size([3, 4])
    """

    def __init__(
        self,
        in_channels: int | tuple[int, int],
        out_channels: int,
        num_relations: int,
        num_bases: int | None = None,
        num_blocks: int | None = None,
        aggr: str = "mean",
        root_weight: bool = True,
        *,
        bias: bool = True,
    ) -> None:
        super().__init__()
        require_choice("RGCNConv", "aggr", aggr, ("mean", "sum", "add"))
        inputs, own_inputs = (
            (in_channels, in_channels) if isinstance(in_channels, int) else in_channels
        )
        if num_blocks is not None and (
            num_bases is not None or inputs % num_blocks or out_channels % num_blocks
        ):
            raise ValueError("RGCNConv: num_blocks must divide both widths, and excludes num_bases")
        self.num_relations, self.aggr = num_relations, aggr
        if num_blocks is None:
            self.weight = _glorot(num_bases or num_relations, inputs, out_channels)
        else:
            self.weight = _glorot(
                num_relations, num_blocks, inputs // num_blocks, out_channels // num_blocks
            )
        self.comp = None if num_bases is None else _glorot(num_relations, num_bases)
        self.root = _glorot(own_inputs, out_channels) if root_weight else None
        self.bias = nn.Parameter(torch.zeros(out_channels)) if bias else None

    def forward(
        self,
        x: Tensor | tuple[Tensor, Tensor],
        edge_index: ew.Graph | Tensor,
        edge_type: Tensor | None = None,
    ) -> Tensor:
        """`x` may be a pair, of source and destination nodes; `edge_index` a `Graph` with types."""
        x_src, x_dst = (x, x) if isinstance(x, Tensor) else x
        sizes = len(x_src), len(x_dst), self.num_relations
        plan = plan_for("RGCNConv", edge_index, sizes, edge_type)
        if len(plan.indices) < 3:
            raise ValueError("RGCNConv: the edges need types")
        graph, shares = derived(plan, _runs, sizes)
        weights = (shares.to(x_src.dtype),) if self.aggr == "mean" else ()
        spec = Multiply(
            "RGCNConv", "a:src:x b:dst:weight" + " weight:edge:norm" * len(weights), "c", "type"
        )

        def convolve(rows: Tensor, matrices: Tensor) -> Tensor:
            call = Call(spec, graph._plan, (sizes[1], matrices.shape[2]))
            return TORCH.dispatch(call, (rows, matrices, *weights))[0]

        if self.weight.ndim == 4:
            blocks = x_src.chunk(self.weight.shape[1], 1)
            out = torch.cat(list(map(convolve, blocks, self.weight.unbind(1))), 1)
        else:
            out = convolve(
                x_src,
                self.weight if self.comp is None else torch.tensordot(self.comp, self.weight, 1),
            )
        out = out if self.root is None else torch.addmm(out, x_dst, self.root)
        return out if self.bias is None else out + self.bias
