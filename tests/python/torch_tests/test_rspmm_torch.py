import pickle

import edgewise as ew
import pytest
import torch
from edgewise.compat import ultra
from torch.testing import assert_close


def problem(device, dtype=torch.float64, features=(3,), edges=14):
    torch.manual_seed(0)
    lists = [torch.randint(size, (edges,)).to(device) for size in (4, 5, 3)]
    graph = ew.Graph(*lists[:2], None, lists[2], num_src=4, num_dst=6)
    shapes = [(5, *features), (4, *features), (edges,)]
    return graph, [torch.randn(shape).to(device, dtype).requires_grad_() for shape in shapes]


def with_torch(graph, relation, x, weight, combine, reduce):
    src, dst, types = graph.edges()
    messages = weight[:, None] * getattr(torch, combine)(relation[types], x[src])
    index = dst[:, None].expand_as(messages)
    reduce = {"min": "amin", "max": "amax"}.get(reduce, reduce)
    return x.new_zeros(graph.num_dst, x.shape[1]).scatter_reduce(
        0, index, messages, reduce, include_self=False
    )


@pytest.mark.parametrize("combine", ["mul", "add"])
@pytest.mark.parametrize("reduce", ["sum", "mean", "min", "max"])
class TestEveryOperator:
    @pytest.mark.parametrize("features", [(), (3,), (2, 2)])
    def test_first_and_second_derivatives(self, device, combine, reduce, features):
        graph, inputs = problem(device, features=features)

        def run(*inputs):
            return ew.rspmm(graph, *inputs, combine, reduce)

        assert torch.autograd.gradcheck(run, inputs, check_forward_ad=True)
        assert torch.autograd.gradgradcheck(run, inputs, check_fwd_over_rev=True, fast_mode=True)

    @pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16, torch.float32])
    def test_values_and_gradients_round_once(self, device, combine, reduce, dtype):
        graph, inputs = problem(device, dtype, (40,), edges=12)
        exact = [t.detach().double().requires_grad_() for t in inputs]

        got = ew.rspmm(graph, *inputs, combine, reduce)

        expected = with_torch(graph, *exact, combine, reduce)
        assert_close(got, expected.to(dtype))
        for mine, theirs in zip(
            torch.autograd.grad(got.sum(), inputs),
            torch.autograd.grad(expected.sum(), exact),
            strict=True,
        ):
            assert_close(mine.double(), theirs, rtol=0.02, atol=0.05)

    def test_ultra_drop_in(self, device, combine, reduce):
        if reduce == "mean":
            pytest.skip("ULTRA has no mean")
        torch.manual_seed(1)
        edge_index = torch.randint(5, (2, 30), device=device)
        types = torch.arange(30, device=device) % 7
        graph = ew.Graph(edge_index[1], edge_index[0], 5, types)
        relation, x, weight = (
            torch.randn(s, device=device, dtype=torch.float64, requires_grad=True)
            for s in [(7, 2), (5, 2), 30]
        )
        name = "add" if reduce == "sum" else reduce
        function = getattr(ultra, f"RSPMM{name.title()}{combine.title()}Function")

        def run(weight, relation, x):
            return ultra.generalized_rspmm(
                edge_index, types, weight, relation, x, name.upper(), combine
            )

        assert_close(
            run(weight, relation, x), with_torch(graph, relation, x, weight, combine, reduce)
        )
        assert_close(
            function.apply(edge_index, types, weight, relation, x), run(weight, relation, x)
        )
        assert torch.autograd.gradcheck(run, (weight, relation, x), check_forward_ad=True)
        assert torch.autograd.gradgradcheck(run, (weight, relation, x), fast_mode=True)


@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16])
@pytest.mark.parametrize("width", [1, 64])
def test_ties_go_to_the_first_edge_but_to_all_in_ultra(device, dtype, width):
    edge_index = torch.tensor([[0, 0], [1, 2]], device=device)
    types = torch.zeros(2, dtype=torch.long, device=device)
    relation = torch.full((1, width), 1.1, device=device, dtype=dtype)
    x = torch.full((3, width), 0.7, device=device, dtype=dtype, requires_grad=True)

    ours = ew.rspmm(ew.Graph(edge_index[1], edge_index[0], 3, types), relation, x, reduce="max")
    theirs = ultra.generalized_rspmm(edge_index, types, x.new_ones(2), relation, x, "max")

    assert (torch.autograd.grad(ours.sum(), x)[0] != 0).all(1).tolist() == [False, True, False]
    assert (torch.autograd.grad(theirs.sum(), x)[0] != 0).all(1).tolist() == [False, True, True]
    assert (theirs[1:] == torch.finfo(dtype).min).all()


