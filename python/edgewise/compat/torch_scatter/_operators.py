"""`torch.ops.torch_scatter`, which saved TorchScript programs name. Importing this defines it."""

import re

import torch

from edgewise.compat import torch_scatter

_PARAMETERS = {
    r"scatter_(sum|mul|mean|min|max)": "Tensor _0, Tensor _1, int _2, Tensor? _3, int? _4",
    r"segment_(sum|mean|min|max)_coo": "Tensor _0, Tensor _1, Tensor? _2, int? _3",
    r"segment_(sum|mean|min|max)_csr|gather_...": "Tensor _0, Tensor _1, Tensor? _2",
}
_LIBRARY = torch.library.Library("torch_scatter", "FRAGMENT")


def _define() -> None:
    _LIBRARY.define("cuda_version() -> int")
    _LIBRARY.impl("cuda_version", lambda: torch_scatter.cuda_version, "CompositeImplicitAutograd")
    for pattern, parameters in _PARAMETERS.items():
        for name in filter(re.compile(pattern).fullmatch, torch_scatter.__all__):
            results = "(Tensor, Tensor)" if re.search("min|max", name) else "Tensor"
            _LIBRARY.define(f"{name}({parameters}) -> {results}")
            _LIBRARY.impl(name, getattr(torch_scatter, name), "CompositeImplicitAutograd")


# The real package, if it was imported first, has them, and a second definition is an error.
if not hasattr(torch.ops.torch_scatter, "cuda_version"):
    _define()
