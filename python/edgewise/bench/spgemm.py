"""Cases for the sparse product. The inputs are the values of the factors, in float64."""

import functools
import operator
import warnings
from collections.abc import Callable, Iterator, Sequence
from typing import Any, TypeAlias

import numpy as np
import scipy.sparse

import edgewise as ew
from edgewise import _core
from edgewise.bench.case import Arrays, Case, Contender, installed
from edgewise.bench.graphs import Dataset

Matrix: TypeAlias = scipy.sparse.csr_array
_MOST_PRODUCTS = 60_000_000


def adjacency(data: Dataset) -> Matrix:
    values = np.random.default_rng(0).uniform(1, 2, data.num_edges)
    return Matrix(
        (values, (data.dst.astype(np.int32), data.src.astype(np.int32))),
        (data.num_dst, data.num_src),
    )


def _chained(
    convert: Callable[..., Any], multiply: Callable[[Any, Any], Any], factors: Sequence[Matrix]
) -> Contender:
    """Multiplies from the right. The factors are converted once for each list of values."""
    converted: list[Any] = [(), ()]

    def run(*values: Any) -> Any:
        if len(values) != len(converted[0]) or any(map(operator.is_not, values, converted[0])):
            converted[:] = values, list(map(convert, factors, values))
        return functools.reduce(lambda right, left: multiply(left, right), reversed(converted[1]))

    return run


def _sorted_product(a: Matrix, b: Matrix) -> Matrix:
    product = a @ b
    product.sort_indices()
    return product


def product_case(factors: Sequence[Matrix], arrays: Arrays, with_unsorted: bool) -> Case:
    def for_scipy(like: Matrix, values: Any) -> Matrix:
        return Matrix((np.asarray(values), like.indices, like.indptr), like.shape)

    def for_torch(like: Matrix, values: Any) -> Any:
        warnings.filterwarnings("ignore", "Sparse (CSR tensor support|invariant checks)")
        return arrays.torch.sparse_csr_tensor(
            arrays.of(like.indptr), arrays.of(like.indices), values, like.shape
        )

    on_gpu = arrays.device not in (None, "cpu")
    peers = {}
    if on_gpu:
        peers["cusparse"] = for_torch, operator.matmul
    elif (mkl := installed("sparse_dot_mkl")) is None:
        peers["scipy"] = for_scipy, operator.matmul if with_unsorted else _sorted_product
    elif with_unsorted:
        peers["scipy"] = for_scipy, operator.matmul
        peers["mkl"] = for_scipy, mkl.dot_product_mkl
    else:
        peers["mkl"] = for_scipy, functools.partial(mkl.dot_product_mkl, reorder_output=True)
    if not on_gpu and (graphblas := installed("graphblas")):
        # Waiting makes it sort the rows.
        peers["graphblas"] = (
            lambda *given: graphblas.io.from_scipy_sparse(for_scipy(*given)),
            lambda a, b: (a @ b).new() if with_unsorted else (a @ b).new().wait(),
        )
    # It has never been near MKL or GraphBLAS, and would take most of a race's time.
    if arrays.torch and not on_gpu and list(peers) == ["scipy"] and not with_unsorted:
        peers["torch"] = (
            lambda *given: for_torch(*given).to_sparse_coo(),
            lambda a, b: (a @ b).coalesce(),
        )

    product = functools.reduce(lambda right, left: ew.spgemm(left, right), reversed(factors))
    return Case(
        "spgemm",
        [arrays.of(factor.data) for factor in factors],
        _chained(for_torch if on_gpu else for_scipy, ew.spgemm, factors),
        {name: _chained(convert, multiply, factors) for name, (convert, multiply) in peers.items()},
        12 * sum(matrix.nnz for matrix in (*factors, product)),
        0,
    )


def extra_cases(a: Matrix, b: Matrix) -> Iterator[Case]:
    plan = ew.SpgemmPlan(a, b)
    yield Case(
        "reused plan",
        [a.data, b.data],
        plan.values,
        {"our full product": lambda *_: ew.spgemm(a, b).data},
        0,
        0,
    )
    if topn := installed("sparse_dot_topn"):
        matrices = scipy.sparse.csr_matrix(a), scipy.sparse.csr_matrix(b)
        threads = _core.default_threads()
        # Libraries break ties differently, so the sums of the rows are compared.
        ones = np.ones(b.shape[1])
        peer = {
            "sparse_dot_topn": lambda: (
                topn.sp_matmul_topn(*matrices, 10, threshold=-np.inf, n_threads=threads) @ ones
            )
        }
        yield Case("top 10", [], lambda: ew.spgemm(a, b, top_n=10) @ ones, peer, 0, 0)


def cases(data: Dataset, width: int, arrays: Arrays) -> Iterator[Case]:
    """The adjacency matrix times its transpose, in as many rows as take a second or so."""
    a = adjacency(data)
    b = Matrix(a.T)
    products = np.cumsum((a != 0) @ np.diff(b.indptr))
    yield product_case(
        [a[: max(1, int(np.searchsorted(products, _MOST_PRODUCTS)))], b],
        arrays,
        with_unsorted=False,
    )
