"""The drop-in gives DGL's results, and the right ones where DGL does not."""

from math import inf

import edgewise as ew
import pytest
import torch
from edgewise.compat import dgl as ops
from torch.testing import assert_close


@pytest.fixture
def on(device):
    def make(values, needs_gradient=False):
        return torch.tensor(values, device=device, requires_grad=needs_gradient)

    return make


def gradients(out, *inputs):
    return [g.tolist() for g in torch.autograd.grad(out.sum(), inputs)]


def test_all_64_functions_are_there():
    assert len({getattr(ops, name) for name in ops.__all__}) == 64


def test_gradients_by_target_name(on):
    x, y = on([1.0, 2, 3], True), on([1.0, 2, 3], True)
    out = ops.gsddmm(ew.Graph(on([2, 1, 0]), on([1, 1, 2])), "mul", x, y, "src", "dst")
    assert gradients(out, x, y) == [[3, 2, 2], [0, 5, 1]]


def test_empty_rows_are_infinite_and_pass_no_gradient(on):
    x = on([1.0, 2, 3], True)
    out = ops.copy_u_max(ew.Graph(on([1]), on([2]), 3), x)
    assert out.tolist() == [-inf, -inf, 2]
    assert gradients(out, x) == [[0, 1, 0]]

    none, e = on([0])[:0], on([], True)
    out = ops.copy_e_max(ew.Graph(none, none, 2), e)
    assert (out.tolist(), gradients(out, e)) == ([0, 0], [[]])


def test_precision(on):
    graph = ew.Graph(on([0, 1]), on([0, 1]))
    assert ops.u_div_v(graph, on([41.0, 1e-40]), on([41.0, 1e-40])).tolist() == [1, 1]
    hub = ew.Graph(on([0] * 1000), on([0] * 1000))
    assert_close(
        ops.edge_softmax(hub, on([0.0] * 1000).bfloat16()).float().sum().item(),
        1.0,
        atol=4e-3,
        rtol=0,
    )


def test_softmax_of_some_edges_and_of_segments(on):
    graph = ew.Graph(on([0, 1, 2]), on([0, 0, 0]))
    assert ops.edge_softmax(graph, on([1.0, 1]), on([2, 0])).tolist() == [0.5, 0.5]
    assert ops.edge_softmax(graph, on([1.0, 2, 3]), norm_by="src").tolist() == [1, 1, 1]
    assert ops.segment_softmax(on([2, 0, 1]), on([1.0, 1, 5])).tolist() == [0.5, 0.5, 1]
    assert ops.segment_reduce(on([2, 0, 1]), on([1.0, 2, inf]), "max").tolist() == [2, 0, inf]
    with pytest.raises(IndexError, match="seglen ends at 4, but there are 3"):
        ops.segment_reduce(torch.tensor([2, 2]), torch.ones(3))


def test_several_edge_types_of_which_the_first_is_empty(on):
    edges = {
        ("a", "none", "c"): ([], []),
        ("a", "x", "c"): (on([0]), on([0])),
        ("b", "y", "c"): (on([0]), on([0])),
    }
    graph = ew.HeteroGraph(edges, {"a": 1, "b": 1, "c": 1})
    a, b, c = on([[3.0, 4]], True), on([[5.0, 1]], True), on([[50.0]])
    weights = [on([]), on([2.0], True), on([2.0], True)]

    sums = ops.u_add_v(graph, (a, b, None), (None, None, c))
    means = ops.copy_u_mean(graph, (a, b, None))
    most = ops.u_mul_e_max(graph, (a, b, None), weights)[2]

    assert [t.tolist() for t in sums] == [[], [[53, 54]], [[55, 51]]]
    assert [t.tolist() for t in means] == [[], [], [[4, 2.5]]]
    assert gradients(most, a, b, *weights[1:]) == [[[0, 2]], [[2, 0]], [4], [5]]


def test_typed_products(on, device):
    a, b = on([[1.0], [9], [2], [9]])[::2], on([[[3.0]], [[7]], [[4]]], True)
    assert ops.gather_mm(a, b, idx_b=on([0, 2])).tolist() == [[3], [8]]
    assert gradients(ops.segment_mm(a, b, torch.tensor([1, 0, 1])), b) == [[[[1]], [[0]], [[2]]]]
    with torch.autocast(device, torch.bfloat16):
        assert ops.segment_mm(a, b, [1, 0, 1]).dtype == torch.bfloat16


def test_a_large_bfloat16_product_is_right_whichever_matmul_runs_it(device):
    a, b, bias = (
        torch.randint(2, shape, device=device).bfloat16()
        for shape in [(4200, 128), (2, 128, 1024), (2, 1024)]
    )
    expected = torch.cat(
        [a[:200].float() @ b[0].float() + bias[0], a[200:].float() @ b[1].float() + bias[1]]
    )
    assert_close(ew.segment_mm(a, b, [200, 4000], bias=bias).float(), expected, rtol=0, atol=0)
