import functools
from collections.abc import Sequence

import torch
from torch import Tensor, nn

import edgewise as ew
from edgewise import _core
from edgewise._arrays import require_choice
from edgewise._torch import TORCH
from edgewise._torch.state import is_transformed, wants_gradient
from edgewise.nn._derived import derived
from edgewise.nn._update import Update


def _degrees(lists: list[Tensor], nodes: int) -> Tensor:
    """With the boundary as one more message."""
    degrees: Tensor = ew.scatter(torch.ones_like(lists[1]), lists[1], size=nodes) + 1
    return degrees


def _as_given(lists: list[Tensor]) -> list[Tensor]:
    return lists


class RelationalConv(nn.Module):
    """The layer of NBFNet and ULTRA: `relu(layer_norm(linear([x, aggregate]))) + x`.

    The aggregate covers each node's messages and its boundary. States are [nodes, ..., channels],
    with the batch behind the nodes, so that nothing is ever transposed.

    Args:
        message: "distmult" multiplies by the relation; "transe" adds it.
        aggregate: "sum", "mean", "max", or "pna" for the mean, max, min and deviation, each at
            three scales of the degree.

    >>> graph = ew.Graph([0, 1], [1, 2], edge_type=[0, 0])
    >>> x = torch.ones(3, 2, 4)
    >>> RelationalConv(4)(graph, x, boundary=x, relation=torch.ones(1, 4)).shape
    torch.Size([3, 2, 4])
    """

    def __init__(
        self,
        channels: int,
        message: str = "distmult",
        aggregate: str = "sum",
        *,
        layer_norm: bool = True,
        residual: bool = True,
    ) -> None:
        super().__init__()
        require_choice("RelationalConv", "message", message, ("distmult", "transe"))
        require_choice("RelationalConv", "aggregate", aggregate, ("sum", "mean", "max", "pna"))
        self.combine = "mul" if message == "distmult" else "add"
        self.aggregate, self.residual = aggregate, residual
        self.linear = nn.Linear((13 if aggregate == "pna" else 2) * channels, channels)
        self.layer_norm = nn.LayerNorm(channels) if layer_norm else None

    def forward(
        self,
        graph: ew.Graph,
        x: Tensor,
        boundary: Tensor,
        relation: Tensor,
        nonzero: Tensor | None = None,
    ) -> Tensor:
        """
        Args:
            relation: [types, channels], or a row shaped like those of `x` for each type.
            nonzero: the nodes outside which `x` is zero. Inference may then skip the others' edges.
        """
        if relation.ndim < x.ndim:
            relation = relation.view(len(relation), *[1] * (x.ndim - 2), -1)
        relation = relation.expand(-1, *x.shape[1:]).contiguous()
        norm = [] if self.layer_norm is None else [self.layer_norm.weight, self.layer_norm.bias]
        tensors = [x, boundary, relation, self.linear.weight, self.linear.bias, *norm]
        is_eager = not is_transformed() and TORCH.is_concrete(tensors)
        is_inference = is_eager and not wants_gradient(tensors)
        fuses = is_eager and _are_fusable(tensors)
        if self.aggregate == "pna":
            received = self._pna(
                graph, self._moments(graph, x, relation, fuses and is_inference), boundary
            )
            return self._finish(x, received)
        if self.aggregate == "max":
            most = ew.rspmm(graph, relation, x, None, self.combine, "max", fill=-torch.inf)
            return self._finish(x, self._received(torch.maximum(most, boundary)))

        walked = graph
        if (
            is_inference
            and nonzero is not None
            and self.combine == "mul"
            and relation.isfinite().all()
        ):
            walked = _leaving(graph, nonzero)
        total = ew.rspmm(walked, relation, x, combine=self.combine)
        if self.aggregate == "mean":
            return self._finish(x, self._received((total + boundary) / _degrees_like(graph, x)))
        if not (fuses and self.layer_norm and self.residual and boundary.shape == x.shape):
            return self._finish(x, self._received(total.add_(boundary)))
        rows = [t.contiguous().flatten(0, -2) for t in (x, total, boundary)]
        if not is_inference:
            out: Tensor = Update.apply(self.layer_norm.eps, *rows, *tensors[3:])
            return out.view(x.shape)
        _core.update_nodes((*rows, *tensors[3:]), self.layer_norm.eps, rows[1], TORCH.context(x))
        return total

    def _received(self, aggregate: Tensor) -> Tensor:
        """The aggregate's share of the linear layer, which thus needs no concatenation."""
        weight = self.linear.weight[:, self.linear.out_features :]
        return nn.functional.linear(aggregate, weight, self.linear.bias)

    def _finish(self, x: Tensor, received: Tensor) -> Tensor:
        own = self.linear.weight[:, : self.linear.out_features]
        out = torch.addmm(received.flatten(0, -2), x.flatten(0, -2), own.T).view(x.shape)
        out = (out if self.layer_norm is None else self.layer_norm(out)).relu_()
        return out + x if self.residual else out

    def _moments(
        self, graph: ew.Graph, x: Tensor, relation: Tensor, fuses: bool
    ) -> Sequence[Tensor]:
        """The sum of the messages, the sum of their squares, their min and their max."""
        if fuses and graph._plan.native is not None:
            out = x.new_empty(4, *x.shape)
            arrays = relation.flatten(1), x.contiguous().flatten(1)
            _core.rspmm_moments(
                graph._plan.native, *arrays, self.combine == "add", out.flatten(2), TORCH.context(x)
            )
            return out.unbind()
        reduce = functools.partial(ew.rspmm, graph, relation, x, None, self.combine)
        squares = ew.rspmm(graph, relation.square(), x.square(), combine=self.combine)
        if self.combine == "add":
            squares = squares + 2 * ew.rspmm(graph, relation, x)
        return reduce("sum"), squares, reduce("min", fill=torch.inf), reduce("max", fill=-torch.inf)

    def _pna(self, graph: ew.Graph, moments: Sequence[Tensor], boundary: Tensor) -> Tensor:
        total, squares, least, most = moments
        degrees = _degrees_like(graph, total)
        mean = (total + boundary) / degrees
        deviation = ((squares + boundary.square()) / degrees - mean.square()).clamp(min=1e-6).sqrt()
        features = torch.cat(
            [mean, torch.maximum(most, boundary), torch.minimum(least, boundary), deviation], -1
        )
        # The weight's columns go by channel, statistic and scale. Scaling after the product saves
        # making the features three times.
        channels = self.linear.out_features
        weight = self.linear.weight[:, channels:].unflatten(1, (channels, 4, 3)).permute(3, 0, 2, 1)
        plain, amplified, damped = nn.functional.linear(
            features, weight.reshape(3 * channels, -1)
        ).chunk(3, -1)
        scale = degrees.log() / degrees.log().mean()
        return (
            (plain + self.linear.bias)
            .addcmul(amplified, scale)
            .addcdiv(damped, scale.clamp(min=0.01))
        )


def _degrees_like(graph: ew.Graph, x: Tensor) -> Tensor:
    degrees = derived(graph._plan, _degrees, graph.num_dst)
    return degrees.view(-1, *[1] * (x.ndim - 1)).to(x.dtype)


def _leaving(graph: ew.Graph, nodes: Tensor) -> ew.Graph:
    """The edges that leave some nodes."""
    src, dst, types = derived(graph._plan, _as_given)
    is_chosen = torch.zeros(graph.num_src, dtype=torch.uint8, device=src.device).index_fill_(
        0, nodes, 1
    )
    kept = is_chosen.index_select(0, src).nonzero()[:, 0]
    return ew.Graph(src[kept], dst[kept], graph.num_dst, types[kept], num_types=graph.num_types)


def _are_fusable(tensors: list[Tensor]) -> bool:
    return all(
        t.is_cpu and t.dtype == torch.float32 for t in tensors
    ) and not torch.is_autocast_enabled("cpu")
