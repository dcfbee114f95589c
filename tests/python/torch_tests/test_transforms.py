"""Every operation under every way that PyTorch has of tracing or transforming a function."""

import edgewise as ew
import pytest
import torch
from operations import OPERATIONS
from torch.fx.experimental.proxy_tensor import make_fx
from torch.testing import assert_close
from torch.utils._python_dispatch import TorchDispatchMode

pytestmark = pytest.mark.filterwarnings(
    "ignore::torch.jit.TracerWarning", "ignore::DeprecationWarning", "ignore::FutureWarning"
)


@pytest.fixture(params=OPERATIONS)
def make(request, device):
    """make(scale) gives a function and its inputs, whose sizes grow with the scale."""
    torch.manual_seed(0)
    torch._dynamo.reset()
    return lambda scale=1: OPERATIONS[request.param](device, scale)


def with_gradients(function, inputs):
    inputs = [t.detach().requires_grad_() for t in inputs]
    out = function(*inputs)
    return out, *torch.autograd.grad(out.square().sum(), inputs)


def test_derivatives(make):
    function, inputs = make()
    inputs = [t.double().requires_grad_() for t in inputs]
    assert torch.autograd.gradcheck(function, inputs, check_forward_ad=True, fast_mode=True)
    assert torch.autograd.gradgradcheck(function, inputs, check_fwd_over_rev=True, fast_mode=True)


@pytest.mark.parametrize("dynamic", [False, True])
def test_compile_as_one_graph(make, dynamic):
    call = torch.compile(
        lambda f, *inputs: f(*inputs), fullgraph=True, dynamic=dynamic, backend="aot_eager"
    )
    for scale in (1, 2):
        function, inputs = make(scale)
        assert_close(
            with_gradients(lambda *a, f=function: call(f, *a), inputs),
            with_gradients(function, inputs),
        )


@pytest.mark.parametrize(
    "tracer",
    [
        lambda f, inputs: make_fx(f)(*inputs),
        lambda f, inputs: torch.jit.trace(lambda *a: f(*a), tuple(inputs)),
    ],
    ids=["make_fx", "jit"],
)
def test_a_trace_computes_from_its_new_inputs(make, tracer):
    function, inputs = make()
    traced = tracer(function, inputs)
    fresh = [torch.rand_like(t) + 0.5 for t in inputs]
    assert_close(with_gradients(traced, fresh), with_gradients(function, fresh))


def test_func_grad_vmap_and_hessian(make):
    function, (first, *rest) = make()

    def loss(value):
        return function(value, *rest).square().sum()

    batch = torch.rand(*first.shape, 3, device=first.device) + 0.5
    each = [with_gradients(function, [value, *rest]) for value in batch.unbind(-1)]
    assert_close(
        torch.vmap(lambda v: function(v, *rest), -1)(batch), torch.stack([e[0] for e in each])
    )
    assert_close(torch.vmap(torch.func.grad(loss), -1)(batch), torch.stack([e[1] for e in each]))
    assert_close(
        torch.func.hessian(loss)(first),
        torch.autograd.functional.hessian(loss, first),
        rtol=1e-3,
        atol=1e-3,
    )


def test_negated_and_zero_tensors(make):
    function, (first, *rest) = make()
    assert_close(function(torch._neg_view(first), *rest), function(-first, *rest), equal_nan=True)
    zeros = torch._efficientzerotensor(first.shape, device=first.device)
    assert_close(function(zeros, *rest), function(torch.zeros_like(first), *rest), equal_nan=True)


def test_autocast_accepts_mixed_precision(make, device):
    function, (first, *rest) = make()
    first = first.bfloat16()
    with torch.autocast(device, torch.bfloat16):
        got = function(first, *rest)
    assert_close(got.float(), function(first.float(), *rest), rtol=0.05, atol=0.05)


def test_opcheck(make):
    calls = []

    class Recorder(TorchDispatchMode):
        def __torch_dispatch__(self, func, types, args=(), kwargs=None):
            if func.namespace == "edgewise":
                calls.append((func, args))
            return func(*args, **kwargs or {})

    with Recorder():
        with_gradients(*make())
    assert calls
    for operator, (options, operands, *rest) in calls[:2]:
        operands = [t.detach().clone().requires_grad_(t.is_floating_point()) for t in operands]
        torch.library.opcheck(operator, (options, operands, *rest))


def test_inductor_runs_them_all(device):
    torch.manual_seed(0)
    problems = [build(device, 1) for build in OPERATIONS.values()]
    inputs = [t for _, own in problems for t in own]

    def everything(*inputs):
        rest = iter(inputs)
        return torch.cat([f(*[next(rest) for _ in own]).ravel() for f, own in problems])

    assert_close(
        with_gradients(torch.compile(everything, fullgraph=True), inputs),
        with_gradients(everything, inputs),
        rtol=1e-4,
        atol=1e-4,
    )


def test_autograd_sees_a_write_to_out(device):
    x, index = torch.tensor([5.0, 7.0], device=device), torch.tensor([1, 1, 0], device=device)
    out, weight = torch.ones(3, device=device), torch.ones(3, device=device, requires_grad=True)
    loss = (out * weight).sum()
    assert ew.gather(x, index, out=out).tolist() == [7, 7, 5]
    with pytest.raises(RuntimeError, match="modified by an inplace operation"):
        loss.backward()
    ew.gather(x.requires_grad_(), index, out=out).sum().backward()
    assert x.grad.tolist() == [1, 2]
