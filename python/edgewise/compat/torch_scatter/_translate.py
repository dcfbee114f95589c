"""torch_scatter's conventions in terms of the native operations. `old` is the caller's `out`."""

from typing import Any

import torch
from torch import Tensor

from edgewise._arrays import replaced
from edgewise._grouping import Grouping, axis_of, of_index
from edgewise._messages import Summarize
from edgewise._scatter import reduce_groups, spread_groups
from edgewise._torch import TORCH
from edgewise.compat.torch_scatter._offsets import Segments

_REDUCTIONS = {"sum": "sum", "add": "sum", "mean": "mean", "min": "min", "max": "max"}


def translate(
    function: str,
    option: str,
    src: Tensor,
    index: Tensor,
    dim: int,
    old: Tensor | None,
    size: int | None,
    with_arg: bool,
) -> list[Tensor]:
    dim = axis_of(function, dim, TORCH.adopt(src, function, "src").ndim)
    if old is not None:
        _require_like(function, old, src, dim)
        size = old.shape[dim]
    if function == "gather_csr":
        return [Segments(function, src.shape, index, size).spread(src, old)]
    if function == "gather_coo":
        grouping = of_index(function, src.shape, index, dim, src.shape[dim], gathers=True)
        _require_length(function, size, grouping.items)
        return [spread_groups(function, "src", TORCH, src, grouping)]
    if function == "segment_csr":
        segments = Segments(function, src.shape, index, src.shape[dim])
        _require_length(function, size, segments.count)
        results = _reduce(
            function, option, segments.as_rows(src), segments.grouping, None, with_arg
        )
        return segments.results(results)

    if index.ndim == 1 and index.shape[0] == 1:
        index = index.expand(src.shape[dim])
    elif index.ndim <= dim and index.ndim != 1:
        index = index[(..., *(None,) * (dim + 1 - index.ndim))]
    if function == "segment_coo" and size is None and index.numel() > 0:
        size = index[..., -1].max().item() + 1  # type: ignore[assignment]
    grouping = of_index(function, src.shape, index, dim, size)
    if function in ("scatter", "segment_coo"):
        return _reduce(function, option, src, grouping, old, with_arg)
    if function != "scatter_std" and not src.is_floating_point():
        raise ValueError(f"{function}: src must be floating-point, but is {src.dtype}")
    return [_statistic(function, option, src, grouping, old)]


def adds_to(function: str, option: str, src: Tensor, out: Tensor) -> bool:
    is_sum = function in ("scatter", "segment_coo") and option in ("sum", "add")
    return is_sum and isinstance(src, Tensor) and out.is_floating_point()


def add_into(function: str, src: Tensor, index: Tensor, dim: int, out: Tensor) -> Tensor:
    """Spares a sum the copy that `translate` needs, since an operator may not change its inputs."""
    dim = axis_of(function, dim, src.ndim)
    _require_like(function, out, src, dim)
    return out.add_(translate(function, "sum", src, index, dim, None, out.shape[dim], False)[0])


def _require_like(function: str, out: Tensor, src: Tensor, dim: int) -> None:
    if out.dtype != src.dtype:
        raise TypeError(f"{function}: out is {out.dtype}, but src is {src.dtype}")
    if out.ndim != src.ndim or replaced(out.shape, dim, 0) != replaced(src.shape, dim, 0):
        raise ValueError(
            f"{function}: out has shape {list(out.shape)} and src has {list(src.shape)}, "
            f"but they may differ only on axis {dim}"
        )


def _require_length(function: str, given: int | None, length: int) -> None:
    if given is not None and given != length:
        raise ValueError(f"{function}: out has length {given}, but the result has {length}")


def _sum(function: str, values: Tensor, grouping: Grouping) -> Tensor:
    total: Tensor = reduce_groups(function, "src", TORCH, values, grouping, "sum")[0]
    return total


def _counts(function: str, src: Tensor, grouping: Grouping) -> Tensor:
    varying = range(grouping.flattened) if grouping.flattened else [grouping.dim]
    shape = [size if axis in varying else 1 for axis, size in enumerate(src.shape)]
    return _sum(function, src.new_ones((), dtype=torch.int32).expand(shape), grouping)


def _reduce(
    function: str, option: str, src: Tensor, grouping: Grouping, old: Tensor | None, with_arg: bool
) -> list[Tensor]:
    reduce = "mul" if (function, option) == ("scatter", "mul") else _REDUCTIONS.get(option)
    if reduce is None:
        raise ValueError(
            f"{function}: reduce is {option!r}, but must be one of {', '.join(_REDUCTIONS)}"
        )
    if not src.is_floating_point():
        if reduce == "sum" and src.dtype == torch.bool:
            total = _sum(function, src.int(), grouping) > 0
            return [total if old is None else total | old]
        if reduce == "sum" and src.is_complex():
            parts = _sum(function, torch.view_as_real(src.resolve_conj()), grouping)
            return [torch.view_as_complex(parts) + (0 if old is None else old)]
    truncates = function != "scatter" and not src.is_floating_point()
    if reduce == "mean" and (old is not None or truncates):
        return [_mean(function, src, grouping, old, "trunc" if truncates else "floor")]

    is_extreme = reduce in ("min", "max")
    with_arg = is_extreme and (with_arg or old is not None)
    results = list(reduce_groups(function, "src", TORCH, src, grouping, reduce, None, with_arg))
    if old is None:
        return results
    if not is_extreme:
        return [old + results[0] if reduce == "sum" else old.clone() * results[0]]
    new, arg = results
    stays = (old <= new if reduce == "min" else old >= new) | old.isnan() | (arg == grouping.items)
    return [torch.where(stays, old, new), arg.masked_fill(stays, grouping.items)]


def _mean(
    function: str, src: Tensor, grouping: Grouping, old: Tensor | None, rounding: str
) -> Tensor:
    is_float = src.is_floating_point()
    wide = torch.promote_types(src.dtype, torch.float32) if is_float else torch.int64
    total = _sum(function, src.to(wide), grouping) + (0 if old is None else old)
    counts = _counts(function, src, grouping).clamp(min=1)
    return total.div(counts, rounding_mode=None if is_float else rounding).to(src.dtype)


def _statistic(
    function: str, option: str, src: Tensor, grouping: Grouping, old: Tensor | None
) -> Any:
    if function == "scatter_logsumexp":
        spec = Summarize(function, "src", "logsumexp")
        result = grouping.run(TORCH, spec, src, grouping.size, 0.0 if old is None else None)[0]
        return result if old is None else torch.logaddexp(old.clone(), result)
    if function != "scatter_std":
        result = grouping.run(
            TORCH, Summarize(function, "src", option), src, src.shape[grouping.dim]
        )[0]
        return result
    values = src if src.is_floating_point() else src.to(torch.get_default_dtype())
    result = grouping.run(
        TORCH, Summarize(function, "src", "std", "dst", option), values, grouping.size
    )[0]
    if old is None:
        return result
    variance = result.square() + old / (_counts(function, src, grouping) - int(option)).clamp(min=1)
    # The root of 0 has no finite derivative.
    return variance.masked_fill(variance == 0, 1).sqrt().masked_fill(variance == 0, 0)
