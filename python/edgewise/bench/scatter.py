"""Cases for scatter, segment, gather and softmax, each on an index that was not seen before."""

import functools
import importlib
from collections.abc import Iterator
from typing import Any

import numpy as np

import edgewise as ew
from edgewise._arrays import Array
from edgewise.bench.case import Arrays, Case, Contender, installed
from edgewise.bench.graphs import Dataset


def _numpy_peers(index: np.ndarray, size: int) -> dict[str, Contender]:
    def reduce(ufunc: np.ufunc, start: float, x: np.ndarray) -> np.ndarray:
        out = np.full((size, *x.shape[1:]), start, x.dtype)
        ufunc.at(out, index, x)
        return out

    def softmax(x: np.ndarray) -> Array:
        powers = np.exp(x - reduce(np.maximum, -np.inf, x)[index])
        return powers / reduce(np.add, 0, powers)[index]

    return {
        "scatter sum": functools.partial(reduce, np.add, 0),
        "scatter max": lambda x: np.nan_to_num(reduce(np.maximum, -np.inf, x), neginf=0),
        "scatter softmax": softmax,
        "gather by index": lambda x: x.take(index, 0),
    }


def _native(index: Array, size: int) -> dict[str, Contender]:
    return {
        "scatter sum": lambda x: ew.scatter(x, index, size=size),
        "scatter max": lambda x: ew.scatter(x, index, size=size, reduce="max"),
        "scatter softmax": lambda x: ew.softmax(x, index, size=size),
        "gather by index": lambda x: ew.gather(x, index),
    }


def _numpy_cases(data: Dataset, width: int, arrays: Arrays) -> Iterator[Case]:
    index, size = data.dst, data.num_dst
    ours = _native(index, size)
    for name, peer in _numpy_peers(index, size).items():
        x = arrays.random(size if name.startswith("gather") else len(index), width)
        yield Case(
            name,
            [x],
            ours[name],
            {"numpy": peer},
            _moved(name, data, width),
            0,
            before=ew.clear_cache,
        )


def _moved(operation: str, data: Dataset, width: int) -> int:
    items, groups = data.num_edges, data.num_dst
    index = groups if operation.startswith("segment") or operation == "gather" else items
    results = (
        items if operation.endswith("softmax") else groups * (3 if operation.endswith("arg") else 1)
    )
    return 4 * width * (items + results) + 8 * index


def torch_reduce(index: Array, size: int, reduce: str, x: Array) -> Array:
    spread = index.view(-1, *[1] * (x.ndim - 1)).expand_as(x)
    out = x.new_zeros(size, *x.shape[1:])
    if reduce == "sum":
        return out.scatter_add_(0, spread, x)
    return out.scatter_reduce_(
        0, spread, x, {"max": "amax"}.get(reduce, reduce), include_self=False
    )


def torch_softmax(index: Array, size: int, x: Array) -> Array:
    powers = (x - torch_reduce(index, size, "max", x.detach()).index_select(0, index)).exp()
    return powers / torch_reduce(index, size, "sum", powers).index_select(0, index)


def _like_torch_scatter(
    module: Any, index: Array, offsets: Array, size: int
) -> dict[str, Contender]:
    def reducing(reduce: str) -> dict[str, Contender]:
        return {
            f"scatter {reduce}": lambda x: module.scatter(x, index, 0, None, size, reduce),
            f"segment {reduce}": lambda x: module.segment_csr(x, offsets, None, reduce),
        }

    return (
        reducing("sum")
        | reducing("mean")
        | reducing("max")
        | {
            "scatter max with arg": lambda x: module.scatter_max(x, index, 0, None, size)[0],
            "scatter softmax": lambda x: module.scatter_softmax(x, index, 0, size),
            "gather": lambda x: module.gather_csr(x, offsets),
        }
    )


def _torch_peers(
    torch: Any, index: Array, offsets: Array, size: int
) -> dict[str, dict[str, Contender]]:
    lengths = offsets.diff()

    def segment(reduce: str, x: Array) -> Array:
        # Its gradient takes the initial value for a winner, so that is given only to empty groups.
        out = torch.segment_reduce(x, reduce, offsets=offsets, unsafe=True)
        return (
            out
            if reduce == "sum" or is_full
            else out.masked_fill((lengths == 0).view(-1, *[1] * (x.ndim - 1)), 0)
        )

    is_full = bool(lengths.all())
    peers: dict[str, dict[str, Contender]] = {
        "torch": {
            **{
                f"scatter {r}": functools.partial(torch_reduce, index, size, r)
                for r in ("sum", "mean", "max")
            },
            **{f"segment {r}": functools.partial(segment, r) for r in ("sum", "max")},
            "scatter softmax": functools.partial(torch_softmax, index, size),
            "gather": lambda x: x.repeat_interleave(lengths, 0, output_size=len(index)),
            "gather by index": lambda x: x.index_select(0, index),
        },
        "index_add": {
            "scatter sum": lambda x: x.new_zeros(size, *x.shape[1:]).index_add_(0, index, x)
        },
    }
    if module := installed("torch_scatter"):
        peers["torch_scatter"] = _like_torch_scatter(module, index, offsets, size)
    if pyg := installed("torch_geometric"):
        peers["pyg"] = {
            "scatter mean": lambda x: pyg.utils.scatter(x, index, 0, size, "mean"),
            "scatter softmax": lambda x: pyg.utils.softmax(x, index, num_nodes=size),
        }
    if dgl := installed("dgl"):
        peers["dgl"] = {
            f"segment {r}": functools.partial(dgl.ops.segment_reduce, lengths, reducer=r)
            for r in ("sum", "max")
        }
    return peers


_OPERATIONS = [
    ("scatter sum", ()),
    ("scatter mean", ()),
    ("scatter max", ()),
    ("scatter max with arg", ()),
    ("scatter softmax", ()),
    ("segment sum", ()),
    ("segment max", ()),
    ("gather", ()),
    ("gather by index", ()),
    ("scatter sum", (0,)),
    ("scatter max", (0,)),
    ("scatter softmax", (0,)),
    ("segment sum", (0,)),
]


def cases(data: Dataset, width: int, arrays: Arrays, native: bool = False) -> Iterator[Case]:
    """Tensors go through the torch_scatter drop-in, unless `native`."""
    if not arrays.torch:
        yield from _numpy_cases(data, width, arrays)
        return
    index, size = arrays.of(data.dst), data.num_dst
    offsets = arrays.of(np.cumsum([0, *np.bincount(data.dst, minlength=size)]))
    drop_in = importlib.import_module("edgewise.compat.torch_scatter")
    ours = _native(index, size) if native else _like_torch_scatter(drop_in, index, offsets, size)
    peers = _torch_peers(arrays.torch, index, offsets, size)
    features = (width,) if width > 1 else ()
    # On a tie, each library shares the gradient of a max differently.
    items = arrays.distinct(data.num_edges, *features)
    for name, gradients in _OPERATIONS:
        rivals = {peer: own[name] for peer, own in peers.items() if name in own}
        if rivals and name in ours:
            x = arrays.random(size, *features) if name.startswith("gather") else items
            yield Case(
                name,
                [x],
                ours[name],
                rivals,
                _moved(name, data, width),
                0,
                gradients,
                ew.clear_cache,
            )
