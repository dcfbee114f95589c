"""The product of sparse matrices."""

import threading
from collections.abc import Sequence
from typing import Any

from edgewise import _core
from edgewise._arrays import Array, framework_of, is_tensor, require_choice
from edgewise._formats import Stored, stored
from edgewise._scipy import SciPyKind

_NAME = "spgemm"
_OPERANDS = ("a", "b", "d")
_WORKING_DTYPES = {"bool": "int64", "float16": "float32", "bfloat16": "float32"}
_INT32_MAX = 2**31 - 1


class Product:
    """The native plan, and the arrays and dtypes that go in and out of it."""

    def __init__(
        self,
        matrices: Sequence[Any],
        ops: Sequence[str],
        scalars: tuple[complex, complex],
        top_n: int | None = None,
        drop_zeros: bool = False,
    ) -> None:
        for name, op in zip(("op_a", "op_b"), ops, strict=True):
            require_choice(_NAME, name, op, ("none", "transpose", "conjugate"))
        if len({is_tensor(matrix) for matrix in matrices if matrix is not None}) > 1:
            raise TypeError("spgemm: the matrices must all be SciPy's, or all PyTorch's")
        if matrices[0] is None or matrices[1] is None:
            raise TypeError("spgemm: a and b must be sparse matrices, but one is None")
        self.scalars = scalars
        self.conjugates = [op == "conjugate" for op in (*ops, "none")]
        self.patterns: list[Stored | None] = []
        self.stored_values: list[Array] = []
        for name, matrix in zip((*_OPERANDS, "mask"), matrices, strict=True):
            pattern, values = (None, None) if matrix is None else stored(matrix, _NAME, name)
            self.patterns.append(pattern)
            self.stored_values.append(values)
        del self.stored_values[3]
        self.kind = _kind_of(matrices[0])
        self.framework = framework_of(self.stored_values[0])
        self.like = self.framework.empty(self.stored_values[0], (0,))

        operated = [
            pattern
            if pattern is None or op == "none"
            else pattern._replace(is_transposed=not pattern.is_transposed)
            for pattern, op in zip(self.patterns, (*ops, "none", "none"), strict=True)
        ]
        self.native = _core.SpgemmPlan(tuple(operated), top_n, drop_zeros, self.context())
        self.shape = self.native.shape()

    def context(self) -> Any:
        return self.framework.context(self.like)

    def workspace(self) -> Array:
        return self.framework.empty(self.like, (self.native.workspace_bytes(),), "uint8")

    def arguments(self, values: Sequence[Array]) -> tuple[Any, ...]:
        return (*values, *map(complex, self.scalars))

    def promoted(self, values: Sequence[Array]) -> tuple[list[Array], str]:
        """The values in the dtype to compute in, and the dtype of the result."""
        result = self.kind.result_dtype(
            [v for v in values if v is not None], self.scalars[: 1 + (values[2] is not None)]
        )
        working = _WORKING_DTYPES.get(result, "int64" if "int" in result else result)
        converted = [
            None if v is None else self.kind.readable(self.framework.cast(v, working), conjugates)
            for v, conjugates in zip(values, self.conjugates, strict=True)
        ]
        return converted, result

    def index_arrays(self, entries: int, value_bytes: int) -> tuple[Array, Array]:
        """The offsets, and room for the indices."""
        is_narrow = max(entries, *self.shape) <= _INT32_MAX and self.kind.takes_int32
        dtype = "int32" if is_narrow else "int64"
        self.native.require_memory(value_bytes + (4 if is_narrow else 8))
        offsets = self.framework.empty(self.like, (self.shape[0] + 1,), dtype)
        self.native.write_offsets(offsets, self.context())
        return offsets, self.framework.empty(self.like, (entries,), dtype)

    def numeric(self, values: Sequence[Array], entries: int) -> Array:
        out = self.framework.empty(values[0], (entries,))
        self.native.numeric(self.workspace(), self.arguments(values), out, self.context())
        return out


def _kind_of(like: Any) -> Any:
    """What differs between the two libraries' matrices."""
    if not is_tensor(like):
        return SciPyKind(like)
    from edgewise._torch.sparse import TorchKind

    return TorchKind(like)


