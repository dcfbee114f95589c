"""Checks a case's contenders against each other, then times them in turns."""

import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import scipy.sparse

from edgewise._arrays import is_tensor
from edgewise.bench.case import Arrays, Case, Contender
from edgewise.bench.limits import Limits

_LONGEST_SECONDS = 0.25


class MismatchError(Exception):
    pass


@dataclass
class Result:
    family: str
    operation: str
    graph: str
    width: int
    backward: bool
    ms: float
    peers_ms: dict[str, float]
    #: The least time that the measured bandwidth and arithmetic allow, over ours.
    share_of_limit: float

    @property
    def speedup(self) -> float:
        return min(self.peers_ms.values()) / self.ms


def _as_numpy(value: Any) -> Any:
    if hasattr(value, "to_csr"):  # GraphBLAS.
        offsets, columns, values = value.to_csr()
        return scipy.sparse.csr_array(
            (values, columns.astype(np.int64), offsets.astype(np.int64)), value.shape
        )
    if not is_tensor(value):
        return value
    value = value.detach().cpu()
    if value.is_sparse or value.is_sparse_csr:
        value = value.to_sparse_csr()
        return scipy.sparse.csr_array(
            (value.values(), value.col_indices(), value.crow_indices()), value.shape
        )
    return (value.float() if value.element_size() < 4 else value).numpy()


def _largest(values: Any) -> float:
    values = values.data if scipy.sparse.issparse(values) else values
    return float(np.maximum(values.max(initial=0), -values.min(initial=0)))


def require_close(label: str, ours: list[Any], theirs: list[Any], tolerance: float) -> None:
    """Compares to the largest magnitude, since sums in another order differ where terms cancel."""
    for mine, other in zip(map(_as_numpy, ours), map(_as_numpy, theirs), strict=True):
        other = other.reshape(mine.shape)
        if isinstance(other, np.ndarray) and np.isinf(other).any():  # Empty groups, in a drop-in.
            agree = np.isinf(other) & (mine == other)
            mine, other = np.where(agree, 0, mine), np.where(agree, 0, other)
        error = _largest(mine - other)
        if not error <= tolerance * _largest(other) < np.inf:
            raise MismatchError(f"{label}: the results differ by up to {error:.3g}")


def runner(
    case: Case, contender: Contender, arrays: Arrays, upstream: list[Any]
) -> Callable[[], list[Any]]:
    inputs = list(case.inputs)
    if not case.gradients:
        return lambda: [contender(*inputs)]
    for position in case.gradients:
        inputs[position] = inputs[position].detach().requires_grad_()
    leaves = [inputs[position] for position in case.gradients]

    def forward_and_backward() -> list[Any]:
        out = contender(*inputs)
        if not upstream:
            upstream.append(arrays.random(*out.shape).to(out.dtype))
        return [
            out,
            *arrays.torch.autograd.grad(out, leaves, upstream[0].view(out.shape).to(out.dtype)),
        ]

    return forward_and_backward


def measure(case: Case, arrays: Arrays, seconds: float) -> dict[str, float]:
    """Each contender's best time in milliseconds, from about `seconds` of calls each."""
    upstream: list[Any] = []
    contenders = {"edgewise": case.ours, **case.peers}
    runners = {name: runner(case, run, arrays, upstream) for name, run in contenders.items()}
    ours = runners["edgewise"]()
    is_16_bit = is_tensor(ours[0]) and ours[0].element_size() == 2
    for name in case.peers:
        require_close(
            f"{case.operation} against {name}", ours, runners[name](), 3e-2 if is_16_bit else 2e-3
        )
    del ours

    best = dict.fromkeys(runners, float("inf"))
    spent = dict.fromkeys(runners, 0.0)
    # Taking turns spreads a noisy moment of the machine over all contenders.
    turns = 3
    for turn in range(1, turns + 1):
        for name, run in runners.items():
            # Unless it is very slow, a contender runs in every turn.
            until = max(seconds * turn / turns, min(spent[name] + 1e-9, _LONGEST_SECONDS))
            while spent[name] < until:
                if case.before is not None and name == "edgewise":
                    case.before()
                arrays.wait()
                start = time.perf_counter()
                result = run()
                arrays.wait()
                elapsed = time.perf_counter() - start
                del result
                best[name] = min(best[name], elapsed * 1e3)
                spent[name] += elapsed
    return best


def result_of(
    case: Case, family: str, graph: str, width: int, times: dict[str, float], limits: Limits
) -> Result:
    peers = dict(times)
    ms = peers.pop("edgewise")
    # Each gradient is taken to cost what the forward pass does.
    least_ms = (1 + len(case.gradients)) * limits.least_seconds(case.bytes, case.flops) * 1e3
    return Result(
        family, case.operation, graph, width, bool(case.gradients), ms, peers, least_ms / ms
    )
