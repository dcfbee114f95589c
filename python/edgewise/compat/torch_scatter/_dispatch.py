"""The one entry of every function: Python when run eagerly, an operator under TorchScript."""

import torch
from torch import Tensor

from edgewise.compat.torch_scatter._translate import add_into, adds_to, translate

_LIBRARY = torch.library.Library("edgewise", "FRAGMENT")
_LIBRARY.define(
    "torch_scatter(str function, str option, Tensor src, Tensor index, int dim, Tensor? old,"
    " int? size, bool with_arg) -> Tensor[]"
)
_LIBRARY.impl("torch_scatter", translate, "CompositeImplicitAutograd")


def call(
    function: str,
    option: str,
    src: Tensor,
    index: Tensor,
    dim: int,
    out: Tensor | None,
    size: int | None = None,
    with_arg: bool = True,
) -> list[Tensor]:
    """The result, which is `out` if that is given, and perhaps the arg of a min or max."""
    if torch.jit.is_scripting():  # type: ignore[attr-defined]
        results: list[Tensor] = torch.ops.edgewise.torch_scatter(
            function, option, src, index, dim, out, size, with_arg
        )
    elif out is not None and adds_to(function, option, src, out):
        return [add_into(function, src, index, dim, out)]
    else:
        results = translate(function, option, src, index, dim, out, size, with_arg)
    if out is not None:
        results[0] = out.copy_(results[0])
    return results
