import edgewise as ew
import numpy as np
import pytest
import reference
import scipy.sparse as sp
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_array_equal

DTYPES = st.sampled_from([bool, np.int8, np.uint64, np.int64, np.float32, np.float64, np.complex64])
OPS = {"none": lambda m: m, "transpose": lambda m: m.T, "conjugate": lambda m: m.conj().T}


def matrix(rng, shape, dtype=np.float64, layout="csr", make=sp.coo_array):
    values = rng.integers(1, 100, shape) * (rng.random(shape) < 0.3)
    return make((values * (1 - 2j) if dtype is np.complex64 else values).astype(dtype)).asformat(
        layout
    )


@given(
    reference.rngs,
    st.lists(st.sampled_from([0, 1, 5, 80]), min_size=3, max_size=3),
    st.tuples(DTYPES, DTYPES),
    st.lists(st.sampled_from(["csr", "csc", "coo", "lil"]), min_size=3, max_size=3),
    st.lists(st.sampled_from(list(OPS)), min_size=2, max_size=2),
    st.sampled_from([sp.coo_array, sp.coo_matrix]),
)
def test_matches_the_dense_product(rng, sizes, dtypes, layouts, ops, make):
    m, k, n = sizes
    shapes = [
        shape if op == "none" else shape[::-1]
        for shape, op in zip([(m, k), (k, n)], ops, strict=True)
    ]
    a, b = (matrix(rng, *own, make) for own in zip(shapes, dtypes, layouts, strict=False))
    d = matrix(rng, (m, n), dtypes[0], layouts[2])
    expected = OPS[ops[0]](a.toarray()) @ OPS[ops[1]](b.toarray())
    options = {"op_a": ops[0], "op_b": ops[1]}

    got = ew.spgemm(a, b, **options)

    assert type(got) is type(a)
    assert got.tocsr().has_canonical_format
    assert_array_equal(got.toarray(), expected, strict=True)
    assert_array_equal(ew.SpgemmPlan(a, b, d, **options)(a, b, d).toarray(), expected + d.toarray())
    assert_array_equal(ew.spgemm(a, b, mask=d, **options).toarray(), expected * (d.toarray() != 0))


def test_scalars_promote_the_result():
    a = sp.csr_array([[2]])
    assert_array_equal(ew.spgemm(a, a, a, alpha=0.5, beta=1j).toarray(), [[2 + 2j]], strict=True)
    assert ew.spgemm(a, a, alpha=3).dtype == a.dtype


def test_cancelled_entries_stay_unless_dropped():
    a, b = sp.csr_array([[1.0, 1]]), sp.csr_array([[1.0], [-1]])
    assert ew.spgemm(a, b).nnz == 1
    assert ew.spgemm(a, b, drop_zeros=True).nnz == 0
    assert_array_equal(ew.spgemm(a, b, pattern=True).toarray(), [[True]], strict=True)


def test_booleans_do_not_wrap():
    ones = sp.csr_array(np.ones((1, 256), bool))
    assert_array_equal(ew.spgemm(ones, ones, op_b="transpose").toarray(), [[True]], strict=True)


def test_unsorted_and_repeated_entries():
    a = sp.coo_array(([1.0, 1, 1], ([1, 0, 1], [0, 1, 0])))
    assert_array_equal(ew.spgemm(a, a).toarray(), [[2, 0], [0, 2]])


def test_an_infinity_reaches_only_its_own_entries():
    a = sp.csr_array(np.ones((200, 200)))
    a.data[0] = np.inf
    b = sp.csr_array(1 - np.eye(200))
    assert_array_equal(np.isinf(ew.spgemm(a, b).toarray()[0]), np.arange(200) > 0)
    assert ew.spgemm(a, b)[0, 0] == 199


@given(reference.rngs, st.sampled_from([0, 1, 3, 500]))
def test_top_n_keeps_the_largest(rng, n):
    a, b = matrix(rng, (6, 9)), matrix(rng, (9, 200))
    full = (a @ b).toarray()
    dropped = np.argsort(-full, axis=1, kind="stable")[:, n:]
    np.put_along_axis(full, dropped, 0, axis=1)
    assert_array_equal(ew.spgemm(a, b, top_n=n).toarray(), full)


def test_memory_follows_the_entries():
    wide = sp.csr_array(([2.0, 3.0], [5, 10**9 - 1], [0, 1, 2]), (2, 10**9))
    assert ew.SpgemmPlan(sp.eye_array(2), wide)._product.native.workspace_bytes() < 1 << 20
    assert ew.spgemm(sp.eye_array(2, format="csr"), wide).indices.tolist() == [5, 10**9 - 1]
    assert ew.spgemm(wide, wide, op_b="transpose").data.tolist() == [4, 9]
    identity = sp.eye_array(10**6, format="csr")
    assert ew.spgemm(identity, identity, top_n=10**6).nnz == 10**6


def test_a_plan_counts_a_result_that_cannot_be_made():
    column = sp.csr_array(np.ones((400_000, 1), np.complex128))
    assert ew.SpgemmPlan(column[:46341], column[:46341], op_b="transpose").nnz == 2_147_488_281
    with pytest.raises(MemoryError, match="160000000000 entries"):
        ew.spgemm(column, column, op_b="transpose")


def test_bad_input_is_named():
    good = sp.csr_array([[1.0, 0], [0, 0]])
    broken = good.copy()
    broken.indices[0] = 5
    with pytest.raises(IndexError, match="b's list of indices holds 5"):
        ew.spgemm(good, broken)
    with pytest.raises(ValueError, match=r"cannot multiply \[2, 2\] by \[1, 2\]"):
        ew.spgemm(good, good[:1])
    with pytest.raises(TypeError, match="b must be a 2-D sparse matrix"):
        ew.spgemm(good, np.eye(2))
    with pytest.raises(ValueError, match="a does not have the pattern"):
        ew.SpgemmPlan(good, good)(sp.csr_array([[0, 1.0], [0, 0]]), good)
    with pytest.raises(ValueError, match=r"values of b have shape \[2\]"):
        ew.SpgemmPlan(good, good).values(np.ones(1), np.ones(2))


@pytest.mark.parametrize("make", [sp.csr_array, sp.csr_matrix])
def test_the_result_is_a_whole_scipy_matrix(make):
    a, b = make([[1.0, 2.0]]), make([[0.0, 3.0, 0.0], [4.0, 5.0, 0.0]])
    first, second = ew.spgemm(a, b), ew.spgemm(b, b, op_a="transpose")
    first.check_format()
    assert (type(first), first.shape, second.shape) == (make, (1, 3), (3, 3))
    assert vars(make(first.toarray())).keys() <= vars(first).keys()
    assert_array_equal((first @ second).toarray(), a.toarray() @ b.toarray() @ (b.T @ b).toarray())
