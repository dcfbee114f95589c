"""Reductions and gathers by offsets, along their last axis."""

from torch import Tensor

from edgewise.compat.torch_scatter._dispatch import call


def segment_sum_csr(src: Tensor, indptr: Tensor, out: Tensor | None = None) -> Tensor:
    return call("segment_csr", "sum", src, indptr, indptr.dim() - 1, out)[0]


def segment_add_csr(src: Tensor, indptr: Tensor, out: Tensor | None = None) -> Tensor:
    return call("segment_csr", "sum", src, indptr, indptr.dim() - 1, out)[0]


def segment_mean_csr(src: Tensor, indptr: Tensor, out: Tensor | None = None) -> Tensor:
    return call("segment_csr", "mean", src, indptr, indptr.dim() - 1, out)[0]


def segment_min_csr(
    src: Tensor, indptr: Tensor, out: Tensor | None = None
) -> tuple[Tensor, Tensor]:
    results = call("segment_csr", "min", src, indptr, indptr.dim() - 1, out)
    return results[0], results[1]


def segment_max_csr(
    src: Tensor, indptr: Tensor, out: Tensor | None = None
) -> tuple[Tensor, Tensor]:
    results = call("segment_csr", "max", src, indptr, indptr.dim() - 1, out)
    return results[0], results[1]


def segment_csr(
    src: Tensor, indptr: Tensor, out: Tensor | None = None, reduce: str = "sum"
) -> Tensor:
    return call("segment_csr", reduce, src, indptr, indptr.dim() - 1, out, with_arg=False)[0]


def gather_csr(src: Tensor, indptr: Tensor, out: Tensor | None = None) -> Tensor:
    return call("gather_csr", "", src, indptr, indptr.dim() - 1, out)[0]
