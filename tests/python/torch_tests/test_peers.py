"""Random comparisons with the real packages. Each runs only in an environment that has its peer."""

import itertools
import subprocess
import sys

import edgewise as ew
import edgewise.nn
import pytest
import torch
from edgewise.compat import dgl as our_dgl
from edgewise.compat import torch_scatter as our_scatter
from torch.testing import assert_close


def outcome(function, *inputs):
    """The results, and the gradients of the first by the floating-point inputs."""
    inputs = [t.clone().requires_grad_(t.is_floating_point()) for t in inputs]
    out = function(*inputs)
    results = (
        list(out.values())
        if isinstance(out, dict)
        else list(out)
        if isinstance(out, tuple)
        else [out]
    )
    wanted = [t for t in inputs if t.requires_grad]
    loss = sum(r.nan_to_num(0, 0, 0).sin().sum() for r in results if r.requires_grad)
    return results, torch.autograd.grad(loss, wanted, materialize_grads=True) if wanted else ()


@pytest.mark.parametrize("name", [n for n in our_scatter.__all__ if n != "utils"])
def test_torch_scatter(name):
    theirs = getattr(pytest.importorskip("torch_scatter"), name)
    torch.manual_seed(0)
    is_composite = name.endswith(("softmax", "logsumexp", "std"))
    for round_ in range(60):
        shape = torch.randint(1, 6, (1 + round_ % 3,)).tolist()
        dim = int(torch.randint(len(shape), ()))
        src = (
            torch.randn(shape).double()
            if is_composite or round_ % 4
            else torch.randint(-9, 9, shape)
        )
        items, size = (7, shape[dim]) if name.startswith("gather") else (shape[dim], 4)
        if name.startswith("scatter"):
            index = torch.randint(size, [items] if round_ % 2 else shape[: dim + 1 + round_ % 5])
        else:
            index = torch.randint(size, [*shape[:dim], items]).sort().values
        if name.endswith("csr"):
            index = torch.searchsorted(
                index, torch.arange(size + 1).expand(*shape[:dim], -1).contiguous()
            )
        options = {"dim": dim} if name.startswith("scatter") else {}
        # The original starts segment_coo from the wrong cell of `out`, and clears logsumexp's.
        if round_ % 7 == 3 and name.startswith("scatter") and not is_composite:
            src = src.detach()
            out = (torch.randn(*shape[:dim], size, *shape[dim + 1 :]) * 4).to(src.dtype)
            assert_close(
                *[
                    f(src, index, out=out.clone(), **options)
                    for f in (getattr(our_scatter, name), theirs)
                ]
            )
            continue
        got, expected = (
            outcome(lambda s, f=f, i=index, o=options: f(s, i, **o), src)
            for f in (getattr(our_scatter, name), theirs)
        )
        if name == "scatter_std":  # The original's gradient is NaN in a group of one.
            expected = expected[0], [g.nan_to_num() for g in expected[1]]
        assert_close(got, expected, rtol=1e-4, atol=1e-5)


def test_torch_sparse_and_pyg_use_the_drop_in(tmp_path):
    pytest.importorskip("torch_sparse")
    (tmp_path / "main.py").write_text(
        "import torch, torch_scatter, torch_sparse, torch_geometric as pyg\n"
        "assert 'edgewise' in torch_scatter.__file__ and pyg.typing.WITH_TORCH_SCATTER\n"
        "m = torch_sparse.SparseTensor.from_dense(torch.tensor([[1.0, 2], [0, 4]]))\n"
        "assert m.sum(0).tolist() == [1, 6] and m.max(1).tolist() == [2, 4]\n"
        "assert pyg.utils.segment(torch.ones(3), torch.tensor([0, 2, 3])).tolist() == [2, 1]\n"
        "assert 'edgewise' in pyg.nn.aggr.base.scatter.__module__\n"
        "x, edges = torch.ones(2, 2), torch.tensor([[0], [1]])\n"
        "layer = pyg.nn.GCNConv(2, 2)\n"
        "assert torch.jit.script(layer)(x, edges).allclose(layer(x, edges))\n"
        "assert not any('torch_scatter/_' in line for line in open('/proc/self/maps'))\n"
    )
    subprocess.run([sys.executable, "-m", "edgewise", "run", tmp_path / "main.py"], check=True)


