"""Cases for the typed matrix products: a row for each edge, and a matrix for each edge type."""

import functools
import itertools
from collections.abc import Iterator

import numpy as np

import edgewise as ew
from edgewise._arrays import Array, framework_of
from edgewise.bench.case import Arrays, Case, Contender, installed
from edgewise.bench.graphs import Dataset


def _segment_loop(lengths: list[int], a: Array, b: Array) -> Array:
    framework = framework_of(a)
    return framework.concatenate(
        [rows @ matrix for rows, matrix in zip(framework.split(a, lengths), b, strict=True)]
    )


def _gather_loop(types: Array, a: Array, b: Array) -> Array:
    if isinstance(a, np.ndarray):
        order = np.argsort(types, kind="stable")
        out = np.empty((len(a), b.shape[2]), a.dtype)
        out[order] = _segment_loop(np.bincount(types, minlength=len(b)).tolist(), a[order], b)
        return out
    order = types.argsort()
    products = _segment_loop(types.bincount(minlength=len(b)).tolist(), a.index_select(0, order), b)
    return products.new_empty(products.shape).index_copy_(0, order, products)


def cases_of(
    types: np.ndarray, num_types: int, inner: int, outer: int, arrays: Arrays
) -> Iterator[Case]:
    counts = np.bincount(types, minlength=num_types)
    index, lengths = arrays.of(types), arrays.torch.from_numpy(counts) if arrays.torch else counts
    loop = "torch loop" if arrays.torch else "numpy loop"
    ours: dict[str, Contender] = {
        "segment_mm": lambda a, b: ew.segment_mm(a, b, lengths),
        "gather_mm": lambda a, b: ew.gather_mm(a, b, idx_b=index),
    }
    peers: dict[str, dict[str, Contender]] = {
        "segment_mm": {loop: functools.partial(_segment_loop, counts.tolist())},
        "gather_mm": {loop: functools.partial(_gather_loop, index)},
    }
    if arrays.torch and (pyg_lib := installed("pyg_lib")):
        offsets = arrays.of(np.cumsum([0, *counts]))
        peers["segment_mm"]["pyg-lib"] = lambda a, b: pyg_lib.ops.segment_matmul(a, offsets, b)
    if arrays.torch and (dgl := installed("dgl")):
        peers["segment_mm"]["dgl"] = lambda a, b: dgl.ops.segment_mm(a, b, lengths)
        peers["gather_mm"]["dgl"] = lambda a, b: dgl.ops.gather_mm(a, b, idx_b=index)

    inputs = arrays.random(len(types), inner), arrays.random(num_types, inner, outer)
    moved = 4 * (len(types) * (inner + outer) + num_types * inner * outer)
    for gradients, name in itertools.product([(), (0, 1)][: 1 + bool(arrays.torch)], ours):
        yield Case(
            name,
            inputs,
            ours[name],
            peers[name],
            moved,
            2 * len(types) * inner * outer,
            gradients,
            ew.clear_cache,
        )


def cases(data: Dataset, width: int, arrays: Arrays) -> Iterator[Case]:
    return cases_of(*data.edge_types(), width, width, arrays)
