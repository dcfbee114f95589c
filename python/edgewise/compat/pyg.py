"""Runs PyTorch Geometric's own `scatter`, `softmax` and gather on edgewise; see `install`."""

import sys
from typing import Any

import torch
from torch import Tensor
from torch_geometric import nn, utils

import edgewise as ew
from edgewise import _core

_REDUCTIONS = {"add": "sum", "amin": "min", "amax": "max"} | {
    name: name for name in ("sum", "mean", "mul", "min", "max")
}
_SCATTER, _SOFTMAX = utils.scatter, utils.softmax


def _is_ours(src: Tensor, index: Tensor | None) -> bool:
    """PyG keeps what it treats specially: integer means, ONNX export and other devices."""
    on_device = src.is_cpu or (src.is_cuda and bool(_core.gpu_backends()))
    is_list = index is not None and index.ndim == 1
    return on_device and is_list and src.is_floating_point() and not torch.onnx.is_in_onnx_export()


def _plain(index: Tensor) -> Tensor:
    return index.as_tensor() if hasattr(index, "as_tensor") else index


def scatter(
    src: Tensor, index: Tensor, dim: int = 0, dim_size: int | None = None, reduce: str = "sum"
) -> Any:
    if _is_ours(src, index) and reduce in _REDUCTIONS:
        return ew.scatter(src, _plain(index), dim, dim_size, _REDUCTIONS[reduce])
    return _SCATTER(src, index, dim, dim_size, reduce)


def softmax(
    src: Tensor,
    index: Tensor | None = None,
    ptr: Tensor | None = None,
    num_nodes: int | None = None,
    dim: int = 0,
) -> Any:
    if index is not None and _is_ours(src, index):
        return ew.softmax(src, _plain(index), dim, num_nodes)
    return _SOFTMAX(src, index, ptr, num_nodes, dim)


def _select(layer: Any, src: Tensor, index: Tensor) -> Any:
    if _is_ours(src, index):
        return ew.gather(src, _plain(index), layer.node_dim)
    return src.index_select(layer.node_dim, index)


def route() -> None:
    """Rebinds the two names in every module that has imported them, and the layers' gather."""
    nn.MessagePassing._index_select_safe = _select
    for original, ours in ((_SCATTER, scatter), (_SOFTMAX, softmax)):
        # TorchScript compiles PyG's function in place of ours.
        ours.__prepare_scriptable__ = lambda original=original: original  # type: ignore[union-attr]
        for module in list(sys.modules.values()):
            names = getattr(module, "__dict__", {})
            if names.get(ours.__name__) is original:
                names[ours.__name__] = ours
