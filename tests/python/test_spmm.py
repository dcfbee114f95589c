import pickle

import edgewise as ew
import numpy as np
import pytest
import reference
import scipy.sparse
from edgewise import _core
from edgewise._hetero import Structure
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

SHAPES = st.sampled_from(
    [((), ()), ((5,), ()), ((1,), (9,)), ((2, 8), (2, 1)), ((3, 1), (4,)), ((2, 3), (2, 3))]
)
REDUCES = st.sampled_from(["sum", "mean", "min", "max"])


def aligned(a, b):
    rank = max(a.ndim, b.ndim)
    return [t.reshape(len(t), *[1] * (rank - t.ndim), *t.shape[1:]) for t in (a, b)]


def nonzero(rng, *shape):
    return rng.choice([-4.0, -1, 1, 2], shape)


@given(
    reference.graphs(), reference.rngs, SHAPES, st.sampled_from(list(reference.COMBINES)), REDUCES
)
def test_spmm_matches_reference(graph, rng, shapes, combine, reduce):
    src, dst, _, num_src, num_dst, _ = graph
    g = ew.Graph(src, dst, num_src=num_src, num_dst=num_dst)
    x, e = nonzero(rng, num_src, *shapes[0]), nonzero(rng, len(src), *shapes[1])

    for operands, messages in [
        ((x, e), reference.COMBINES[combine](*aligned(x[src], e))),
        ((x, None), x[src]),
        ((None, e), e),
    ]:
        assert_allclose(
            ew.spmm(g, *operands, combine, reduce),
            reference.reduce_rows(messages, dst, num_dst, reduce),
        )


@given(
    reference.graphs(),
    reference.rngs,
    SHAPES,
    st.lists(st.sampled_from(["src", "dst", "edge"]), min_size=2, max_size=2),
)
def test_sddmm_matches_reference(graph, rng, shapes, targets):
    src, dst, _, num_src, num_dst, _ = graph
    g = ew.Graph(src, dst, num_src=num_src, num_dst=num_dst)
    ends = {"src": (num_src, src), "dst": (num_dst, dst), "edge": (len(src), slice(None))}
    operands = [nonzero(rng, ends[t][0], *shape) for t, shape in zip(targets, shapes, strict=True)]
    a, b = (operand[ends[t][1]] for t, operand in zip(targets, operands, strict=True))
    expected = {name: op(*aligned(a, b)) for name, op in reference.COMBINES.items()}
    expected |= {"copy_lhs": a, "copy_rhs": b}
    if shapes[0] == shapes[1]:
        expected["dot"] = (a * b).sum(-1, keepdims=True) if shapes[0] else a * b

    for combine, result in expected.items():
        assert_array_equal(ew.sddmm(g, *operands, combine, *targets), result, strict=True)


NODES = {"a": 4, "b": 1, "c": 6}
TYPES = [("a", "none", "c"), ("a", "x", "c"), ("b", "y", "c"), ("c", "z", "a"), ("c", "z", "c")]


def hetero(rng):
    counts = [0, *rng.integers(0, 30, 4)]
    lists = {
        t: (rng.integers(NODES[t[0]], size=n), rng.integers(NODES[t[2]], size=n))
        for t, n in zip(TYPES, counts, strict=True)
    }
    return ew.HeteroGraph(lists, NODES), lists


@given(reference.rngs, REDUCES)
def test_hetero_reductions_are_joint(rng, reduce):
    graph, lists = hetero(rng)
    x = {name: nonzero(rng, count, 3) for name, count in NODES.items()}
    logits = {
        t: nonzero(rng, len(lists[t][0]), 2)[:, :1]
        if t[1] == "x"
        else nonzero(rng, len(lists[t][0]), 1)
        for t in TYPES
    }

    got = ew.spmm(pickle.loads(pickle.dumps(graph)), x, logits, reduce=reduce)
    shares = ew.edge_softmax(graph, logits)

    assert set(got) == {"a", "c"}
    for name, result in got.items():
        own = [t for t in TYPES if t[2] == name]
        dst = np.concatenate([lists[t][1] for t in own])
        messages = np.concatenate([x[t[0]][lists[t][0]] * logits[t] for t in own])
        assert_allclose(result, reference.reduce_rows(messages, dst, NODES[name], reduce))
        powers = np.exp(np.concatenate([logits[t] for t in own]))
        totals = reference.reduce_rows(powers, dst, NODES[name], "sum")
        assert_allclose(np.concatenate([shares[t] for t in own]), powers / totals[dst])


