"""Reads the many forms of a scatter's index as groups of rows."""

import math
from typing import Any, NamedTuple

from edgewise._arrays import Array, Framework, Shape, as_index, framework_of, replaced, require_rank
from edgewise._call import Call
from edgewise._groups import Groups
from edgewise._plan import Plan, borrowed_plan


def axis_of(function: str, dim: int, rank: int) -> int:
    if not -rank <= dim < rank:
        raise IndexError(f"{function}: dim is {dim}, but the values have {rank} dimensions")
    return dim + rank if dim < 0 else dim


class Grouping(NamedTuple):
    """Groups along axis `dim` of the caller's arrays."""

    plan: Plan
    dim: int
    size: int
    items: int
    #: If the index varies along other axes too, the leading axes up to the last of those are
    #: flattened into rows, and this is their number.
    flattened: int = 0

    def run(
        self, framework: Framework, spec: Any, x: Array, rows: int, fill: float | None = None
    ) -> tuple[Array, ...]:
        """Runs a Spec on `x`, whose result has `rows` along the axis."""
        plan, dim, _, items, flattened = self
        shape = tuple(x.shape)  # Slicing a torch.Size is slow.
        result = (rows, *shape[1:]) if dim == 0 else replaced(shape, dim, rows)
        if not flattened:
            return tuple(framework.dispatch(Call(spec, plan, result, dim, fill), (x,)))
        features = shape[flattened:]
        call = Call(spec, plan, (math.prod(result[:flattened]), *features), 0, fill)
        outputs = framework.dispatch(call, (x.reshape(math.prod(shape[:flattened]), *features),))
        if getattr(spec, "record", "") != "int64":
            return (outputs[0].reshape(result),)
        arg = outputs[1]
        position = arg // max(1, math.prod(shape[dim + 1 : flattened])) % max(1, items)
        return outputs[0].reshape(result), (position + items * (arg == plan.sizes[3])).reshape(
            result
        )

    def run_into(
        self, framework: Framework, spec: Any, x: Array, rows: int, fill: float | None, out: Any
    ) -> bool:
        """Lets the kernel write `out` itself if it can. If not, nothing is written."""
        shape = replaced(x.shape, self.dim, rows)
        fits = framework_of(out) is framework and (
            getattr(out, "shape", None),
            getattr(out, "dtype", None),
        ) == (shape, x.dtype)
        if self.flattened or not fits or not framework.may_overwrite(out, (x, *self.plan.indices)):
            return False
        try:
            Call(spec, self.plan, shape, self.dim, fill).run(framework, (x,), outputs=(out,))
        except (TypeError, ValueError):  # A copy serves an `out` that overlaps `x`, for one.
            return False
        return True


def of_lengths(function: str, name: str, lengths: Any, x: Array) -> Grouping:
    """Consecutive runs of the rows of `x`. The lengths may be on any device."""
    lengths = as_index(lengths, function, name)
    require_rank(function, name, lengths, 1)
    framework = framework_of(x)
    lengths = framework.beside(lengths, x)
    offsets = framework.concatenate([framework.arange(1, x), lengths.cumsum(0)])
    return of_offsets(function, f"the running total of {name}", offsets, 0, x.shape[0])


def of_offsets(function: str, name: str, offsets: Array, dim: int, items: int | None) -> Grouping:
    require_rank(function, name, offsets, 1)
    sizes = (0, offsets.shape[0] - 1, 0, items)
    plan = borrowed_plan(function, "offsets", name, (offsets,), sizes)
    return Grouping(plan, dim, plan.sizes[1], plan.sizes[3])


def of_index(
    function: str, shape: Shape, index: Any, dim: int, size: int | None, gathers: bool = False
) -> Grouping:
    """The groups of the items in an array of `shape` or, if it `gathers`, read from one."""
    dim = axis_of(function, dim, len(shape))
    if isinstance(index, Groups):
        if size is not None and size != index.size:
            raise ValueError(f"{function}: there are {index.size} groups, not {size}")
        return Grouping(index._plan, dim, index.size, index.num_items)
    index = as_index(index, function, "index")
    if index.ndim != 1:
        if not dim < index.ndim <= len(shape):
            raise ValueError(
                f"{function}: index has shape {list(index.shape)}, which does not fit "
                f"values of shape {list(shape)} on dim {dim}"
            )
        if gathers:
            shape = replaced(shape, dim, index.shape[dim])
        index = _without_repeats(function, shape, index, dim)
        if index.ndim != 1:
            return _elementwise(function, shape, index, dim, size)
    plan = borrowed_plan(function, "index", "index", (index,), (0, size, 0, index.shape[0]))
    return Grouping(plan, dim, plan.sizes[1], plan.sizes[3])


def _without_repeats(function: str, shape: Shape, index: Array, dim: int) -> Array:
    """The index on the leading axes of `shape` that it varies along; 1-D if that is only `dim`."""
    framework = framework_of(index)
    for axis in range(index.ndim):
        if index.shape[axis] != 1 and index.shape[axis] != shape[axis]:
            raise ValueError(
                f"{function}: index has shape {list(index.shape)}, "
                f"which does not broadcast to {list(shape)}"
            )
    strides = framework.strides(index)
    varies = [
        axis
        for axis in range(index.ndim)
        if axis != dim and index.shape[axis] != 1 and (strides[axis] != 0 or index.shape[axis] == 0)
    ]
    if not varies:
        line = index[(0,) * dim + (slice(None),) + (0,) * (index.ndim - dim - 1)]
        return line if line.shape[0] == shape[dim] else framework.expand(line, (shape[dim],))
    kept = max(varies[-1], dim) + 1
    return framework.expand(index[(..., *(0,) * (index.ndim - kept))], shape[:kept])


def _elementwise(function: str, shape: Shape, index: Array, dim: int, size: int | None) -> Grouping:
    outer, items, inner = math.prod(shape[:dim]), shape[dim], math.prod(shape[dim + 1 : index.ndim])
    if size is None:
        size = max(0, index.max().item() + 1) if outer * items * inner > 0 else 0
    sizes = (0, outer * size * inner, 0, outer * items * inner)
    plan = Plan("index", "index", (index.reshape(outer, items, inner),), sizes)
    return Grouping(plan, dim, size, items, index.ndim)
