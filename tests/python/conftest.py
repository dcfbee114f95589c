import importlib.util

import pytest
from hypothesis import HealthCheck, settings

settings.register_profile(
    "quick",
    max_examples=60,
    derandomize=True,
    deadline=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("quick")

collect_ignore_glob = [] if importlib.util.find_spec("torch") else ["torch_tests/*"]


def pytest_addoption(parser):
    parser.addoption("--device", default="cpu", help="where the PyTorch tests put their tensors")


@pytest.fixture(scope="session")
def device(request):
    return request.config.getoption("--device")
