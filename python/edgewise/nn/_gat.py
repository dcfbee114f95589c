import torch
from torch import Tensor, nn

import edgewise as ew
from edgewise.nn._derived import derived, plan_for


def _by_destination(
    lists: list[Tensor], sizes: tuple[int, int], add_self_loops: bool
) -> tuple[ew.Graph, Tensor]:
    """The graph to attend on, sorted so that edge arrays stream, and where its edges came from.

    The loops are numbered after the original edges.
    """
    src, dst = lists[:2]
    origins = torch.arange(len(src), device=src.device)
    if add_self_loops:
        kept, loops = src != dst, torch.arange(min(sizes), device=src.device)
        origins = torch.cat([origins[kept], loops + len(src)])
        src, dst = torch.cat([src[kept], loops]), torch.cat([dst[kept], loops])
    order = dst.argsort(stable=True)
    return ew.Graph(src[order], dst[order], num_src=sizes[0], num_dst=sizes[1]), origins[order]


def _linear(inputs: int, outputs: int) -> nn.Linear:
    layer = nn.Linear(inputs, outputs, bias=False)
    nn.init.xavier_uniform_(layer.weight)
    return layer


class GATConv(nn.Module):
    """Graph attention, with the parameters and results of PyTorch Geometric's layer.

    It needs memory for each edge and head, but not for each edge and feature. A self-loop's
    `edge_attr` is the mean of its node's other incoming ones.

    >>> GATConv(5, 4, heads=2)(torch.ones(3, 5), torch.tensor([[0, 1], [1, 2]])).shape
    torch.Size([3, 8])
    """

    def __init__(
        self,
        in_channels: int | tuple[int, int],
        out_channels: int,
        heads: int = 1,
        concat: bool = True,
        negative_slope: float = 0.2,
        dropout: float = 0.0,
        add_self_loops: bool = True,
        edge_dim: int | None = None,
        *,
        bias: bool = True,
        residual: bool = False,
    ) -> None:
        super().__init__()
        self.heads, self.concat, self.add_self_loops = heads, concat, add_self_loops
        self.negative_slope, self.dropout = negative_slope, dropout
        width = heads * out_channels
        if isinstance(in_channels, int):
            self.lin = _linear(in_channels, width)
        else:
            self.lin_src, self.lin_dst = (_linear(own, width) for own in in_channels)

        def attention() -> nn.Parameter:
            return nn.Parameter(nn.init.xavier_uniform_(torch.empty(heads, out_channels))[None])

        self.att_src, self.att_dst = attention(), attention()
        self.lin_edge = None if edge_dim is None else _linear(edge_dim, width)
        self.att_edge = None if edge_dim is None else attention()
        total = width if concat else out_channels
        own_channels = in_channels if isinstance(in_channels, int) else in_channels[1]
        self.res = _linear(own_channels, total) if residual else None
        self.bias = nn.Parameter(torch.zeros(total)) if bias else None

    def _score(self, x: Tensor, lin: nn.Linear, attention: Tensor) -> Tensor:
        """Each row's share of a logit, for every head, from the attention folded into `lin`."""
        folded: Tensor = lin.weight.unflatten(0, (self.heads, -1)) * attention[0, :, :, None]
        return x @ folded.sum(1).T

    def forward(
        self,
        x: Tensor | tuple[Tensor, Tensor],
        edge_index: ew.Graph | Tensor,
        edge_attr: Tensor | None = None,
    ) -> Tensor:
        """`x` may be a pair, of source and destination nodes; `edge_index` may be a `Graph`."""
        x_src, x_dst = (x, x) if isinstance(x, Tensor) else x
        lin_src, lin_dst = (
            (self.lin, self.lin) if hasattr(self, "lin") else (self.lin_src, self.lin_dst)
        )
        sizes = len(x_src), len(x_dst)
        plan = plan_for("GATConv", edge_index, (*sizes, 0))
        graph, origins = derived(plan, _by_destination, sizes, self.add_self_loops)

        scores = (
            self._score(x_src, lin_src, self.att_src),
            self._score(x_dst, lin_dst, self.att_dst),
        )
        logits = ew.sddmm(graph, *scores, "add")
        if edge_attr is not None and self.lin_edge is not None and self.att_edge is not None:
            own = self._score(edge_attr.view(len(edge_attr), -1), self.lin_edge, self.att_edge)
            src, dst = (torch.as_tensor(index) for index in plan.indices[:2])
            loops = ew.scatter(own[src != dst], dst[src != dst], size=sizes[1], reduce="mean")
            logits = logits + torch.cat([own, loops])[origins]
        shares = ew.edge_softmax(graph, nn.functional.leaky_relu_(logits, self.negative_slope))
        shares = nn.functional.dropout(shares, self.dropout, self.training)
        out: Tensor = ew.spmm(
            graph, lin_src(x_src).unflatten(1, (self.heads, -1)), shares[..., None]
        )
        out = out.flatten(1) if self.concat else out.mean(1)
        out = out if self.res is None else out + self.res(x_dst)
        return out if self.bias is None else out + self.bias
