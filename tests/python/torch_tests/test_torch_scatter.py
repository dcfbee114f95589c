"""The drop-in gives torch_scatter's results, and the right ones where the original does not."""

import io
import subprocess
import sys
from math import inf, log, nan

import pytest
import torch
from edgewise.compat import torch_scatter as ts
from torch.testing import assert_close

FUNCTIONS = [name for name in ts.__all__ if name != "utils"]
# function, src, index, options, result, and then perhaps the arg and the gradient of the sum.
CASES = [
    ("scatter_max", [5.0, 7], [0, 2], {}, [5, 0, 7], [0, 2, 1], [1, 1]),
    ("scatter_max", [3.0, 3, 1], [0, 0, 0], {}, [3], [0], [1, 0, 0]),
    ("scatter_max", [-inf], [0], {}, [-inf], [0], [1]),
    ("scatter_max", [1.0, nan, 2], [0, 0, 0], {}, [nan], [1], None),
    ("scatter_max", [-3.0, -1, 4], [0, 0, 1], {"out": [0, 4, 7]}, [0, 4, 7], [3, 3, 3], [0, 0, 0]),
    (
        "scatter_max",
        [[], []],
        [[], []],
        {"dim": 1, "dim_size": 3},
        [[0] * 3] * 2,
        [[0] * 3] * 2,
        None,
    ),
    (
        "scatter_min",
        [[4.0, 1], [2, 3]],
        [[0, 0], [1, 0]],
        {},
        [[1, 0], [3, 2]],
        [[1, 2], [1, 0]],
        [[0, 1], [1, 1]],
    ),
    ("scatter_mul", [0.0, 2, 3], [0, 0, 0], {}, [0], None, [6, 0, 0]),
    ("scatter_mul", [], [], {"dim_size": 2}, [1, 1], None, None),
    ("scatter_mul", [2.0, 3], [0, 0], {"out": [5, 7]}, [30, 7], None, [15, 10]),
    ("scatter_mean", [1.0, 2, 3], [1], {}, [0, 2], None, [1 / 3] * 3),
    ("scatter_mean", [1.0, 3], [0, 0], {"out": [4, 5]}, [4, 5], None, [0.5, 0.5]),
    ("scatter_mean", [-1, -2], [0, 0], {}, [-2], None, None),
    ("scatter_sum", [True, False, True], [0, 1, 0], {}, [True, False], None, None),
    ("scatter_sum", [1j, 2], [0, 0], {}, [2 + 1j], None, None),
    ("segment_mean_coo", [-1, -2], [0, 0], {}, [-1], None, None),
    ("segment_sum_coo", [1.0, 3], [1, 1], {"out": [10, 20]}, [10, 24], None, [1, 1]),
    ("segment_max_coo", [1.0, 3], [1, 1], {"out": [10, 0]}, [10, 3], [2, 1], [0, 1]),
    ("segment_sum_coo", [[1.0, 2, 3]] * 2, [[0, 0, 1]], {}, [[3, 3]] * 2, None, [[1] * 3] * 2),
    ("segment_max_csr", [1.0, 5, -inf], [0, 2, 3], {}, [5, -inf], [1, 2], [0, 1, 1]),
    ("segment_sum_csr", [1.0, 2, 4, 8], [1, 3], {"out": [9]}, [6], None, [0, 1, 1, 0]),
    ("segment_mean_csr", [1.0, 2, 4, 8], [0, 2], {}, [1.5], None, [0.5, 0.5, 0, 0]),
    ("segment_mean_csr", [-1, -2], [0, 2], {}, [-1], None, None),
    ("segment_csr", [1.0, 2], [0], {}, [], None, None),
    (
        "segment_min_csr",
        [[1.0, 2], [4, 3]],
        [[0, 0, 2], [0, 2, 2]],
        {},
        [[0, 1], [3, 0]],
        [[2, 0], [1, 2]],
        [[1, 0], [0, 1]],
    ),
    ("gather_coo", [1.0, 2], [], {}, [], None, None),
    (
        "gather_coo",
        [[1.0, 2], [3, 4]],
        [[0, 0, 1], [1, 1, 1]],
        {},
        [[1, 1, 2], [4, 4, 4]],
        None,
        [[2, 1], [0, 3]],
    ),
    ("gather_csr", [5.0, 6], [1, 2, 4], {}, [0, 5, 6, 6], None, [1, 2]),
    (
        "gather_csr",
        [[5.0], [6]],
        [[0, 1], [0, 2]],
        {"out": [[9, 9], [9, 9]]},
        [[5, 9], [6, 6]],
        None,
        [[1], [2]],
    ),
    (
        "scatter_logsumexp",
        [-inf, inf, 1, nan, 1],
        [0, 1, 1, 2, 2],
        {"dim_size": 4},
        [-inf, inf, nan, 0],
        None,
        None,
    ),
    ("scatter_logsumexp", [0.0], [0], {"out": [0, -7]}, [log(2), -7], None, [0.5]),
    (
        "scatter_logsumexp",
        [[0.0]],
        [[2]],
        {"out": [[0, 0, 0]], "dim": 1},
        [[0, 0, log(2)]],
        None,
        None,
    ),
    ("scatter_log_softmax", [-inf, 1, 1], [0, 1, 1], {}, [-inf, -log(2), -log(2)], None, None),
    ("scatter_softmax", [1.0, 1], [0, 0], {}, [0.5, 0.5], None, [0, 0]),
    ("scatter_std", [[1.0, 2], [3, 6]], [0, 0], {"dim": 0}, [[2**0.5, 8**0.5]], None, None),
    ("scatter_std", [4.0], [0], {}, [0], None, [0]),
    (
        "scatter_std",
        [1.0, 3],
        [0, 0],
        {"out": [6, 0], "unbiased": False},
        [2, 0],
        None,
        [-0.25, 0.25],
    ),
]


