from torch import Tensor

from edgewise.compat.torch_scatter._dispatch import call


def scatter_softmax(
    src: Tensor, index: Tensor, dim: int = -1, dim_size: int | None = None
) -> Tensor:
    return call("scatter_softmax", "softmax", src, index, dim, None, dim_size)[0]


def scatter_log_softmax(
    src: Tensor, index: Tensor, dim: int = -1, eps: float = 1e-12, dim_size: int | None = None
) -> Tensor:
    """`eps` is ignored: the sum that it guards is never below 1."""
    return call("scatter_log_softmax", "log_softmax", src, index, dim, None, dim_size)[0]
