import doctest

import edgewise as ew
import edgewise.nn
import pytest
import torch
from edgewise.nn import GATConv, RelationalConv, RGCNConv
from torch.nn import functional
from torch.testing import assert_close

NODES, TYPES = 9, 3


@pytest.fixture
def edges(device):
    """The last node receives nothing, and node 0 more than a block of edges."""
    torch.manual_seed(0)
    src, dst, types = (
        torch.randint(size, (700,), device=device) for size in (NODES, NODES - 1, TYPES)
    )
    return src, dst * (torch.arange(700, device=device) < 30), types


def assert_alike(got, expected, inputs, tolerance):
    assert_close(got, expected, rtol=tolerance, atol=tolerance)
    upstream = torch.randn_like(got)
    gradients = [
        torch.autograd.grad(out, inputs, upstream, create_graph=True) for out in (got, expected)
    ]
    assert_close(*gradients, rtol=tolerance, atol=tolerance)
    return gradients


def relational_reference(layer, edges, x, boundary, relation):
    src, dst, types = edges
    messages = getattr(torch, layer.combine)(x[src], relation[types, None])
    own = [torch.cat([messages[dst == node], boundary[node, None]]) for node in range(NODES)]

    def over_nodes(reduce):
        return torch.stack([reduce(rows, 0) for rows in own])

    if layer.aggregate == "pna":
        deviation = over_nodes(lambda rows, dim: rows.var(dim, correction=0)).clamp(min=1e-6).sqrt()
        features = torch.stack(
            [*map(over_nodes, (torch.mean, torch.amax, torch.amin)), deviation], -1
        )
        scale = x.new_tensor([len(rows) for rows in own]).log().view(-1, 1, 1, 1)
        scale = scale / scale.mean()
        aggregate = torch.stack(
            [features, features * scale, features / scale.clamp(min=0.01)], -1
        ).flatten(2)
    else:
        aggregate = over_nodes(
            {"sum": torch.sum, "mean": torch.mean, "max": torch.amax}[layer.aggregate]
        )
    return layer.layer_norm(layer.linear(torch.cat([x, aggregate], -1))).relu() + x


@pytest.mark.parametrize("channels", [5, 40])
@pytest.mark.parametrize("message", ["distmult", "transe"])
@pytest.mark.parametrize("aggregate", ["sum", "mean", "max", "pna"])
def test_relational_conv(device, edges, channels, message, aggregate):
    graph = ew.Graph(*edges[:2], NODES, edges[2])
    layer = RelationalConv(channels, message, aggregate).to(device)
    for parameter in layer.layer_norm.parameters():
        torch.nn.init.normal_(parameter)
    shapes = [(NODES, 2, channels), (NODES, 2, channels), (TYPES, channels)]
    inputs = [torch.randn(shape, device=device, requires_grad=True) for shape in shapes]
    expected = relational_reference(layer, edges, *inputs)

    with torch.inference_mode():
        assert_close(layer(graph, *inputs), expected, rtol=2e-3, atol=2e-3)
    assert_alike(layer(graph, *inputs), expected, [*inputs, *layer.parameters()], 5e-3)


def test_relational_conv_has_second_derivatives_when_x_is_the_boundary(device, edges):
    graph, layer = ew.Graph(*edges[:2], NODES, edges[2]), RelationalConv(4).to(device)
    x, relation = (
        torch.randn(s, device=device, requires_grad=True) for s in [(NODES, 1, 4), (TYPES, 4)]
    )
    outputs = layer(graph, x, x, relation), relational_reference(layer, edges, x, x, relation)
    gradients = assert_alike(*outputs, [x, relation], 1e-3)
    assert_close(
        *[torch.autograd.grad(g[0].square().sum(), relation) for g in gradients],
        rtol=1e-2,
        atol=1e-2,
    )


def test_relational_conv_skips_zero_rows_without_changing_the_result(device, edges):
    graph, layer = (
        ew.Graph(*edges[:2], NODES, edges[2]),
        RelationalConv(4).to(device).requires_grad_(False),
    )
    nonzero, relation = torch.tensor([2, 5], device=device), torch.randn(TYPES, 4, device=device)
    x = torch.zeros(NODES, 4, device=device).index_fill_(0, nonzero, 1.5)
    assert_close(layer(graph, x, x, relation, nonzero), layer(graph, x, x, relation))


@pytest.mark.parametrize(
    "options", [{}, {"aggr": "sum", "num_bases": 2}, {"num_blocks": 2, "root_weight": False}]
)
def test_rgcn_conv(device, edges, options):
    layer = RGCNConv(4, 6, TYPES, **options).to(device, torch.float64)
    x = torch.randn(NODES, 4, dtype=torch.float64, device=device, requires_grad=True)
    src, dst, types = edges
    expected = layer.bias + (0 if layer.root is None else x @ layer.root)
    for kind in range(TYPES):
        matrix = (
            layer.weight[kind]
            if layer.comp is None
            else torch.tensordot(layer.comp[kind], layer.weight, 1)
        )
        matrix = torch.block_diag(*matrix) if matrix.ndim == 3 else matrix
        counts = x.new_zeros(NODES, NODES).index_put_(
            (dst, src), (types == kind).double(), accumulate=True
        )
        counts = counts if "aggr" in options else counts / counts.sum(1, keepdim=True).clamp(min=1)
        expected = expected + counts @ x @ matrix

    assert_alike(layer(x, torch.stack([src, dst]), types), expected, [x, *layer.parameters()], 1e-9)


@pytest.mark.parametrize("concat", [True, False])
def test_gat_conv(device, edges, concat):
    layer = GATConv(4, 3, 2, concat).to(device, torch.float64)
    x = torch.randn(NODES, 4, dtype=torch.float64, device=device, requires_grad=True)
    counts = x.new_zeros(NODES, NODES).index_put_(
        (edges[1], edges[0]), x.new_ones(()), accumulate=True
    )
    h = layer.lin(x).view(NODES, 2, 3)
    logits = functional.leaky_relu(
        (h * layer.att_dst).sum(-1)[:, None] + (h * layer.att_src).sum(-1), 0.2
    )
    expected = torch.einsum(
        "vuh,uhc->vhc", (logits + counts.fill_diagonal_(1).log()[..., None]).softmax(1), h
    )
    expected = (expected.flatten(1) if concat else expected.mean(1)) + layer.bias

    with torch.inference_mode():
        layer(x, torch.stack(edges[:2]))
    assert_alike(layer(x, torch.stack(edges[:2])), expected, [x, *layer.parameters()], 1e-9)


@pytest.mark.parametrize("name", edgewise.nn.__all__)
def test_docstring_examples(name):
    layer = getattr(edgewise.nn, name)
    test = doctest.DocTestParser().get_doctest(layer.__doc__, globals(), name, None, None)
    assert doctest.DocTestRunner().run(test).failed == 0