def spgemm(
    a: Any,
    b: Any,
    d: Any = None,
    *,
    alpha: complex = 1,
    beta: complex = 1,
    op_a: str = "none",
    op_b: str = "none",
    mask: Any = None,
    top_n: int | None = None,
    drop_zeros: bool = False,
    pattern: bool = False,
) -> Any:
    """Computes `alpha * op_a(a) @ op_b(b) + beta * d` on SciPy or PyTorch sparse matrices.

    The result is of the same kind and format as `a`, with sorted, unique entries. The inputs' may
    be unsorted or repeated. With tensors, gradients reach the values of `a`, `b` and `d`.

    Args:
        op_a, op_b: "none", "transpose", or "conjugate" for the conjugate transpose.
        mask: a matrix; the result has entries only where this has stored ones.
        top_n: keep only the largest values of each row, without forming the full product.
        drop_zeros: leave out entries whose terms cancel.
        pattern: skip the values, and return True at each entry.

    >>> from scipy.sparse import csr_array
    >>> spgemm(csr_array([[1, 1]]), csr_array([[0, 0, 5], [7, 0, 0]])).toarray()
    array([[7, 0, 5]])
    """
    product = Product((a, b, d, mask), (op_a, op_b), (alpha, beta), top_n, drop_zeros)
    native, framework = product.native, product.framework
    values: list[Array] = [None] * 3
    if not pattern or top_n is not None or drop_zeros:
        values, dtype = product.promoted(product.stored_values)
    arguments, workspace, context = (
        product.arguments(values),
        product.workspace(),
        product.context(),
    )
    entries = native.count(workspace, arguments, context)
    offsets, indices = product.index_arrays(entries, 1 if pattern else values[0].itemsize)
    if pattern:
        native.compute(workspace, arguments, (indices,), context)
        result = framework.empty(indices, (entries,), "bool")
        result[...] = True
        return product.kind.matrix(offsets, indices, result, product.shape)
    if product.kind.wants_gradient(values):
        native.symbolic(workspace, arguments, context)
        native.write_indices(indices, context)
        result = product.kind.numeric(product, values, entries)
    else:
        result = framework.empty(values[0], (entries,))
        native.compute(workspace, arguments, (indices, result), context)
    return product.kind.matrix(offsets, indices, framework.cast(result, dtype), product.shape)


class SpgemmPlan:
    """The pattern of a product, for new values on the same patterns. Arguments are as for `spgemm`.

    Making a plan only counts; `nnz` and `shape` are known before the result takes any memory.

    >>> import numpy as np
    >>> from scipy.sparse import csr_array
    >>> a, b = csr_array([[1.0, 2.0]]), csr_array([[3.0], [4.0]])
    >>> plan = SpgemmPlan(a, b)
    >>> plan.nnz, plan(2 * a, b).toarray(), plan.values(np.array([1.0, 0.0]), b.data)
    (1, array([[22.]]), array([3.]))
    """

    def __init__(
        self,
        a: Any,
        b: Any,
        d: Any = None,
        *,
        alpha: complex = 1,
        beta: complex = 1,
        op_a: str = "none",
        op_b: str = "none",
        mask: Any = None,
    ) -> None:
        self._product = product = Product((a, b, d, mask), (op_a, op_b), (alpha, beta))
        product.stored_values = []
        cast = product.framework.cast
        self._patterns = [
            p and p._replace(major=cast(p.major, "int32", True), minor=cast(p.minor, "int32", True))
            for p in product.patterns[:3]
        ]
        product.patterns = []
        self._no_values = product.arguments([None] * 3)
        self.shape = product.shape
        self.nnz = product.native.count(product.workspace(), self._no_values, product.context())
        self._has_columns = False
        self._lock = threading.Lock()

    def values(self, a: Array, b: Array, d: Array = None) -> Array:
        """The stored values of the CSR result, from the stored values of the operands."""
        product = self._product
        if (d is None) != (self._patterns[2] is None):
            raise ValueError("spgemm: give d exactly if the plan was made with one")
        given = [
            v if v is None else product.framework.adopt(v, _NAME, n)
            for v, n in zip((a, b, d), _OPERANDS, strict=True)
        ]
        values, dtype = product.promoted(given)
        product.native.require_memory(4 + values[0].itemsize)
        with self._lock:
            if not self._has_columns:
                product.native.symbolic(product.workspace(), self._no_values, product.context())
                self._has_columns = True
        return product.framework.cast(product.kind.numeric(product, values, self.nnz), dtype)

    def __call__(self, a: Any, b: Any, d: Any = None) -> Any:
        """The product of matrices whose entries are stored exactly where the plan's were."""
        given = []
        for name, matrix, known in zip(_OPERANDS, (a, b, d), self._patterns, strict=True):
            pattern, values = (None, None) if matrix is None else stored(matrix, _NAME, name)
            if pattern and known and not known.has_pattern_of(pattern):
                raise ValueError(
                    f"spgemm: {name} does not have the pattern that the plan was made for"
                )
            given.append(values)
        product, result = self._product, self.values(*given)
        offsets, indices = product.index_arrays(self.nnz, result.itemsize)
        product.native.write_indices(indices, product.context())
        return product.kind.matrix(offsets, indices, result, self.shape)
