"""What the machine can do at best, measured with other libraries' kernels."""

import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

import numpy as np

from edgewise import _core
from edgewise.bench.case import Arrays


@dataclass
class Limits:
    bytes_per_second: float
    flops_per_second: float

    def least_seconds(self, moved_bytes: int, flops: int) -> float:
        return max(moved_bytes / self.bytes_per_second, flops / self.flops_per_second)


def _best_seconds(run: Callable[[], object], arrays: Arrays) -> float:
    times = []
    for _ in range(6):
        arrays.wait()
        start = time.perf_counter()
        run()
        arrays.wait()
        times.append(time.perf_counter() - start)
    return min(times)


def measure_limits(arrays: Arrays) -> Limits:
    """The speed of reading 512 MiB, and of a float32 matrix product."""
    data = np.ones(1 << 27, np.float32)
    if arrays.device in (None, "cpu"):
        parts = np.array_split(data, _core.default_threads())
        with ThreadPoolExecutor(len(parts)) as pool:
            reading = _best_seconds(lambda: list(pool.map(np.max, parts)), arrays)
        size, square = 1536, np.ones((1536, 1536), np.float32)
    else:
        reading = _best_seconds(arrays.of(data).sum, arrays)
        size, square = 8192, arrays.random(8192, 8192)
    return Limits(
        data.nbytes / reading, 2 * size**3 / _best_seconds(lambda: square @ square, arrays)
    )
