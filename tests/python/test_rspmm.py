import multiprocessing
import pickle
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import edgewise as ew
import numpy as np
import pytest
import reference
from hypothesis import given
from hypothesis import strategies as st
from reference import small_values


@given(
    reference.graphs(),
    reference.rngs,
    st.sampled_from([(), (0,), (1,), (5,), (70,), (2, 9)]),
    st.sampled_from([np.float16, np.float32, np.float64]),
    st.sampled_from(["mul", "add"]),
    st.sampled_from(["sum", "mean", "min", "max"]),
    st.booleans(),
    st.sampled_from([None, -np.inf]),
)
def test_matches_reference(graph, rng, features, dtype, combine, reduce, weighted, fill):
    src, dst, types, num_src, num_dst, num_types = graph
    relation = small_values(rng, (num_types, *features), dtype)
    x = np.asfortranarray(small_values(rng, (num_src, *features), dtype))[::-1]
    weight = small_values(rng, len(src), dtype) if weighted else None
    g = ew.Graph(src, dst, edge_type=types, num_src=num_src, num_dst=num_dst)

    got = ew.rspmm(g, relation, x, weight, combine, reduce, fill=fill)

    expected = reference.rspmm(src, dst, types, num_dst, relation, x, weight, combine, reduce, fill)
    assert got.dtype == dtype
    np.testing.assert_array_equal(got, expected.astype(dtype))


def into_one_node(values, dtype=np.float32, reduce="sum"):
    count = len(values)
    g = ew.Graph(np.arange(count), np.zeros(count, int), None, np.zeros(count, int), num_dst=2)
    return ew.rspmm(g, np.ones(1, dtype), np.array(values, dtype), reduce=reduce).tolist()


def test_hard_values():
    assert into_one_node([1] * 3000, np.float16) == [3000, 0]
    assert into_one_node([60000, 60000], np.float16, "mean") == [60000, 0]
    assert into_one_node([-6, -2], reduce="max") == [-2, 0]
    assert into_one_node([-np.inf], reduce="max") == [-np.inf, 0]
    for reduce in ("sum", "mean", "min", "max"):
        assert np.isnan(into_one_node([1, np.nan, 2], reduce=reduce)[0])


def test_unusual_arrays_are_read_by_value():
    g = ew.Graph(np.array([0, 1], ">i8"), [1, 1], 2, [0, 0])
    misaligned = np.zeros(17, np.uint8)[1:].view(np.float64)
    misaligned[:] = [3, 4]
    for x in (misaligned, np.array([3, 4], ">f8"), [3.0, 4.0]):
        assert ew.rspmm(g, np.array([2.0]), x).tolist() == [0, 14]
    with pytest.raises(TypeError, match="x is a MaskedArray"):
        ew.rspmm(g, np.array([2.0]), np.ma.array([3.0, 4.0], mask=[0, 1]))


@pytest.mark.parametrize(
    ("arguments", "error", "message"),
    [
        (([0], [2], 2), IndexError, r"Graph: dst holds 2, outside the range \[0, 2\)"),
        (([-1], [0], 2), IndexError, "src holds -1"),
        (([0], [0], 2, [-3]), IndexError, "edge_type holds -3"),
        (([0, 1], [0], 2), ValueError, "src lists 2 edges, but dst lists 1"),
        (([0.0], [0], 2), TypeError, "src must be int32 or int64, but is float64"),
        (([[0]], [0], 2), ValueError, "src must be 1-dimensional"),
        (([0], [0], -1), ValueError, "must not be negative"),
        (([0], [0], 2**40), ValueError, "the limit is 2147483646"),
    ],
)
def test_graph_names_bad_input(arguments, error, message):
    with pytest.raises(error, match=message):
        ew.Graph(*arguments)


@pytest.mark.parametrize(
    ("change", "error", "message"),
    [
        ({"x": np.ones((3, 4))}, ValueError, "rspmm: x has 3 rows, but the graph has 2 source"),
        (
            {"relation": np.ones((1, 4))},
            ValueError,
            "relation has 1 rows, but the graph has 2 edge",
        ),
        ({"relation": np.ones((2, 1))}, ValueError, r"relation has shape \[2, 1\]"),
        ({"edge_weight": np.ones(3)}, ValueError, "edge_weight has 3 rows"),
        ({"edge_weight": np.ones(2, np.float32)}, TypeError, "edge_weight is float32, but x is"),
        ({"x": np.ones((2, 4), complex)}, TypeError, "x has unsupported dtype complex128"),
        ({"x": np.ones((2, 4), int), "relation": np.ones((2, 4), int)}, TypeError, "floating"),
        ({"reduce": "add"}, ValueError, "reduce is 'add', but must be one of sum"),
        ({"graph": ew.Graph([0], [1])}, ValueError, "needs a graph with edge types"),
        ({"graph": None}, TypeError, "graph must be a Graph"),
    ],
)
def test_rspmm_names_bad_input(change, error, message):
    good = {
        "graph": ew.Graph([0, 1], [1, 0], 2, [0, 1]),
        "relation": np.ones((2, 4)),
        "x": np.ones((2, 4)),
    }
    with pytest.raises(error, match=message):
        ew.rspmm(**good | change)


def test_graph_owns_its_indices_and_pickles():
    src = np.array([0, 1])
    g = ew.Graph(src, [2, 2], None, [0, 0], num_src=2, num_dst=4, num_types=3)
    src[:] = 10**9
    g.edges()[0][:] = 10**9

    for graph in (g, pickle.loads(pickle.dumps(g))):
        assert (graph.num_src, graph.num_dst, graph.num_types, graph.num_edges) == (2, 4, 3, 2)
        assert ew.rspmm(graph, np.ones(3), np.array([1.0, 2.0])).tolist() == [0, 0, 3, 0]


def large_sum(graph=None):
    edges = np.arange(10**6)
    graph = graph or ew.Graph(edges % 1000, edges % 7, 1000, edges % 3)
    return ew.rspmm(graph, np.ones((3, 8), np.float32), np.ones((1000, 8), np.float32)).sum()


@pytest.mark.filterwarnings("ignore:.*fork")
def test_a_forked_child_does_not_hang():
    assert large_sum() == 8e6
    with multiprocessing.get_context("fork").Pool(1) as pool:
        assert pool.apply_async(large_sum).get(timeout=60) == 8e6


def test_threads_share_a_graph_that_is_not_yet_sorted():
    edges = np.arange(10**6)
    graph = ew.Graph(edges % 1000, edges % 7, 1000, edges % 3)
    with ThreadPoolExecutor(6) as pool:
        assert list(pool.map(large_sum, [graph] * 12)) == [8e6] * 12


def test_importing_loads_neither_torch_nor_scipy():
    code = "import sys, edgewise; print('torch' in sys.modules, 'scipy' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "False False\n"
