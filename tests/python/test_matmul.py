import edgewise as ew
import numpy as np
import pytest
import reference
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_array_equal

WIDTHS = st.sampled_from([0, 1, 3, 16, 70])


@given(reference.rngs, st.lists(st.integers(0, 9), max_size=5), WIDTHS, WIDTHS)
def test_segment_mm_matches_reference(rng, lengths, inner, outer):
    types = np.repeat(np.arange(len(lengths)), lengths)
    shapes = [
        (len(types), inner),
        (len(lengths), inner, outer),
        (len(lengths), outer),
        (len(types), outer),
    ]
    a, b, bias, c = (reference.small_values(rng, shape) for shape in shapes)
    expected = np.einsum("ik,ikj->ij", a, b[types])
    sums = np.zeros_like(b)
    np.add.at(sums, types, a[:, :, None] * c[:, None])
    order = rng.permutation(len(types))

    assert_array_equal(ew.segment_mm(a, b, lengths, bias=bias), expected + bias[types], strict=True)
    assert_array_equal(
        ew.segment_mm(
            a, b.swapaxes(1, 2).copy(), offsets=np.cumsum([0, *lengths]), transpose_b=True
        ),
        expected,
    )
    assert_array_equal(ew.segment_mm(a[order], b, ew.Groups(types[order], len(b))), expected[order])
    assert_array_equal(ew.segment_mm(a, c, lengths, transpose_a=True), sums, strict=True)


@given(
    reference.graphs(),
    reference.rngs,
    WIDTHS,
    WIDTHS,
    st.lists(st.booleans(), min_size=4, max_size=4),
)
def test_gather_mm_matches_reference(graph, rng, inner, outer, given_parts):
    items = len(graph[0])
    indices = [index if has else None for index, has in zip(graph[:3], given_parts, strict=False)]
    ia, ib, ic = (np.arange(items) if index is None else index for index in indices)
    na, nb, nc = (
        items if index is None else n for index, n in zip(indices, graph[3:], strict=True)
    )
    a, b, c, w = (
        reference.small_values(rng, s)
        for s in [(na, inner), (nb, inner, outer), (nc, outer), items]
    )
    weight = w if given_parts[3] else None
    scaled = a[ia] * (w[:, None] if given_parts[3] else 1)
    rows, sums = np.zeros_like(c), np.zeros_like(b)
    np.add.at(rows, ic, np.einsum("ik,ikj->ij", scaled, b[ib]))
    np.add.at(sums, ib, scaled[:, :, None] * c[ic, None])

    assert_array_equal(
        ew.gather_mm(a, b, *indices, weight=weight, size=nc if given_parts[2] else None), rows
    )
    assert_array_equal(ew.gather_outer(a, c, *indices, weight=weight, size=nb), sums)


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (
            lambda a, b: ew.segment_mm(a, b, [1, 1]),
            IndexError,
            "lengths ends at 2, but there are 3",
        ),
        (lambda a, b: ew.segment_mm(a, b, [1, 9]), IndexError, "lengths ends at 10"),
        (lambda a, b: ew.segment_mm(a, b, [4, -1]), ValueError, "lengths must never decrease"),
        (
            lambda a, b: ew.segment_mm(a, b, [1, 1, 1]),
            ValueError,
            "b has 2 rows, but there are 3 groups",
        ),
        (lambda a, b: ew.segment_mm(a[:, :2], b, [1, 2]), ValueError, "does not map the rows of a"),
        (lambda a, b: ew.segment_mm(a, b.astype(np.float32), [1, 2]), TypeError, "b is float32"),
        (lambda a, b: ew.gather_mm(a, b, idx_b=[0, 7, 0]), IndexError, "idx_b holds 7"),
        (lambda a, b: ew.gather_mm(a, b, [0, -1], [0, 0]), IndexError, "idx_a holds -1"),
        (lambda a, b: ew.gather_mm(a, b, [0], [0, 0]), ValueError, "idx_a lists 1 items"),
        (lambda a, b: ew.gather_mm(a, b), ValueError, "must be 3 matrices"),
    ],
)
def test_bad_input_is_named(call, error, message):
    with pytest.raises(error, match=message):
        call(np.ones((3, 9)), np.ones((2, 9, 4)))
