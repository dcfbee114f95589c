from torch import Tensor


def broadcast(src: Tensor, other: Tensor, dim: int) -> Tensor:
    """A view of `src` shaped like `other`: on axis `dim` if it is 1-D, else on the first axes."""
    before = dim % max(1, other.dim()) if src.dim() == 1 else 0
    after = other.dim() - before - src.dim()
    return src.reshape([1] * before + list(src.shape) + [1] * after).expand_as(other)
