"""Threads, forks, a memory cap and long runs, on every operation."""

import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import edgewise as ew
import numpy as np
import pytest
import scipy.sparse
import torch
from operations import OPERATIONS
from torch.testing import assert_close


def resident_mib():
    return int(Path("/proc/self/status").read_text().split("VmRSS:")[1].split()[0]) >> 10


@pytest.mark.parametrize("name", OPERATIONS)
def test_threads_get_the_same_bits_from_one_graph(device, name):
    function, inputs = OPERATIONS[name](device, 500)

    def run(_):
        own = [t.clone().requires_grad_() for t in inputs]
        out = function(*own)
        return out, torch.autograd.grad(out.sum(), own[0])

    with ThreadPoolExecutor(8) as pool:
        first, *rest = pool.map(run, range(16))
    for result in rest:
        assert_close(result, first, rtol=0, atol=0)


@pytest.mark.parametrize("name", OPERATIONS)
def test_64_threads_give_the_bits_of_one(name):
    function, inputs = OPERATIONS[name]("cpu", 15_000)
    own = [t.requires_grad_() for t in inputs]
    upstream, results, usual = torch.rand_like(function(*own)), [], torch.get_num_threads()
    try:
        for threads in (1, 64):
            torch.set_num_threads(threads)
            ew.clear_cache()
            out = function(*own)
            results.append((out, torch.autograd.grad(out, own[0], upstream)))
    finally:
        torch.set_num_threads(usual)
    assert_close(*results, rtol=0, atol=0)


def test_threads_share_the_cache_of_raw_indices():
    # More indices than the cache holds, of one length and size, so that every call compares.
    indices = np.random.default_rng(0).integers(50, size=(12, 3000))
    ones = np.ones((3000, 20))

    def is_right(call):
        if call % 50 == 0:
            ew.clear_cache()
        index = indices[call // 3 % 12]
        return (ew.scatter(ones, index, size=50)[:, 0] == np.bincount(index, minlength=50)).all()

    with ThreadPoolExecutor(8) as pool:
        assert all(pool.map(is_right, range(2000)))


class Products(torch.utils.data.Dataset):
    def __init__(self):
        self.matrix = scipy.sparse.random(300, 300, 0.2, "csr", random_state=0)
        self.plan, self.graph = (
            ew.SpgemmPlan(self.matrix, self.matrix),
            ew.Graph.from_matrix(self.matrix),
        )

    def __len__(self):
        return 2

    def __getitem__(self, item):
        return (
            self.plan(self.matrix, self.matrix).sum()
            + ew.spmm(self.graph, np.full((300, 64), item + 1.0)).sum()
        )


@pytest.mark.filterwarnings("ignore:This process .* is multi-threaded")
def test_forked_data_loader_workers():
    data = Products()
    expected = [data[0], data[1]]
    loader = torch.utils.data.DataLoader(
        data, None, num_workers=2, multiprocessing_context="fork", timeout=60
    )
    assert [float(value) for value in loader] == expected


def test_the_library_works_after_running_out_of_memory():
    code = """
import resource, numpy as np, scipy.sparse as sp, edgewise as ew, pytest
index, column = np.arange(200_000)[::-1], sp.csr_array(np.ones((9000, 1)))
graph = ew.Graph(index, index, num_src=2_000_000_000, num_dst=200_000)
ew.scatter(np.ones((200_000, 40)), index)
used = int(open("/proc/self/status").read().split("VmSize:")[1].split()[0]) << 10
resource.setrlimit(resource.RLIMIT_AS, (used + (200 << 20), resource.RLIM_INFINITY))
for too_large in [
    lambda: ew.edge_softmax(graph, np.ones(200_000), by="src"),
    lambda: ew.softmax(np.ones((200_000, 4)), index, size=1_000_000_000),
    lambda: ew.SpgemmPlan(column, column, op_b="transpose")(column, column),
]:
    with pytest.raises(MemoryError):
        too_large()
    assert ew.edge_softmax(graph, np.ones(200_000)).sum() == 200_000
"""
    subprocess.run([sys.executable, "-c", code], check=True)


def test_memory_stays_flat_over_100_000_calls():
    x, matrix = torch.ones(50, 8, requires_grad=True), scipy.sparse.csr_array(np.ones((4, 4)))
    function, inputs = OPERATIONS["attention_on_types"]("cpu", 1)

    def run(rounds):
        for round_ in range(rounds):
            for _ in range(9):
                ew.scatter(x, torch.randint(9, (50,)), reduce="max").sum().backward()
            ew.spgemm(matrix, matrix) if round_ % 2 else function(*inputs)

    run(500)
    before = resident_mib()
    run(5000)
    assert resident_mib() - before < 8


def test_arrays_past_2_to_the_31_elements():
    # Untouched zeros take no memory.
    rows, width = 2**21 + 1, 1024
    x = np.zeros((rows, width), np.int8)
    x[-1] = 1
    values, arg = ew.scatter(x, np.zeros(rows, np.int32), reduce="max", return_arg=True)
    assert (values == 1).all()
    assert (arg == rows - 1).all()
    assert ew.gather(x, [rows - 1]).sum() == width
