"""The graphs and widths of each race. Files are named relative to the folder of data sets."""

import dataclasses
import itertools
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

import edgewise as ew
import matrices
import numpy as np
from edgewise.bench import files, graphs, matmul, rspmm, scatter, spgemm, spmm
from edgewise.bench.case import Arrays, Case
from edgewise.bench.graphs import Dataset
from edgewise.bench.run import FAMILIES, widths_for
from sweep import SWEEPS

Entry = tuple[str, int, Case]
FILES = {
    "FB15k-237": "kg/FB15k-237/train.txt.gz",
    "WN18RR": "kg/WN18RR/train.txt.gz",
    "FB13": "kg/FB13/train2id.txt.gz",
    "fb237_v1_ind": "kg/fb237_v1_ind/train.txt",
    "Cora": "graphs/cora/cora.cites",
    "Slashdot": "graphs/snap/soc-Slashdot0902.txt.gz",
    "Enron": "graphs/snap/email-Enron.txt.gz",
    "GitHub": "graphs/musae/git_edges.csv.gz",
}


def load(folder: Path, name: str) -> Dataset:
    return dataclasses.replace(files.load(folder / FILES[name]), name=name)


def each(
    cases: Callable[..., Iterator[Case]], data: Dataset, widths: Sequence[int], arrays: Arrays
) -> Iterator[Entry]:
    for width in widths:
        for case in cases(data, width, arrays):
            yield data.name, width, case


def race_rspmm(folder: Path, arrays: Arrays) -> Iterator[Entry]:
    for name in ("FB15k-237", "WN18RR", "FB13", "fb237_v1_ind"):
        yield from each(rspmm.ultra_cases, load(folder, name), [64, 512], arrays)


def race_scatter(folder: Path, arrays: Arrays) -> Iterator[Entry]:
    for data, widths in [
        (load(folder, "Cora").shuffled(), [1, 8, 64, 256]),
        (load(folder, "Slashdot").shuffled(), [1, 8, 64]),
        (graphs.power_law("even, 200k", 20_000, 200_000, 0), [8, 256]),
        (graphs.power_law("one hub, 500k", 20_000, 500_000, 2), [1, 64]),
        (graphs.power_law("skewed, 10M", 500_000, 10_000_000, 0.8), [1, 8]),
    ]:
        yield from each(scatter.cases, data, widths, arrays)


def race_spmm(folder: Path, arrays: Arrays) -> Iterator[Entry]:
    for data, widths in [
        (load(folder, "Cora"), [1, 16, 256]),
        (load(folder, "GitHub"), [8, 256]),
        (load(folder, "Slashdot").shuffled(), [1, 8, 64]),
        (graphs.power_law("skewed, 10M", 500_000, 10_000_000, 0.8), [16]),
    ]:
        yield from each(spmm.cases, data, widths, arrays)


def race_sorted(folder: Path, arrays: Arrays) -> Iterator[Entry]:
    for name in ("Cora", "Enron", "Slashdot"):
        for entry in each(spmm.cases, load(folder, name).sorted(), [1, 16, 64, 256], arrays):
            if "torch.sparse" in entry[2].peers:
                del entry[2].peers["torch"]
                yield entry


def race_hetero(folder: Path, arrays: Arrays) -> Iterator[Entry]:
    """FB15k-237 as 474 edge types, against our own time for the same edges as one."""
    data = load(folder, "FB15k-237")
    data = data.reordered(np.argsort(data.edge_types()[0], kind="stable"))
    counts = np.bincount(data.edge_types()[0]).tolist()
    src, dst = arrays.of(data.src), arrays.of(data.dst)
    keys = [("node", str(number), "node") for number in range(len(counts))]
    lists = dict(zip(keys, zip(src.split(counts), dst.split(counts), strict=True), strict=True))
    typed, plain = ew.HeteroGraph(lists, {"node": data.num_dst}), ew.Graph(src, dst, data.num_dst)
    w = arrays.random(data.num_edges, 1)
    weights = {key: part.clone() for key, part in zip(keys, w.split(counts), strict=True)}
    for width in (16, 64, 256):
        inputs = [arrays.random(data.num_dst, width)]
        yield (
            data.name,
            width,
            Case(
                "u_dot_v",
                inputs,
                lambda x: ew.sddmm(typed, {"node": x}, {"node": x})[keys[0]],
                {"one type": lambda x: ew.sddmm(plain, x, x)[: counts[0]]},
                0,
                0,
            ),
        )
        yield (
            data.name,
            width,
            Case(
                "u_mul_e_sum",
                inputs,
                lambda x: ew.spmm(typed, {"node": x}, weights)["node"],
                {"one type": lambda x: ew.spmm(plain, x, w)},
                0,
                0,
            ),
        )


def race_matmul(folder: Path, arrays: Arrays) -> Iterator[Entry]:
    for name in ("FB15k-237", "WN18RR", "fb237_v1_ind"):
        yield from each(matmul.cases, load(folder, name), [8, 16, 64, 128], arrays)


def race_large_matmul(folder: Path, arrays: Arrays) -> Iterator[Entry]:
    for name in ("WN18RR", "fb237_v1_ind"):
        yield from each(matmul.cases, load(folder, name), [512], arrays)
    experts = np.random.default_rng(0).integers(8, size=4096)
    for case in matmul.cases_of(experts, 8, 1024, 4096, arrays):
        yield "8 experts, 1024 x 4096", 4096, case


def race_spgemm(folder: Path, arrays: Arrays) -> Iterator[Entry]:
    for name, factors in matrices.products(folder):
        yield name, 1, spgemm.product_case(factors, arrays, with_unsorted=False)


def race_spgemm_unsorted(folder: Path, arrays: Arrays) -> Iterator[Entry]:
    """Against the peers that leave their rows unsorted, too."""
    for name, factors in matrices.products(folder):
        yield name, 1, spgemm.product_case(factors, arrays, with_unsorted=True)


def race_spgemm_extras(folder: Path, arrays: Arrays) -> Iterator[Entry]:
    for name, factors in itertools.islice(matrices.products(folder), 9):
        for case in spgemm.extra_cases(*factors):
            yield name, 1, case


def race_generated(folder: Path, arrays: Arrays) -> Iterator[Entry]:
    """Every family, on graphs that need no files. Large on a GPU."""
    scale = 1 if arrays.device == "cpu" else 200
    data = graphs.knowledge_graph(1000 * scale, 50, 10_000 * scale)
    for family, cases in FAMILIES.items():
        yield from each(cases, data, widths_for(family, [8, 128]), arrays)
    unique = np.unique(data.dst * data.num_src + data.src)
    ordered = Dataset(
        "sorted", unique % data.num_src, unique // data.num_src, data.num_src, data.num_dst
    )
    yield from each(spmm.cases, ordered, [128], arrays)


SUITES = {
    suite.__name__.removeprefix("race_"): suite
    for suite in (
        race_rspmm,
        race_scatter,
        race_spmm,
        race_sorted,
        race_hetero,
        race_matmul,
        race_large_matmul,
        race_spgemm,
        race_spgemm_unsorted,
        race_spgemm_extras,
        race_generated,
    )
} | SWEEPS
