import edgewise as ew
import pytest
import torch
from torch.testing import assert_close
from torch.utils.flop_counter import FlopCounterMode

pytestmark = pytest.mark.filterwarnings("ignore:Sparse")
LAYOUTS = [torch.sparse_csr, torch.sparse_csc, torch.sparse_coo]


def dense(device, *shape, dtype=torch.float64):
    return torch.randn(shape, dtype=dtype, device=device) * (torch.rand(shape, device=device) < 0.5)


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16, torch.int32, torch.complex64])
def test_gives_the_same_kind_back(device, layout, dtype):
    a, b = (torch.randint(3, shape, device=device) for shape in [(4, 5), (5, 3)])
    got = ew.spgemm(a.to(dtype).to_sparse(layout=layout), b.to(dtype).to_sparse_csr())
    assert got.layout == layout
    assert_close(got.to_dense(), (a.float() @ b.float()).to(dtype))


@pytest.mark.parametrize("layout", [torch.sparse_csr, torch.sparse_coo])
@pytest.mark.parametrize("read", ["values", "to_dense"])
def test_gradients_lie_on_the_operands_patterns(device, layout, read):
    torch.manual_seed(0)
    full = [dense(device, *shape).requires_grad_() for shape in [(4, 5), (5, 3)]]
    sparse = [t.detach().to_sparse(layout=layout).requires_grad_() for t in full]

    got = torch.autograd.grad(getattr(ew.spgemm(*sparse), read)().square().sum(), sparse)

    expected = torch.autograd.grad((full[0] @ full[1]).square().sum(), full)
    for mine, theirs, operand in zip(got, expected, full, strict=True):
        assert mine.layout != torch.strided
        assert_close(mine.to_dense(), theirs * (operand != 0))


@pytest.mark.parametrize("dtype", [torch.float64, torch.complex128])
def test_first_and_second_derivatives(device, dtype):
    torch.manual_seed(0)
    a, b, d, mask = (
        dense(device, *s, dtype=dtype).to_sparse_csr() for s in [(4, 3), (4, 5), (3, 5), (3, 5)]
    )
    plan = ew.SpgemmPlan(a, b, d, alpha=2, beta=-3, op_a="conjugate", mask=mask)
    values = [m.values().clone().requires_grad_() for m in (a, b, d)]
    assert torch.autograd.gradcheck(plan.values, values)
    assert torch.autograd.gradgradcheck(plan.values, values)


def test_the_gradient_of_a_large_product_stays_sparse(device):
    steps = torch.arange(200_001, device=device)
    identity = torch.sparse_csr_tensor(
        steps, steps[:-1], torch.ones(200_000, device=device), requires_grad=True
    )
    ew.spgemm(identity, identity.detach()).values().sum().backward()
    assert identity.grad.values().eq(1).all()


def test_forward_mode_is_refused(device):
    a = torch.eye(2, device=device).to_sparse_csr()
    plan = ew.SpgemmPlan(a, a)
    with pytest.raises(NotImplementedError, match="forward mode"):
        torch.func.jvp(plan.values, (a.values(), a.values()), (a.values(), a.values()))


def test_a_pattern_is_not_traced_as_a_constant(device):
    a = torch.eye(2, device=device).to_sparse_csr()
    with FlopCounterMode(display=False), pytest.raises(NotImplementedError, match="tracing"):
        ew.spgemm(a, a, pattern=True)
