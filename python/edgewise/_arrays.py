"""The few things that NumPy and PyTorch do differently, behind one set of names."""

import sys
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, Protocol, TypeAlias, TypeVar

import numpy as np

if TYPE_CHECKING:
    from edgewise._call import Call

#: A NumPy array or a PyTorch tensor. PyTorch is optional, so its type cannot be named here.
Array: TypeAlias = Any
ArrayT = TypeVar("ArrayT")
Shape: TypeAlias = tuple[int, ...]


class Framework(Protocol):
    def adopt(self, array: Any, function: str, name: str) -> Array:
        """`array` in a form that the kernels can read, or a TypeError."""

    def empty(self, like: Array, shape: Shape, dtype: str | None = None) -> Array: ...

    def cast(self, array: Array, dtype: str, copy: bool = False) -> Array: ...

    def context(self, like: Array) -> Any:
        """The thread count or, on a GPU, the stream and the allocator."""

    def address(self, array: Array) -> tuple[Any, int]:
        """The device and the address of the first element."""

    def is_on_host(self, array: Array) -> bool: ...

    def is_concrete(self, arrays: Sequence[Array]) -> bool:
        """Whether the values can be read now, unseen by any tracer or transform."""

    def dispatch(self, call: "Call", operands: tuple[Array, ...]) -> Sequence[Array]:
        """Runs the call, with whatever differentiation and tracing the framework has."""


class NumPy:
    def adopt(self, array: Any, function: str, name: str) -> Array:
        if type(array) is np.ndarray and array.flags.aligned and array.dtype.isnative:
            return array
        if is_tensor(array) or isinstance(array, np.ma.MaskedArray):
            raise TypeError(
                f"{function}: {name} is a {type(array).__name__}, but a plain NumPy array is needed"
            )
        array = np.asarray(array)
        return np.require(array, array.dtype.newbyteorder("="), "A")

    def empty(self, like: Array, shape: Shape, dtype: str | None = None) -> Array:
        return np.empty(shape, dtype or like.dtype)

    def cast(self, array: Array, dtype: str, copy: bool = False) -> Array:
        return array.astype(dtype, copy=copy)

    def context(self, like: Array) -> int:
        return 0

    def address(self, array: Array) -> tuple[Any, int]:
        return "cpu", array.ctypes.data

    def is_on_host(self, array: Array) -> bool:
        return True

    def is_concrete(self, arrays: Sequence[Array]) -> bool:
        return True

    def dispatch(self, call: "Call", operands: tuple[Array, ...]) -> Sequence[Array]:
        return call.run(self, operands)


NUMPY = NumPy()


def is_tensor(value: Any) -> bool:
    return framework_of(value) is not NUMPY


def framework_of(array: Any) -> Framework:
    torch = sys.modules.get("torch")
    if torch is None or not isinstance(array, torch.Tensor):
        return NUMPY
    import edgewise._torch

    return edgewise._torch.TORCH


def as_index(index: Any, function: str, name: str) -> Array:
    """An index array; a Python list becomes int64 even when it is empty."""
    if isinstance(index, list | tuple | range) and len(index) == 0:
        return np.empty(0, np.int64)
    return framework_of(index).adopt(index, function, name)


def require_choice(function: str, name: str, value: str, choices: tuple[str, ...]) -> None:
    if value not in choices:
        raise ValueError(
            f"{function}: {name} is {value!r}, but must be one of {', '.join(choices)}"
        )


def require_rank(function: str, name: str, array: Array, rank: int) -> None:
    if array.ndim != rank:
        raise ValueError(
            f"{function}: {name} must be {rank}-dimensional, but has shape {list(array.shape)}"
        )


def replaced(shape: Sequence[int], axis: int, size: int) -> Shape:
    return (*shape[:axis], size, *shape[axis + 1 :])
