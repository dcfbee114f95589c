"""Reductions and gathers by a sorted index, along its last axis."""

from torch import Tensor

from edgewise.compat.torch_scatter._dispatch import call


def segment_sum_coo(
    src: Tensor, index: Tensor, out: Tensor | None = None, dim_size: int | None = None
) -> Tensor:
    return call("segment_coo", "sum", src, index, index.dim() - 1, out, dim_size)[0]


def segment_add_coo(
    src: Tensor, index: Tensor, out: Tensor | None = None, dim_size: int | None = None
) -> Tensor:
    return call("segment_coo", "sum", src, index, index.dim() - 1, out, dim_size)[0]


def segment_mean_coo(
    src: Tensor, index: Tensor, out: Tensor | None = None, dim_size: int | None = None
) -> Tensor:
    return call("segment_coo", "mean", src, index, index.dim() - 1, out, dim_size)[0]


def segment_min_coo(
    src: Tensor, index: Tensor, out: Tensor | None = None, dim_size: int | None = None
) -> tuple[Tensor, Tensor]:
    results = call("segment_coo", "min", src, index, index.dim() - 1, out, dim_size)
    return results[0], results[1]


def segment_max_coo(
    src: Tensor, index: Tensor, out: Tensor | None = None, dim_size: int | None = None
) -> tuple[Tensor, Tensor]:
    results = call("segment_coo", "max", src, index, index.dim() - 1, out, dim_size)
    return results[0], results[1]


def segment_coo(
    src: Tensor,
    index: Tensor,
    out: Tensor | None = None,
    dim_size: int | None = None,
    reduce: str = "sum",
) -> Tensor:
    return call("segment_coo", reduce, src, index, index.dim() - 1, out, dim_size, with_arg=False)[
        0
    ]


def gather_coo(src: Tensor, index: Tensor, out: Tensor | None = None) -> Tensor:
    return call("gather_coo", "", src, index, index.dim() - 1, out)[0]