def ultra_call(edge_index, edge_type, x, reduce="add"):
    edge_index, edge_type = torch.as_tensor(edge_index), torch.as_tensor(edge_type)
    weight = torch.ones(len(edge_type))
    return (
        ultra.generalized_rspmm(
            edge_index, edge_type, weight, torch.ones(1, 1), torch.tensor(x)[:, None], reduce
        )
        .ravel()
        .tolist()
    )


def test_ultra_drop_in_is_right_where_the_original_is_not():
    none = torch.empty(2, 0, dtype=torch.long)
    assert ultra_call(none, none[0], [1.0, 2.0]) == [0, 0]
    assert ultra_call([[1, 0], [0, 1]], [0, 0], [1.0, 10.0]) == [10, 1]
    assert ultra_call([[0], [0]], [0], [-torch.inf], "max") == [-torch.inf]
    for edge_index, edge_type, message in [
        ([[0], [2]], [0], r"edge_index\[1\] holds 2"),
        ([[0], [10**10]], [0], "holds 10000000000"),
        ([[0], [1]], [1], "edge_type holds 1"),
    ]:
        with pytest.raises(IndexError, match=message):
            ultra_call(edge_index, edge_type, [1.0, 2.0])
    with pytest.raises(ValueError, match="edge_index has shape"):
        ultra_call([[0], [1]], [0, 0], [1.0, 2.0])
    with pytest.raises(ValueError, match="sum must be add, min or max"):
        ultra_call([[0], [1]], [0], [1.0, 2.0], "sum")


def test_a_reused_plan_follows_changes_that_pytorch_does_not_see():
    edge_index = torch.tensor([[0], [1]])
    assert ultra_call(edge_index, [0], [1.0, 10.0]) == [10, 0]
    edge_index.numpy()[:] = [[1], [0]]
    assert ultra_call(edge_index, [0], [1.0, 10.0]) == [0, 1]


def test_only_the_gradients_asked_for_are_computed(device, monkeypatch):
    graph, (relation, x, weight) = problem(device)
    out = ew.rspmm(graph, relation.detach(), x, weight.detach())
    launched, propagate = [], ew._core.propagate
    monkeypatch.setattr(
        ew._messages.Propagate,
        "kernel",
        staticmethod(lambda *a: (launched.append(a[1].to), propagate(*a))),
    )

    out.sum().backward(retain_graph=True)
    once = x.grad.clone()
    out.sum().backward()

    assert launched == ["src", "src"]
    assert_close(x.grad, 2 * once)


def test_results_have_the_same_bits_for_any_thread_count(device):
    edges = torch.arange(100_000, device=device)
    graph = ew.Graph(edges % 4, edges * 0, 4, edges % 2)
    x = torch.tensor([1e8, 1, -1e8, 1], device=device)[:, None].repeat(1, 8).requires_grad_()
    relation = torch.rand(2, 8, device=device, requires_grad=True)
    before, results = torch.get_num_threads(), []
    for threads in (1, 2, 7):
        torch.set_num_threads(threads)
        out = ew.rspmm(graph, relation, x)
        results.append([out, *torch.autograd.grad(out.square().sum(), (relation, x))])
    torch.set_num_threads(before)
    for result in results[1:]:
        assert_close(result, results[0], rtol=0, atol=0)


def test_graphs_move_and_pickle(device):
    graph, inputs = problem(device)
    expected = ew.rspmm(graph, *inputs)
    from_numpy = ew.Graph(
        *(a.cpu().numpy() for a in graph.edges()[:2]),
        None,
        graph.edges()[2].tolist(),
        num_src=4,
        num_dst=6,
    )
    for copy in (
        from_numpy.to(device),
        pickle.loads(pickle.dumps(graph)),
        graph.to("cpu").to(device),
    ):
        assert_close(ew.rspmm(copy, *inputs), expected)


def test_wrong_kinds_of_tensor_are_named():
    graph, (relation, x, _) = problem("cpu")
    with pytest.raises(TypeError, match="relation is a ndarray"):
        ew.rspmm(graph, relation.detach().numpy(), x)
    with pytest.raises(TypeError, match=r"x has unsupported dtype complex128"):
        ew.rspmm(graph, relation, x.detach().to(torch.complex128))
    with pytest.raises(TypeError, match="x must be a dense tensor"):
        ew.rspmm(graph, relation, x.detach().to_sparse())
    with pytest.raises(ValueError, match="meta"):
        ew.rspmm(graph, relation.to("meta"), x)
