"""What only a real GPU can show. Run with `--device cuda`."""

import subprocess
import sys

import edgewise as ew
import pytest
import torch
from operations import OPERATIONS
from torch.testing import assert_close


@pytest.fixture(autouse=True)
def _needs_gpu(device):
    if device == "cpu":
        pytest.skip("needs a GPU")


@pytest.mark.parametrize("name", OPERATIONS)
def test_replays_from_a_cuda_graph(device, name):
    function, inputs = OPERATIONS[name](device, 3)
    function(*inputs)
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        out = function(*inputs)
    inputs[0].add_(1)
    graph.replay()
    assert_close(out, function(*inputs), rtol=0, atol=0)


def test_waits_for_the_current_stream(device):
    x, index = torch.zeros(2, device=device), torch.tensor([1, 1], device=device)
    torch.cuda.synchronize()
    with torch.cuda.stream(torch.cuda.Stream()):
        torch.cuda._sleep(100_000_000)
        assert ew.scatter(x.fill_(2), index, size=2).tolist() == [0, 4]


def test_runs_on_the_device_of_its_tensors():
    if torch.cuda.device_count() < 2:
        pytest.skip("needs two GPUs")
    x, index = torch.tensor([1.0, 4], device="cuda:1"), torch.tensor([0, 0], device="cuda:1")
    assert ew.scatter(x, index, reduce="max").tolist() == [4]
    assert torch.cuda.current_device() == 0


def test_bad_input_is_named(device):
    with pytest.raises(IndexError, match="dst holds 2"):
        ew.Graph(torch.tensor([0], device=device), torch.tensor([2], device=device), 2)
    with pytest.raises(ValueError, match="but the indices are on cpu"):
        ew.scatter(torch.ones(1, device=device), torch.tensor([0]))


def test_a_raw_index_out_of_range_asserts_on_the_device(device):
    code = f"import torch, edgewise; x = torch.ones(1, device='{device}')\n"
    code += "edgewise.scatter(x, x.long(), size=1).cpu()"
    result = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert result.returncode != 0
    assert "an index is out of range" in result.stderr + result.stdout
