"""Every family on graphs, widths and layouts that nothing was tuned to."""

import dataclasses
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from edgewise.bench import graphs
from edgewise.bench.case import Arrays, Case
from edgewise.bench.graphs import Dataset
from edgewise.bench.run import FAMILIES, widths_for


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


def _varied(case: Case, variant: str) -> Case:
    if variant == "strided":
        inputs = [x.repeat_interleave(2, -1)[..., ::2] for x in case.inputs]
    else:
        inputs = [getattr(x, variant)() for x in case.inputs]
    # The sparse peers hold float32 values of their own.
    peers = {
        name: peer for name, peer in case.peers.items() if "sparse" not in name and name != "mkl"
    }
    return dataclasses.replace(case, inputs=inputs, peers=peers)


def race_sweep(folder: Path, arrays: Arrays) -> Iterator[tuple[str, int, Case]]:
    for data, widths, variants in [
        (molecules(2), [17], []),
        (molecules(512), [3, 100], ["double", "strided", "half"]),
        (molecules(64), [1000], []),
        (grid(400), [1, 17], []),
        (graphs.power_law("one hub, 300k", 30_000, 300_000, 3), [3, 17], []),
        (graphs.power_law("power law, 2M", 300_000, 2_000_000, 1), [3], []),
    ]:
        for family, cases in FAMILIES.items():
            for width in widths_for(family, widths):
                for case in cases(data, width, arrays):
                    yield data.name, width, case
                    for variant in variants * (width > 3 and not case.gradients):
                        yield f"{data.name}, {variant}", width, _varied(case, variant)
