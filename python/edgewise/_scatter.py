"""Reductions and statistics of groups along one axis.

Everywhere, `index` is a `Groups` or an array. A 1-D array gives the group of each position on axis
`dim`. One with more dimensions is aligned with the first axes of the values and broadcast to them,
so that each batch, or each element, can have its own groups.
"""

import operator
from typing import Any

from edgewise._arrays import Array, ArrayT, Framework, framework_of, require_choice
from edgewise._grouping import Grouping, axis_of, of_index
from edgewise._messages import Propagate, Summarize


def _reducing(function: str, name: str, reduce: str, with_arg: bool) -> Propagate:
    return Propagate(
        function, "lhs:edge:" + name, "copy", "dst", reduce, "int64" if with_arg else ""
    )


def _spreading(function: str, name: str) -> Propagate:
    return Propagate(function, "lhs:dst:" + name, "copy", "edge")


def reduce_groups(
    function: str,
    name: str,
    framework: Framework,
    x: Array,
    grouping: Grouping,
    reduce: str,
    fill: float | None = None,
    with_arg: bool = False,
) -> tuple[Array, ...]:
    spec = _reducing(function, name, reduce, with_arg)
    return grouping.run(framework, spec, x, grouping.size, fill)


def spread_groups(
    function: str, name: str, framework: Framework, x: Array, grouping: Grouping
) -> Array:
    return grouping.run(framework, _spreading(function, name), x, grouping.items)[0]


def summarize_groups(
    spec: Summarize, x: Any, index: Any, dim: int, size: int | None, fill: float | None = None
) -> Any:
    framework = framework_of(x)
    x = framework.adopt(x, spec.function, spec.name)
    grouping = of_index(spec.function, x.shape, index, dim, size)
    rows = x.shape[grouping.dim] if "softmax" in spec.statistic else grouping.size
    return grouping.run(framework, spec, x, rows, fill)[0]


def _into(function: str, out: Array, result: Array) -> Any:
    if out is None:
        return result
    if framework_of(out) is not framework_of(result) or getattr(out, "dtype", None) != result.dtype:
        raise TypeError(
            f"{function}: out must be an array like the result, which is {result.dtype}"
        )
    if out.shape != result.shape:
        raise ValueError(
            f"{function}: out has shape {list(out.shape)}, but the result has {list(result.shape)}"
        )
    out[...] = result
    return out


def scatter(
    x: ArrayT,
    index: Any,
    dim: int = 0,
    size: int | None = None,
    reduce: str = "sum",
    *,
    fill: float | None = None,
    out: ArrayT | None = None,
    return_arg: bool = False,
) -> Any:
    """Reduces the slices of `x` along `dim` that share a group.

    Args:
        x: floating-point or integer values.
        index: a `Groups`; or the group of each slice, in any order; or an array that broadcasts to
            the first axes of `x`.
        size: the number of groups; by default that of `out`, or the largest index plus one.
        reduce: "sum", "mean", "mul", "min" or "max". NaN propagates; an integer mean rounds down.
        fill: the result of an empty group; by default 0, or 1 for "mul".
        out: an array to overwrite with the result.
        return_arg: with "min" or "max", also return the first winning position on the axis, or the
            length of the axis for an empty group.

    >>> import numpy as np
    >>> scatter(np.array([5.0, 1.0, 7.0]), [0, 2, 0], reduce="max", return_arg=True)
    (array([7., 0., 1.]), array([2, 3, 1]))
    """
    require_choice("scatter", "reduce", reduce, ("sum", "mean", "mul", "min", "max"))
    framework = framework_of(x)
    values = framework.adopt(x, "scatter", "x")
    if out is not None and size is None:
        target = framework.adopt(out, "scatter", "out")
        size = target.shape[axis_of("scatter", dim, target.ndim)]
    grouping = of_index("scatter", values.shape, index, dim, size)
    spec = _reducing("scatter", "x", reduce, return_arg)
    if (
        out is not None
        and not return_arg
        and grouping.run_into(framework, spec, values, grouping.size, fill, out)
    ):
        return out
    outputs = grouping.run(framework, spec, values, grouping.size, fill)
    result = _into("scatter", out, outputs[0])
    return (result, outputs[1]) if return_arg else result


def gather(x: ArrayT, index: Any, dim: int = 0, *, out: ArrayT | None = None) -> ArrayT:
    """Gives each item the slice of `x`, along `dim`, of its group.

    >>> import numpy as np
    >>> gather(np.array([5, 7]), [1, 1, 0])
    array([7, 7, 5])
    """
    framework = framework_of(x)
    values = framework.adopt(x, "gather", "x")
    size = values.shape[axis_of("gather", dim, values.ndim)]
    grouping = of_index("gather", values.shape, index, dim, size, gathers=True)
    spec = _spreading("gather", "x")
    if out is not None and grouping.run_into(framework, spec, values, grouping.items, None, out):
        return out
    result: ArrayT = _into("gather", out, grouping.run(framework, spec, values, grouping.items)[0])
    return result


def softmax(x: ArrayT, index: Any, dim: int = 0, size: int | None = None) -> ArrayT:
    """The softmax within each group. One of only -inf, or with +inf or NaN, is all NaN.

    >>> import numpy as np
    >>> softmax(np.array([1.0, 9.0, 1.0]), [0, 1, 0])
    array([0.5, 1. , 0.5])
    """
    result: ArrayT = summarize_groups(Summarize("softmax", "x", "softmax"), x, index, dim, size)
    return result


def log_softmax(x: ArrayT, index: Any, dim: int = 0, size: int | None = None) -> ArrayT:
    """The logarithm of `softmax`, except that a group of only -inf stays -inf.

    >>> import numpy as np
    >>> log_softmax(np.array([0.0, -1000.0]), [0, 0])
    array([    0., -1000.])
    """
    spec = Summarize("log_softmax", "x", "log_softmax")
    result: ArrayT = summarize_groups(spec, x, index, dim, size)
    return result


def logsumexp(
    x: ArrayT, index: Any, dim: int = 0, size: int | None = None, *, fill: float | None = None
) -> ArrayT:
    """The logarithm of each group's sum of exponentials; -inf, or `fill`, for an empty group.

    >>> import numpy as np
    >>> logsumexp(np.array([1000.0, 3.0]), [0, 2])
    array([1000.,  -inf,    3.])
    """
    spec = Summarize("logsumexp", "x", "logsumexp")
    result: ArrayT = summarize_groups(spec, x, index, dim, size, fill)
    return result


def std(
    x: ArrayT, index: Any, dim: int = 0, size: int | None = None, *, correction: int = 1
) -> ArrayT:
    """Each group's standard deviation, with the divisor `max(count - correction, 1)`.

    >>> import numpy as np
    >>> std(np.array([1.0, 3.0, 4.0]), [0, 0, 1], correction=0)
    array([1., 0.])
    """
    spec = Summarize("std", "x", "std", "dst", str(operator.index(correction)))
    result: ArrayT = summarize_groups(spec, x, index, dim, size)
    return result
