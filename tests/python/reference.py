"""Plain loops that say what each operation computes, and strategies for their inputs."""

import numpy as np
from hypothesis import strategies as st

REDUCERS = {"sum": np.sum, "mean": np.mean, "min": np.min, "max": np.max, "mul": np.prod}
COMBINES = {"add": np.add, "sub": np.subtract, "mul": np.multiply, "div": np.divide}


def reduce_rows(messages, index, size, reduce, fill=None):
    fill = float(reduce == "mul") if fill is None else fill
    out = np.full((size, *messages.shape[1:]), fill, np.float64)
    for group in set(index.tolist()):
        out[group] = REDUCERS[reduce](messages[index == group].astype(np.float64), axis=0)
    return out


def rspmm(src, dst, types, size, relation, x, weight, combine, reduce, fill=None):
    messages = COMBINES[combine](relation[types].astype(np.float64), x[src])
    if weight is not None:
        messages *= weight.reshape(-1, *[1] * (x.ndim - 1))
    return reduce_rows(messages, dst, size, reduce, fill)


rngs = st.integers(0, 2**32 - 1).map(np.random.default_rng)


@st.composite
def graphs(draw):
    """src, dst and types, then the number of each."""
    rng = draw(rngs)
    sizes = [draw(st.integers(1, 12)) for _ in range(3)]
    edges = draw(st.sampled_from([0, 1, 7, 40, 700]))
    dtype = draw(st.sampled_from([np.int32, np.int64]))
    return *(rng.integers(size, size=edges).astype(dtype) for size in sizes), *sizes


def small_values(rng, shape, dtype=np.float32):
    """Whole numbers, whose sums are exact in any order and which often tie."""
    return rng.integers(-3, 4, shape).astype(dtype)
