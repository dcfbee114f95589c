"""Redirects imports to the drop-ins. Nothing is loaded until a program asks for it."""

import importlib
import importlib.abc
import importlib.util
import pkgutil
import sys
from collections.abc import Sequence
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any

_ALIASES = {
    "torch_scatter": "edgewise.compat.torch_scatter",
    "ultra.rspmm": "edgewise.compat.ultra",
}


def _alias(name: str) -> None:
    module = sys.modules[name] = importlib.import_module(_ALIASES[name])
    if name == "ultra.rspmm":
        sys.modules["ultra.rspmm.rspmm"] = module
        return
    # Importing a submodule later would replace the function of the same name in the package.
    for _, own, _ in pkgutil.walk_packages(module.__path__, module.__name__ + "."):
        sys.modules[name + own.removeprefix(module.__name__)] = importlib.import_module(own)


def _route_pyg() -> None:
    importlib.import_module("edgewise.compat.pyg").route()


class _Finder(importlib.abc.MetaPathFinder, importlib.abc.Loader):
    routes_pyg = False

    def find_spec(
        self, name: str, path: Sequence[str] | None, target: Any = None
    ) -> ModuleSpec | None:
        if name in _ALIASES:
            return ModuleSpec(name, self)
        if name != "torch_geometric" or not self.routes_pyg:
            return None
        others = (
            finder.find_spec(name, path, target) for finder in sys.meta_path if finder is not self
        )
        spec = next((spec for spec in others if spec is not None), None)
        if spec is not None and spec.loader is not None:
            load = spec.loader.exec_module

            def load_and_route(module: ModuleType) -> None:
                load(module)
                _route_pyg()

            spec.loader.exec_module = load_and_route  # type: ignore[method-assign]
        return spec

    def exec_module(self, module: ModuleType) -> None:
        _alias(module.__name__)


_FINDER = _Finder()


def install(*, pyg: bool = False) -> None:
    """Makes `torch_scatter` and `ultra.rspmm` resolve to the drop-ins, in this process.

    Call it before importing a library that uses them: names imported already stay as they are.
    With `pyg`, PyTorch Geometric's own scatter and softmax run on edgewise too.
    """
    if _FINDER not in sys.meta_path:
        sys.meta_path.insert(0, _FINDER)
    for name in _ALIASES.keys() & sys.modules.keys():
        _alias(name)
    _FINDER.routes_pyg |= pyg
    if pyg and "torch_geometric" in sys.modules:
        _route_pyg()
