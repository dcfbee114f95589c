from torch import Tensor

from edgewise.compat.torch_scatter._dispatch import call


def scatter_std(
    src: Tensor,
    index: Tensor,
    dim: int = -1,
    out: Tensor | None = None,
    dim_size: int | None = None,
    unbiased: bool = True,
) -> Tensor:
    return call("scatter_std", "1" if unbiased else "0", src, index, dim, out, dim_size)[0]
