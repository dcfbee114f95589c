"""Every family on awkward graphs, widths, dtypes and layouts."""

import dataclasses
import functools
from collections.abc import Iterator
from pathlib import Path

import forms
import numpy as np
from edgewise import _core
from edgewise.bench import graphs, rspmm, scatter, spgemm
from edgewise.bench.case import Arrays, Case
from edgewise.bench.graphs import Dataset
from edgewise.bench.run import FAMILIES, Family


def molecules(count: int, atoms: int = 25) -> Dataset:
    """A batch of small trees, with both directions of each bond."""
    child = np.flatnonzero(np.arange(count * atoms) % atoms)
    parent = child - np.minimum(np.random.default_rng(0).integers(1, 4, len(child)), child % atoms)
    ends = np.stack([child, parent], 1)
    return Dataset(
        f"{count} molecules", ends.ravel(), ends[:, ::-1].ravel(), count * atoms, count * atoms
    )


def grid(side: int) -> Dataset:
    dst = np.arange(side * side).repeat(4)
    src = (dst + np.tile([-side, -1, 1, side], side * side)) % (side * side)
    return Dataset(f"grid, {side}^2", src, dst, side * side, side * side).sorted()


def hub(nodes: int, edges: int) -> Dataset:
    """One node receives four edges in five."""
    rng = np.random.default_rng(0)
    dst = np.where(rng.random(edges) < 0.8, nodes // 3, rng.integers(nodes, size=edges))
    return Dataset(f"one hub, {edges // 1000}k", rng.integers(nodes, size=edges), dst, nodes, nodes)


Inputs = Iterator[tuple[Dataset, list[int], list[int]]]
Entries = Iterator[tuple[str, int, Case]]
VARIANTS = {
    "float64": lambda x: x.double(),
    "float16": lambda x: x.half(),
    "bfloat16": lambda x: x.bfloat16(),
    "strided": lambda x: x.repeat_interleave(2, -1)[..., ::2],
}


def inputs(with_largest: bool) -> Inputs:
    """Each graph, its widths, and those at which to try the VARIANTS."""
    yield molecules(2), [17], []
    yield molecules(64), [1000], []
    yield molecules(512), [1, 3, 17, 100], [17, 100]
    yield grid(400), [1, 3, 17], []
    yield hub(30_000, 300_000), [1, 17, 100], []
    yield graphs.power_law("power law, 2M", 300_000, 2_000_000, 1), [3], []
    if with_largest:
        yield graphs.power_law("power law, 20M", 1_500_000, 20_000_000, 0.7), [1], []


def _varied(case: Case, variant: str) -> Case:
    # The sparse peers hold float32 values of their own, and DGL lacks most 16-bit kernels.
    unable = ("torch.sparse", "mkl", "dgl") if variant.endswith("16") else ("torch.sparse", "mkl")
    peers = {name: peer for name, peer in case.peers.items() if not name.startswith(unable)}
    return dataclasses.replace(case, inputs=list(map(VARIANTS[variant], case.inputs)), peers=peers)


def _sweep(cases: Family, folder: Path, arrays: Arrays) -> Entries:
    # The largest graph takes minutes, and the interface no longer matters at its size.
    is_usual = arrays.torch and _core.default_threads() > 1
    for data, widths, varied in inputs(with_largest=is_usual and cases in FAMILIES.values()):
        for width in [1] if cases is spgemm.cases else widths:
            for case in cases(data, width, arrays):
                yield data.name, width, case
                # Rounding makes ties, and each library shares the gradient of a tie differently.
                ties = case.gradients and "max" in case.operation
                if arrays.torch and width in varied and not ties and cases not in _RARER_FORMS:
                    for variant in VARIANTS:
                        yield f"{data.name}, {variant}", width, _varied(case, variant)


_RARER_FORMS = (forms.scatter_cases, forms.matmul_cases)
SWEEPS = {
    f"sweep_{name}": functools.partial(_sweep, cases)
    for name, cases in {
        **FAMILIES,
        "rspmm_ultra": rspmm.ultra_cases,
        "scatter_native": functools.partial(scatter.cases, native=True),
        "scatter_forms": forms.scatter_cases,
        "matmul_forms": forms.matmul_cases,
    }.items()
}