@pytest.mark.parametrize("scripted", [False, True])
@pytest.mark.parametrize(("name", "src", "index", "options", "result", "arg", "gradient"), CASES)
@pytest.mark.filterwarnings("ignore::DeprecationWarning", "ignore::FutureWarning")
def test_results(device, scripted, name, src, index, options, result, arg, gradient):
    function = torch.jit.script(getattr(ts, name)) if scripted else getattr(ts, name)
    src = torch.tensor(src, device=device, requires_grad=gradient is not None)
    options = {k: src.new_tensor(v) if k == "out" else v for k, v in options.items()}

    got = function(src, src.new_tensor(index, dtype=torch.int64), **options)

    if arg is not None:
        assert got[1].tolist() == arg
        got = got[0]
    assert_close(got, src.new_tensor(result), equal_nan=True)
    assert_close(options.get("out", got), got, equal_nan=True)
    if gradient is not None:
        assert_close(torch.autograd.grad(got.sum(), src)[0], src.new_tensor(gradient))


@pytest.mark.parametrize(
    ("dtype", "values", "reduce", "result"),
    [
        (torch.int8, [127], "min", 127),
        (torch.uint8, [0], "max", 0),
        (torch.uint8, [1] * 256, "mean", 1),
        (torch.int8, [100, 100], "mean", 100),
        (torch.float16, [60000, 60000], "mean", 60000),
        (torch.bfloat16, [1] * 1000, "sum", 1000),
    ],
)
def test_narrow_types(device, dtype, values, reduce, result):
    src = torch.tensor(values, dtype=dtype, device=device)
    assert ts.scatter(src, torch.zeros_like(src, dtype=torch.int64), reduce=reduce).item() == result
    assert (
        ts.segment_csr(src, torch.tensor([0, len(src)], device=device), reduce=reduce).item()
        == result
    )


@pytest.mark.parametrize(
    ("name", "index", "has_out"),
    [
        ("scatter_max", [0, 2], True),
        ("scatter_sum", [0, -1], True),
        ("segment_sum_coo", [0, 2], True),
        ("segment_sum_coo", [5, 0], False),
        ("segment_csr", [0, 4], False),
        ("segment_csr", [0, 2, 1], False),
        ("segment_csr", [], False),
        ("gather_coo", [3], False),
        ("gather_csr", [0, 1, 3], True),
    ],
)
def test_a_bad_index_raises_and_writes_nothing(name, index, has_out):
    out = torch.full((2,), 7.0)
    with pytest.raises((IndexError, ValueError), match=r"index|indptr"):
        getattr(ts, name)(
            torch.ones(2), torch.tensor(index, dtype=torch.int64), out=out if has_out else None
        )
    assert out.tolist() == [7, 7]


def test_a_broadcast_index_takes_the_row_path(monkeypatch):
    monkeypatch.delattr("edgewise._grouping._elementwise")
    src = torch.ones(2, 3, 4)
    assert ts.scatter_sum(src, ts.utils.broadcast(torch.tensor([1, 0, 1]), src, -2), 1)[
        0, :, 0
    ].tolist() == [1, 2]


def test_changed_offsets_do_not_reach_the_backward_pass():
    x, offsets = torch.ones(2, requires_grad=True), torch.tensor([0, 2])
    out = ts.segment_csr(x, offsets)
    offsets.numpy()[1] = 9
    assert torch.autograd.grad(out.sum(), x)[0].tolist() == [1, 1]


@pytest.mark.filterwarnings("ignore::DeprecationWarning", "ignore::FutureWarning")
def test_all_25_functions_script_and_save():
    assert len(FUNCTIONS) == 25
    for name in FUNCTIONS:
        torch.jit.save(torch.jit.script(getattr(ts, name)), io.BytesIO())


def test_run_gives_a_program_the_drop_ins(tmp_path):
    (tmp_path / "ultra" / "rspmm").mkdir(parents=True)
    (tmp_path / "ultra" / "rspmm" / "__init__.py").write_text("raise SystemExit('compiling')")
    (tmp_path / "main.py").write_text(
        "import sys, torch, torch_scatter.scatter, torch_scatter.composite.std\n"
        "from torch_scatter import *\n"
        "from ultra.rspmm import generalized_rspmm\n"
        "x, index = torch.ones(2), torch.tensor([0, 0])\n"
        "saved = torch.ops.torch_scatter.scatter_max(x, index, 0, None, None)\n"
        "print(__name__, sys.argv[1:], torch_scatter.scatter(x, index).item(), saved[1].item())\n"
    )
    command = [sys.executable, "-m", "edgewise", "run", str(tmp_path / "main.py"), "--lr", "1"]
    assert subprocess.check_output(command, text=True) == "__main__ ['--lr', '1'] 2.0 0\n"