@pytest.mark.parametrize(
    ("name", "arguments", "options"),
    [
        ("GATConv", (4, 3), {"heads": 2}),
        ("GATConv", (4, 3), {"heads": 2, "concat": False, "edge_dim": 4, "residual": True}),
        ("GATConv", ((4, 4), 3), {"add_self_loops": False, "bias": False}),
        ("RGCNConv", (4, 6, 3), {}),
        ("RGCNConv", (4, 6, 3), {"num_bases": 2, "aggr": "add"}),
        ("RGCNConv", (4, 6, 3), {"num_blocks": 2}),
    ],
)
def test_layers_load_pygs_state(name, arguments, options):
    pyg = pytest.importorskip("torch_geometric")
    pyg.backend.use_segment_matmul = False
    theirs, ours = (getattr(m, name)(*arguments, **options).double() for m in (pyg.nn, edgewise.nn))
    ours.load_state_dict(theirs.state_dict())
    edges = torch.randint(8, (2, 40))
    extra = (
        torch.randint(3, (40,))
        if name == "RGCNConv"
        else torch.randn(40, 4).double()
        if "edge_dim" in options
        else None
    )
    x = torch.randn(9, 4).double()
    assert_close(*[outcome(lambda x, f=f: f(x, edges, extra), x) for f in (ours, theirs)])
    for layer in (ours, theirs):
        layer(x, edges, extra).sin().sum().backward()
    assert_close(
        *[{name: p.grad for name, p in layer.named_parameters()} for layer in (ours, theirs)]
    )


@pytest.mark.parametrize(
    "name",
    [n for n in our_dgl.__all__ if n[:2] in ("u_", "v_", "e_", "co", "ed") and n != "copy_e"],
)
def test_dgl(name):
    dgl = pytest.importorskip("dgl")
    torch.manual_seed(0)
    targets = [part for part in name.split("_") if part in "uve"] or ["e"]
    shapes = [[(), ()], [(3,), (3,)], [(2, 4), (1, 4)]] + [[(2, 4), (2, 1)], [(5,), ()]] * (
        "dot" not in name
    )
    for features, dtype in itertools.product(shapes, (torch.int32, torch.int64)):
        # Every node receives, since the original sends an empty max's gradient to node 0.
        src, dst = torch.randint(5, (30,), dtype=dtype), torch.randperm(30, dtype=dtype) % 7
        graph = dgl.heterograph({("a", "r", "b"): (src, dst)}, {"a": 5, "b": 7})
        inputs = [
            torch.rand({"u": 5, "v": 7, "e": 30}[t], *own).double() + 0.5
            for t, own in zip(targets, features, strict=False)
        ]
        assert_close(
            *[
                outcome(lambda *x, m=m, g=graph: getattr(m, name)(g, *x), *inputs)
                for m in (our_dgl, dgl.ops)
            ]
        )


def test_dgl_with_several_edge_types():
    dgl = pytest.importorskip("dgl")
    keys = [("a", "r", "b"), ("a", "s", "a"), ("b", "t", "b")]
    graph = dgl.heterograph(
        {key: (torch.randint(4, (9,)), torch.randperm(9) % 4) for key in keys}, {"a": 4, "b": 4}
    )
    nodes, edges = torch.randn(2, 4, 3).double(), torch.randn(3, 9, 3).double()
    for function, inputs in [
        (lambda m, *x: m.u_dot_v(graph, x, x), nodes),
        (lambda m, *x: m.u_mul_e_sum(graph, x[:2], x[2:]), [*nodes, *edges]),
        (lambda m, *x: m.copy_e_max(graph, x), edges),
        (lambda m, *x: m.edge_softmax(graph, dict(zip("rst", x, strict=True))), edges),
    ]:
        assert_close(
            *[outcome(lambda *x, m=m, f=function: f(m, *x), *inputs) for m in (our_dgl, dgl.ops)]
        )
    assert ew.HeteroGraph.from_dgl(graph).num_edges == dict.fromkeys(keys, 9)
    assert ew.Graph.from_dgl(graph["r"]).num_edges == 9
