"""Cases for SpMM, SDDMM and edge softmax, on a prepared graph."""

import functools
import warnings
from collections.abc import Iterator
from typing import Any

import numpy as np
import scipy.sparse

import edgewise as ew
from edgewise._arrays import Array
from edgewise.bench.case import Arrays, Case, Contender, installed
from edgewise.bench.graphs import Dataset
from edgewise.bench.scatter import torch_reduce, torch_softmax

Peers = dict[str, dict[str, Contender]]
_HEADS = 8


def _ours(graph: ew.Graph) -> dict[str, Contender]:
    return {
        "copy_u_sum": lambda x: ew.spmm(graph, x),
        "u_mul_e_sum": lambda x, w: ew.spmm(graph, x, w),
        "u_mul_e_max": lambda x, w: ew.spmm(graph, x, w, reduce="max"),
        "u_dot_v": lambda x, y: ew.sddmm(graph, x, y),
        "u_add_v": lambda x, y: ew.sddmm(graph, x, y, "add"),
        "edge_softmax": lambda logits: ew.edge_softmax(graph, logits),
    }


def _with_numpy(data: Dataset) -> Peers:
    shape = (data.num_dst, data.num_src)
    counts = scipy.sparse.csr_array(
        (np.ones(data.num_edges, np.float32), (data.dst, data.src)), shape
    )
    peers: dict[str, dict[str, Any]] = {
        "scipy": {
            "copy_u_sum": lambda x: counts @ x,
            "u_mul_e_sum": lambda x, w: (
                scipy.sparse.coo_array((w.ravel(), (data.dst, data.src)), shape) @ x
            ),
        },
        "numpy": {"u_dot_v": lambda x, y: np.einsum("ij,ij->i", x[data.src], y[data.dst])},
    }
    return peers


def _with_torch(src: Array, dst: Array, size: int) -> dict[str, Contender]:
    return {
        "copy_u_sum": lambda x: torch_reduce(dst, size, "sum", x.index_select(0, src)),
        "u_mul_e_sum": lambda x, w: torch_reduce(dst, size, "sum", x.index_select(0, src) * w),
        "u_mul_e_max": lambda x, w: torch_reduce(dst, size, "max", x.index_select(0, src) * w),
        "u_dot_v": lambda x, y: (x.index_select(0, src) * y.index_select(0, dst)).sum(-1),
        "u_add_v": lambda x, y: x.index_select(0, src) + y.index_select(0, dst),
        "edge_softmax": functools.partial(torch_softmax, dst, size),
    }


def _with_sparse(data: Dataset, arrays: Arrays) -> Peers:
    """The CSR products of PyTorch (cuSPARSE on a GPU) and MKL, for sorted edges without repeats."""
    torch, shape = arrays.torch, (data.num_dst, data.num_src)
    offsets = np.cumsum([0, *np.bincount(data.dst, minlength=data.num_dst)]).astype(np.int32)
    pattern = arrays.of(offsets), arrays.of(data.src.astype(np.int32))
    warnings.filterwarnings("ignore", "Sparse (CSR tensor support|invariant checks)")

    def matrix(values: Array) -> Array:
        return torch.sparse_csr_tensor(*pattern, values, shape)

    ones = matrix(arrays.of(np.ones(data.num_edges, np.float32)))
    peers: Peers = {
        "torch.sparse": {
            "copy_u_sum": lambda x: ones @ x,
            "u_mul_e_sum": lambda x, w: matrix(w.view(-1)) @ x,
            "u_dot_v": lambda x, y: torch.sparse.sampled_addmm(ones, y, x.T, beta=0).values(),
        }
    }
    if arrays.device == "cpu":
        peers["torch.sparse reduce"] = {
            "copy_u_sum": lambda x: torch.sparse.mm(ones, x, "sum"),
            "u_mul_e_sum": lambda x, w: torch.sparse.mm(matrix(w.view(-1)), x, "sum"),
        }
        if mkl := installed("sparse_dot_mkl"):
            on_host = scipy.sparse.csr_array((ones.values().numpy(), data.src, offsets), shape)
            peers["mkl"] = {"copy_u_sum": lambda x: mkl.dot_product_mkl(on_host, x.numpy())}
    return peers


def _like_dgl(ops: Any, graph: Any, names: list[str]) -> dict[str, Contender]:
    return {name: functools.partial(getattr(ops, name), graph) for name in names}


def cases(data: Dataset, width: int, arrays: Arrays) -> Iterator[Case]:
    src, dst = arrays.of(data.src), arrays.of(data.dst)
    ours = _ours(ew.Graph(src, dst, num_src=data.num_src, num_dst=data.num_dst))
    peers = {"torch": _with_torch(src, dst, data.num_dst)} if arrays.torch else _with_numpy(data)
    is_csr = bool((np.diff(data.dst * data.num_src + data.src) > 0).all())
    sparse = _with_sparse(data, arrays) if arrays.torch and is_csr else {}
    if arrays.torch and (dgl := installed("dgl")):
        from edgewise.compat import dgl as drop_in

        graph = dgl.create_block((src, dst), data.num_src, data.num_dst)
        ours = _like_dgl(drop_in, graph, list(ours))
        peers = {"dgl": _like_dgl(dgl.ops, graph, list(ours))}

    edges = data.num_edges
    for heads in [()] + [(_HEADS,)] * (arrays.torch is not None and width % (4 * _HEADS) == 0):
        features = (*heads, width // _HEADS if heads else width)
        x, y = arrays.random(data.num_src, *features), arrays.random(data.num_dst, *features)
        w = arrays.random(edges, *heads, 1)
        work: list[Any] = [("u_mul_e_sum", (x, w), ()), ("u_dot_v", (x, y), ())]
        if arrays.torch:
            work += [("u_mul_e_sum", (x, w), (0, 1)), ("u_dot_v", (x, y), (0, 1))]
        if not heads:
            work += [("copy_u_sum", (x,), ()), ("u_mul_e_max", (x, w), ())]
        if not heads and width <= _HEADS and arrays.torch:
            logits = (arrays.random(edges, width),)
            work += [
                ("u_add_v", (x, y), ()),
                ("edge_softmax", logits, ()),
                ("edge_softmax", logits, (0,)),
            ]
        for name, inputs, gradients in work:
            everyone = peers if heads or gradients else peers | sparse
            if rivals := {peer: own[name] for peer, own in everyone.items() if name in own}:
                per_edge = {"u_add_v": width, "edge_softmax": 2 * width, "copy_u_sum": 0}.get(
                    name, w.shape[1]
                )
                moved = 4 * (width * (data.num_src + data.num_dst) + edges * (1 + per_edge))
                label = name + f", {_HEADS} heads" * len(heads)
                yield Case(label, inputs, ours[name], rivals, moved, 2 * edges * width, gradients)
