"""The dense end of a relational layer, which keeps nothing for the backward pass but its inputs."""

from typing import Any

import torch
from torch import Tensor
from torch.autograd import Function
from torch.nn import functional

from edgewise import _core
from edgewise._torch import TORCH

_ELEMENTS_IN_CACHE = 1 << 18


def _plainly(
    epsilon: float, x: Tensor, total: Tensor, weight: Tensor, bias: Tensor, *norm: Tensor
) -> Tensor:
    own, received = weight.chunk(2, 1)
    mixed = torch.addmm(functional.linear(x, own, bias), total, received.T)
    return functional.layer_norm(mixed, x.shape[1:], norm[0], norm[1], epsilon).relu_() + x


class Update(Function):
    """Takes epsilon; x, the sum of messages and the boundary as rows; and the four parameters."""

    @staticmethod
    def forward(ctx: Any, epsilon: float, *tensors: Tensor) -> Tensor:
        ctx.epsilon = epsilon
        ctx.save_for_backward(*tensors)
        out = torch.empty_like(tensors[0])
        _core.update_nodes(tensors, epsilon, out, TORCH.context(out))
        return out

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor | None, ...]:
        """Recomputes the step a few rows at a time, so that its temporaries stay in cache."""
        x, total, boundary, *parameters = ctx.saved_tensors
        is_recorded = torch.is_grad_enabled()
        step = max(1, len(x) if is_recorded else _ELEMENTS_IN_CACHE // x.shape[1])
        by_x, by_total = torch.empty_like(x), torch.empty_like(x)
        by_parameters = [torch.zeros_like(p) for p in parameters]
        for start in range(0, len(x), step):
            rows = slice(start, start + step)
            inputs = [x[rows], total[rows] + boundary[rows], *parameters]
            with torch.enable_grad():
                # A view has its own place in the graph, so each gradient is by that input alone.
                inputs = [
                    t.view_as(t) if is_recorded and t.requires_grad else t.detach().requires_grad_()
                    for t in inputs
                ]
                own = torch.autograd.grad(
                    _plainly(ctx.epsilon, *inputs), inputs, grad[rows], create_graph=is_recorded
                )
            by_x[rows], by_total[rows] = own[:2]
            by_parameters = list(map(torch.add, by_parameters, own[2:]))
        return None, by_x, by_total, by_total, *by_parameters
