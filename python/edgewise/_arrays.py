"""The few things that NumPy and PyTorch do differently, behind one set of names."""

import itertools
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


class Parts(tuple[Array, ...]):
    """An array for each edge type, with alike rows. The kernels read them as if concatenated."""

    @property
    def shape(self) -> Shape:
        return (sum([part.shape[0] for part in self]), *self[0].shape[1:])


def first_array(operands: Sequence[Array]) -> Array:
    return operands[0][0] if type(operands[0]) is Parts else operands[0]


def whole(operand: Array) -> Array:
    return framework_of(operand[0]).concatenate(operand) if type(operand) is Parts else operand


class Framework(Protocol):
    def adopt(self, array: Any, function: str, name: str) -> Array:
        """`array` in a form that the kernels can read, or a TypeError."""

    def empty(self, like: Array, shape: Shape, dtype: str | None = None) -> Array: ...

    def cast(self, array: Array, dtype: str, copy: bool = False) -> Array: ...

    def expand(self, array: Array, shape: Sequence[int]) -> Array: ...

    def are_equal(self, a: Array, b: Array) -> bool: ...

    def arange(self, count: int, like: Array) -> Array: ...

    def beside(self, array: Array, like: Array) -> Array:
        """`array`, of either framework, in this one and on the device of `like`."""

    def strides(self, array: Array) -> Shape: ...

    def concatenate(self, arrays: Sequence[Array]) -> Array: ...

    def repeat(self, values: Sequence[int], counts: Sequence[int], like: Array) -> Array:
        """Each value as often as its count, as int64 on the device of `like`."""

    def split(self, array: Array, counts: Sequence[int]) -> Sequence[Array]: ...

    def context(self, like: Array) -> Any:
        """The thread count or, on a GPU, the stream and the allocator."""

    def address(self, array: Array) -> tuple[Any, int]:
        """The device and the address of the first element."""

    def is_on_host(self, array: Array) -> bool: ...

    def has_faster_matmul(self, array: Array) -> bool:
        """Whether the framework's own large products beat ours on such an array."""

    def is_concrete(self, arrays: Sequence[Array]) -> bool:
        """Whether the values can be read now, unseen by any tracer or transform."""

    def may_overwrite(self, out: Any, inputs: Sequence[Array]) -> bool:
        """Whether a kernel may write `out` unseen. If so, `out` now counts as changed."""

    def dispatch(self, call: "Call", operands: tuple[Array, ...]) -> Sequence[Array]:
        """Runs the call, with whatever differentiation and tracing the framework has."""

    def dispatch_parts(
        self, call: "Call", operands: tuple[Array, ...], counts: Sequence[int]
    ) -> Sequence[Array]:
        """The first output, split into `counts` rows. Some operands may be Parts."""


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

    def expand(self, array: Array, shape: Sequence[int]) -> Array:
        return np.broadcast_to(array, shape)

    def are_equal(self, a: Array, b: Array) -> bool:
        return np.array_equal(a, b)

    def arange(self, count: int, like: Array) -> Array:
        return np.arange(count, dtype=np.int64)

    def beside(self, array: Array, like: Array) -> Array:
        return np.asarray(array)

    def strides(self, array: Array) -> Shape:
        return tuple(array.strides)

    def concatenate(self, arrays: Sequence[Array]) -> Array:
        return np.concatenate(arrays)

    def repeat(self, values: Sequence[int], counts: Sequence[int], like: Array) -> Array:
        return np.repeat(np.array(values, np.int64), counts)

    def split(self, array: Array, counts: Sequence[int]) -> Sequence[Array]:
        ends = itertools.accumulate(counts)
        return [array[end - count : end] for count, end in zip(counts, ends, strict=True)]

    def context(self, like: Array) -> int:
        return 0

    def address(self, array: Array) -> tuple[Any, int]:
        return "cpu", array.ctypes.data

    def is_on_host(self, array: Array) -> bool:
        return True

    def has_faster_matmul(self, array: Array) -> bool:
        return False

    def is_concrete(self, arrays: Sequence[Array]) -> bool:
        return True

    def may_overwrite(self, out: Any, inputs: Sequence[Array]) -> bool:
        return type(out) is np.ndarray and out.flags.writeable and out.flags.aligned

    def dispatch(self, call: "Call", operands: tuple[Array, ...]) -> Sequence[Array]:
        return call.run(self, operands)

    def dispatch_parts(
        self, call: "Call", operands: tuple[Array, ...], counts: Sequence[int]
    ) -> Sequence[Array]:
        operands = tuple(
            Parts(map(np.ascontiguousarray, o)) if type(o) is Parts else o for o in operands
        )
        return self.split(call.run(self, operands, first_array(operands))[0], counts)


NUMPY = NumPy()
#: Filled when edgewise._torch is imported; an import statement would slow every call.
_TORCH: list[Framework] = []


def is_tensor(value: Any) -> bool:
    return framework_of(value) is not NUMPY


def framework_of(array: Any) -> Framework:
    torch = sys.modules.get("torch")
    if torch is None or not isinstance(array, torch.Tensor):
        return NUMPY
    if not _TORCH:
        import edgewise._torch

        return edgewise._torch.TORCH
    return _TORCH[0]


def as_index(index: Any, function: str, name: str) -> Array:
    """An index array; a Python list becomes int64 even when it is empty."""
    if framework_of(index) is not NUMPY:
        return index
    if isinstance(index, (list, tuple, range)) and len(index) == 0:
        return np.empty(0, np.int64)
    return NUMPY.adopt(index, function, name)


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


def broadcast(function: str, a: Shape, b: Shape) -> Shape:
    """The shape that rows of two shapes broadcast to."""
    if a == b:
        return a
    left, right = (1,) * (len(b) - len(a)) + a, (1,) * (len(a) - len(b)) + b
    if any(x != y and x != 1 and y != 1 for x, y in zip(left, right, strict=True)):
        raise ValueError(f"{function}: rows of shapes {list(a)} and {list(b)} do not broadcast")
    return tuple(y if x == 1 else x for x, y in zip(left, right, strict=True))


def moved(array: Array, device: Any) -> Array:
    import torch

    return torch.as_tensor(array).to(device)
