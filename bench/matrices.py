"""The sparse products of the race, in float64 and without stored zeros."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import scipy.io
import scipy.sparse
from edgewise.bench import files
from edgewise.bench.spgemm import adjacency

Matrix = scipy.sparse.csr_array


def stencil(side: int) -> Matrix:
    """27 points on a cubic grid."""
    line = scipy.sparse.diags_array([-1.0, 2.5, -1.0], offsets=[-1, 0, 1], shape=(side, side))
    return cubed(line)


def cubed(line: Matrix) -> Matrix:
    return Matrix(scipy.sparse.kron(scipy.sparse.kron(line, line, "csr"), line, "csr"))


def prolongation(side: int) -> Matrix:
    """Trilinear interpolation from every second point."""
    line = scipy.sparse.diags_array([0.5, 1.0, 0.5], offsets=[-1, 0, 1], shape=(side, side))
    return cubed(line.tocsr()[:, ::2])


def rmat(scale: int, degree: int) -> Matrix:
    rng = np.random.default_rng(0)
    quadrants = rng.choice(4, (degree << scale, scale), p=[0.57, 0.19, 0.19, 0.05])
    labels = rng.permutation(1 << scale)
    rows, columns = (labels[bits @ (1 << np.arange(scale))] for bits in np.divmod(quadrants, 2))
    return Matrix((rng.random(len(rows)), (rows, columns)), (1 << scale, 1 << scale))


def products(folder: Path) -> Iterator[tuple[str, list[Matrix]]]:
    def tidied(*factors: Matrix) -> list[Matrix]:
        for factor in factors:
            factor.eliminate_zeros()
            factor.sort_indices()
            factor.indptr, factor.indices = (
                factor.indptr.astype(np.int32),
                factor.indices.astype(np.int32),
            )
        return list(factors)

    for name in (
        "bcsstk33",
        "s3rmt3m3",
        "memplus",
        "bayer10",
        "ca-CondMat",
        "luxembourg_osm",
        "cari",
    ):
        a = Matrix(scipy.io.mmread(folder / f"matrices/{name}.mtx.gz"), dtype=np.float64)
        a.eliminate_zeros()
        a.data *= np.random.default_rng(0).uniform(1, 2, a.nnz)
        yield name, tidied(a, a if name != "cari" else Matrix(a.T))
    yield "Enron", tidied(adjacency(files.load(folder / "graphs/snap/email-Enron.txt.gz"))) * 2
    yield "stencil, 48^3", tidied(stencil(48)) * 2
    yield (
        "Squirrel",
        tidied(adjacency(files.load(folder / "graphs/musae/squirrel_edges.csv.gz"))) * 2,
    )
    yield "multigrid R A P, 64^3", tidied(Matrix(prolongation(64).T), stencil(64), prolongation(64))
    yield "R-MAT, 2^13", tidied(rmat(13, 16)) * 2
    yield "R-MAT, 2^16", tidied(rmat(16, 10)) * 2
