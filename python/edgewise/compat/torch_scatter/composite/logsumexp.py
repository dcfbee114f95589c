from torch import Tensor

from edgewise.compat.torch_scatter._dispatch import call


def scatter_logsumexp(
    src: Tensor,
    index: Tensor,
    dim: int = -1,
    out: Tensor | None = None,
    dim_size: int | None = None,
    eps: float = 1e-12,
) -> Tensor:
    """`eps` is ignored: the sum that it guards is never below 1."""
    return call("scatter_logsumexp", "", src, index, dim, out, dim_size)[0]
