import os
import subprocess
import sys
from pathlib import Path

import pytest


@pytest.mark.parametrize(
    ("scenario", "ranks"),
    [
        *[("matches_one_process", ranks) for ranks in (1, 2, 3, 4)],
        ("bad_input_raises_everywhere", 3),
        ("a_killed_rank_ends_the_others", 3),
    ],
)
def test_on_loopback(tmp_path, scenario, ranks):
    command = [sys.executable, Path(__file__).with_name("ranks.py"), scenario]
    environment = os.environ | {"GLOO_SOCKET_IFNAME": "lo"}
    processes = [
        subprocess.Popen([*command, str(rank), str(ranks), tmp_path / "store"], env=environment)
        for rank in range(ranks)
    ]
    try:
        assert [process.wait(timeout=150) for process in processes] == [0] * ranks
    finally:
        for process in processes:
            process.kill()
