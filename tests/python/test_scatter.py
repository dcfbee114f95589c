import pickle
import tracemalloc

import edgewise as ew
import numpy as np
import pytest
import reference
import scipy.special
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal


@st.composite
def problems(draw):
    """Values, an index in one of its forms, that index broadcast to the values, dim and size."""
    rng = draw(reference.rngs)
    shape = draw(st.lists(st.sampled_from([0, 1, 2, 3, 3, 9]), min_size=1, max_size=4))
    dim = draw(st.integers(0, len(shape) - 1))
    size = draw(st.integers(1, 4))
    own = [n if a == dim or draw(st.booleans()) else 1 for a, n in enumerate(shape)]
    form = draw(st.sampled_from(["list", "groups", "leading", "expanded"]))
    if form in ("list", "groups"):
        own = [n if axis == dim else 1 for axis, n in enumerate(shape)]
    rank = draw(st.integers(dim + 1, len(shape)))
    own[rank:] = [1] * (len(shape) - rank)
    index = rng.integers(size, size=own)
    full = np.broadcast_to(index, shape)
    given_index = {
        "list": index.ravel(),
        "groups": ew.Groups(index.ravel(), size),
        "leading": index.reshape(own[:rank]),
        "expanded": full,
    }[form]
    return reference.small_values(rng, shape, np.float64), given_index, full, dim, size


def by_group(function, x, full, dim, size, empty):
    """Applies function(values, positions) to every group of every line along dim."""
    out = np.full((*x.shape[:dim], size, *x.shape[dim + 1 :]), empty, np.float64)
    for cell in np.ndindex(out.shape):
        line = (*cell[:dim], slice(None), *cell[dim + 1 :])
        positions = np.flatnonzero(full[line] == cell[dim])
        if len(positions):
            out[cell] = function(x[line][positions], positions)
    return out


@given(
    problems(), st.sampled_from(list(reference.REDUCERS)), st.sampled_from([np.float32, np.int64])
)
def test_scatter_matches_reference(problem, reduce, dtype):
    x, index, full, dim, size = problem
    expected = by_group(
        lambda v, _: reference.REDUCERS[reduce](v), x, full, dim, size, reduce == "mul"
    )

    got = ew.scatter(x.astype(dtype), index, dim - x.ndim, size, reduce)

    assert got.dtype == dtype
    assert_allclose(got, np.floor(expected) if dtype is np.int64 else expected, rtol=1e-6)


@given(problems())
def test_arg_is_the_first_winner_and_gather_reads_back(problem):
    x, index, full, dim, size = problem

    values, arg = ew.scatter(x, index, dim, size, "max", return_arg=True)

    assert_array_equal(
        arg, by_group(lambda v, at: at[v.argmax()], x, full, dim, size, x.shape[dim])
    )
    assert_array_equal(ew.gather(values, index, dim), np.take_along_axis(values, full, dim))


@given(problems())
def test_statistics_match_reference(problem):
    x, index, full, dim, size = problem
    totals = by_group(lambda v, _: scipy.special.logsumexp(v), x, full, dim, size, -np.inf)
    logs = x - np.take_along_axis(totals, full, dim)

    assert_allclose(ew.logsumexp(x, index, dim, size), totals, atol=1e-12)
    assert_allclose(ew.log_softmax(x, index, dim, size), logs, atol=1e-12)
    assert_allclose(ew.softmax(x, index, dim), np.exp(logs), atol=1e-12)
    spreads = by_group(lambda v, _: v.std(ddof=len(v) > 1), x, full, dim, size, 0)
    assert_allclose(ew.std(x, index, dim, size), spreads, atol=1e-12)


def test_half_precision_rounds_once():
    index = np.zeros(70_000, np.int32)
    halves = np.full(70_000, 0.5, np.float16)
    assert ew.scatter(halves[:6000], index[:6000]) == 3000
    assert ew.scatter(halves, index, reduce="mean") == 0.5
    assert_array_equal(ew.softmax(halves, index), np.float16(1 / 70_000))


def test_out_is_overwritten_and_gives_the_size():
    out = np.full(3, 9.0)
    assert ew.scatter(np.ones(2), [1, 1], out=out) is out
    assert_array_equal(out, [0, 2, 0])


def test_groups_own_their_arrays_and_pickle():
    offsets = np.array([0, 2, 2, 3])
    groups = ew.Groups.from_offsets(offsets)
    offsets[1] = 9
    for copy in (groups, pickle.loads(pickle.dumps(groups))):
        assert_array_equal(ew.scatter(np.array([1.0, 2, 4]), copy), [3, 0, 4])
    assert pickle.loads(pickle.dumps(ew.Groups([0], 5))).size == 5


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda x: ew.scatter(x, [0, -1, 0]), IndexError, "scatter: index holds -1"),
        (
            lambda x: ew.scatter(x, [0, 2, 0], size=2),
            IndexError,
            r"holds 2, outside the range \[0, 2\)",
        ),
        (lambda x: ew.scatter(x, [0, 1]), ValueError, "x has 3 rows, but there are 2 items"),
        (lambda x: ew.scatter(x, [0.0, 1, 1]), TypeError, "index must be int32 or int64"),
        (lambda x: ew.scatter(x, [0, 1, 1], dim=2), IndexError, "dim is 2"),
        (lambda x: ew.scatter(x, [0, 1, 1], size=-1), ValueError, "must not be negative"),
        (lambda x: ew.scatter(x, np.zeros((3, 5), int)), ValueError, "does not broadcast"),
        (lambda x: ew.scatter(x, [0, 1, 1], return_arg=True), ValueError, "only min and max"),
        (lambda x: ew.scatter(x, [0, 1, 1], out=np.ones((2, 3))), ValueError, "out has shape"),
        (lambda x: ew.gather(x, [3]), IndexError, "gather: index holds 3"),
        (lambda x: ew.softmax(x.astype(int), [0, 1, 1]), TypeError, "must be floating-point"),
        (lambda x: ew.Groups.from_offsets([0, 2, 1]), ValueError, "must never decrease"),
        (lambda x: ew.Groups.from_offsets([]), ValueError, "not empty"),
    ],
)
def test_bad_input_is_named(call, error, message):
    with pytest.raises(error, match=message):
        call(np.ones((3, 2)))


def test_out_needs_no_second_array():
    x, index, out = np.ones((3, 1000)), np.arange(2000) % 3, np.zeros((2000, 1000))
    tracemalloc.start()
    ew.gather(x, index, out=out)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < out.nbytes / 10
    assert (out == 1).all()


def test_out_may_be_the_input_but_not_read_only():
    x = np.array([1.0, 2.0, 3.0])
    assert ew.gather(x, [2, 0, 0], out=x).tolist() == [3, 1, 1]
    assert ew.scatter(x, [1, 1, 0], out=x).tolist() == [1, 4, 0]
    frozen = np.zeros(3)
    frozen.flags.writeable = False
    with pytest.raises(ValueError, match="read-only"):
        ew.gather(x, [0, 0, 0], out=frozen)
    assert not frozen.any()