@given(reference.rngs)
def test_hetero_types_may_differ_in_width_or_stay_out(rng):
    graph, lists = hetero(rng)
    x = {"a": nonzero(rng, 4, 2), "c": nonzero(rng, 6, 1)}

    got = ew.sddmm(graph, x, x, "add")

    assert set(got) == {t for t in TYPES if t[0] != "b"}
    for t, result in got.items():
        assert_array_equal(result, x[t[0]][lists[t][0]] + x[t[2]][lists[t][1]], strict=True)


def test_one_kernel_call_serves_every_type(monkeypatch):
    graph = ew.HeteroGraph({("n", str(k), "n"): ([k], [0]) for k in range(50)})
    calls = []
    monkeypatch.setattr(ew._messages.Propagate, "kernel", staticmethod(lambda *a: calls.append(a)))
    ew.spmm(graph, {"n": np.ones(50)}, {str(k): np.ones(1) for k in range(50)})
    assert len(calls) == 1


@pytest.mark.parametrize("layout", ["csr", "csc", "coo"])
def test_a_graph_from_a_matrix_multiplies_like_it(layout):
    matrix = scipy.sparse.random(5, 7, 0.4, layout, random_state=0)
    x = np.arange(14.0).reshape(7, 2)
    assert_allclose(ew.spmm(ew.Graph.from_matrix(matrix), x, matrix.data), matrix @ x)
    assert_allclose(
        ew.spmm(ew.Graph.from_matrix(matrix, rows="src"), x[:5], matrix.data), matrix.T @ x[:5]
    )


def test_csr_edge_ids_and_edge_index_give_the_same_graph():
    from_csr = ew.Graph.from_csr([0, 2, 3], [1, 0, 1], edge_ids=[2, 0, 1], rows="src")
    assert_array_equal(from_csr.edges(), ew.Graph.from_edge_index([[0, 1, 0], [0, 1, 1]]).edges())


H = ew.HeteroGraph({("a", "r", "b"): ([0], [1]), ("b", "r", "b"): ([1], [1])})


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda: ew.Graph.from_csr([0, 2], [0, 0], edge_ids=[1, 1]), ValueError, "each number"),
        (lambda: ew.Graph.from_csr([0, 3], [0, 0]), ValueError, "offsets ends at 3"),
        (
            lambda: ew.HeteroGraph({("a", "r", "a"): ([0], [2])}, {"a": 2}),
            IndexError,
            "'r'.*dst holds 2",
        ),
        (
            lambda: ew.spmm(H, {"a": np.ones(1), "b": np.ones(1)}),
            ValueError,
            r"x\['b'\] has shape \[1\], but must have 2 rows",
        ),
        (
            lambda: ew.spmm(H, {"a": np.ones((1, 2)), "b": np.ones((2, 3))}),
            ValueError,
            "meet at 'b'",
        ),
        (lambda: ew.spmm(H, {"q": np.ones(1)}), KeyError, "'q'"),
        (lambda: ew.edge_softmax(H, {"r": np.ones(1)}), KeyError, "not one edge type"),
        (
            lambda: ew.edge_softmax(ew.Graph([0, 0], [0, 0]), np.ones(1)),
            ValueError,
            "logits has 1 rows",
        ),
        (
            lambda: ew.sddmm(ew.Graph([0], [0]), np.ones((1, 3)), np.ones((1, 1))),
            ValueError,
            "equal last axes",
        ),
        (
            lambda: ew.spmm(ew.Graph([0], [0]), np.ones((1, 2, 4)), np.ones((1, 2))),
            ValueError,
            "broadcast",
        ),
    ],
)
def test_bad_input_is_named(call, error, message):
    with pytest.raises(error, match=message):
        call()


def test_borrowed_edges_too_many_for_the_cache_are_sorted_once(monkeypatch):
    monkeypatch.setattr(_core, "MOST_CACHED_EDGES", 2)
    src, dst = np.array([0, 1, 2]), np.array([1, 1, 0])
    structure = Structure({("n", "to", "n"): (src, dst)}, {"n": 3}, owns=False)

    def native():
        ew.clear_cache()
        return structure.flat(structure.edge_types).plan.native

    first = native()
    assert first is not None
    assert native() is first
    dst[0] = 2
    assert native() is not first
