"""What a benchmark case is, and the array library that it runs on."""

import importlib
import importlib.util
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from edgewise._arrays import Array, framework_of

Contender = Callable[..., Any]


@dataclass
class Case:
    """One piece of work. Every contender is a function of `inputs`."""

    operation: str
    inputs: Sequence[Any]
    ours: Contender
    peers: dict[str, Contender]
    #: The least that any implementation must read and write, and compute, in the forward pass.
    bytes: int
    flops: int
    #: The positions of the inputs to differentiate by; none for the forward pass alone.
    gradients: Sequence[int] = ()
    #: Runs, untimed, before each call of ours.
    before: Callable[[], None] | None = None
    #: What a further peer needs to do the same work.
    details: dict[str, Any] = field(default_factory=dict)


def installed(module: str) -> Any:
    """The module, or None."""
    return importlib.import_module(module) if importlib.util.find_spec(module) else None


class Arrays:
    """Makes a case's arrays: tensors on `device` or, with None, NumPy arrays."""

    def __init__(self, device: str | None) -> None:
        self.device = device
        self.torch: Any = importlib.import_module("torch") if device else None
        self._rng = np.random.default_rng(0)

    def of(self, values: np.ndarray) -> Array:
        return self.torch.from_numpy(values).to(self.device, copy=True) if self.torch else values

    def random(self, *shape: int) -> Array:
        if self.device not in (None, "cpu"):
            return self.torch.randn(shape, device=self.device)
        return self.of(self._rng.standard_normal(shape, np.float32))

    def distinct(self, rows: int, *features: int) -> Array:
        """Values in (-2, 2), never 0, that differ within each column, for up to 2^24 rows."""
        ranks = self.of(
            self._rng.permutation(rows).astype(np.int32).reshape(rows, *[1] * len(features))
        )
        values = (
            ranks + self.of(self._rng.integers(max(1, rows), size=features, dtype=np.int32)[None])
        ) % max(1, rows)
        scale = 2 ** rows.bit_length()
        return framework_of(values).cast(2 * values + 1 - scale, "float32") * (2 / scale)

    def wait(self) -> None:
        if self.device not in (None, "cpu"):
            self.torch.cuda.synchronize()
