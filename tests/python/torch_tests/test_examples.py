import importlib
import os
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import torch

EXAMPLES = Path(__file__).parents[3] / "examples"


@pytest.fixture
def run(monkeypatch, capsys):
    monkeypatch.syspath_prepend(EXAMPLES)

    def run_example(name, *arguments):
        monkeypatch.setattr(sys, "argv", [name, *map(str, arguments)])
        importlib.import_module(name).main()
        return capsys.readouterr().out

    return run_example


@pytest.fixture
def folder(tmp_path):
    """Entities on a ring, where r1 steps forward by one and r2 by two."""
    triples = [f"e{i}\tr{step}\te{(i + step) % 40}\r\n" for i in range(40) for step in (1, 2)]
    (tmp_path / "test.txt").write_text("".join(triples[1::8]))
    (tmp_path / "train.txt").write_text("".join(t for t in triples if t not in triples[1::8]))
    return tmp_path


def last_number(text):
    return float(re.findall(r"\d+\.\d+", text)[-1])


def test_ultra_learns_by_fine_tuning_and_answers_a_query(run, folder):
    torch.manual_seed(0)
    model = importlib.import_module("ultra_link_prediction").Ultra()
    torch.save({"model": model.state_dict()}, weights := folder / "weights.pth")

    metrics = run("ultra_link_prediction", weights, folder, "--steps", 30, "--save", weights)
    answers = run("ultra_link_prediction", weights, folder, "--query", "e0", "r2")

    assert metrics.startswith("20 queries")
    assert last_number(metrics) == 1
    assert "'e2'" in answers


def test_rgcn_lowers_its_loss(run, folder):
    assert (
        float(
            re.search(r"step 30: loss (.*)", run("rgcn_link_prediction", folder, "--steps", 30))[1]
        )
        < 0.4
    )


def test_gat_classifies(run, tmp_path):
    rng = np.random.default_rng(0)
    papers = np.arange(300)
    words = rng.random((300, 12)) < np.where(np.arange(12) % 3 == papers[:, None] % 3, 0.6, 0.1)
    np.savetxt(tmp_path / "content", np.c_[papers, words, papers % 3], "%d")
    np.savetxt(tmp_path / "cites", np.c_[papers, (papers + 3) % 300], "%d")
    assert (
        last_number(run("gat_cora", tmp_path / "content", tmp_path / "cites", "--epochs", 60)) > 0.8
    )


def test_distributed_training_learns():
    launcher = [
        sys.executable,
        "-m",
        "torch.distributed.run",
        "--nproc-per-node",
        "2",
        "--rdzv-backend",
        "c10d",
        "--rdzv-endpoint",
        "127.0.0.1:0",
        "--local-addr",
        "127.0.0.1",
    ]
    command = [*launcher, EXAMPLES / "distributed_training.py", "--nodes", "4000", "--steps", "30"]
    environment = os.environ | {"GLOO_SOCKET_IFNAME": "lo"}
    assert (
        last_number(subprocess.check_output(command, text=True, env=environment, timeout=200)) > 0.8
    )
